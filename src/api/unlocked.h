/* The common calls for a thread whose current heap is shared. Each tries to do its work while the thread is
 * busy (mutator/presence.h), which needs no lock. Failing that, it makes the public call again within a
 * visit.
 *
 * All of these need `current_member`. */
#ifndef GENGC_API_UNLOCKED_H
#define GENGC_API_UNLOCKED_H

#include "api/current.h"

/* ---- unlocked_objects.c */

void *unlocked_malloc(size_t size, void *parent, const void *site);
void *unlocked_new(size_t size, const char *name, const void *site);
/* These two give NULL, and take no lock, if the call needs it. */
void *unlocked_try_malloc(size_t size, void *parent, label made);
void *unlocked_try_realloc(void *object, size_t size);
/* The same, but 0. */
size_t unlocked_try_size(const void *object);

/* ---- unlocked_links.c */

gc_error unlocked_link(void *parent, void *prev, void *now);
void unlocked_assign(void *field, const void *now);
void *unlocked_base(const void *pointer);

/* ---- unlocked_scopes.c */

void unlocked_leave(void *const *survivors, size_t count);
void *unlocked_hold(void *object, bool escapes);
void unlocked_scope_clear(void);
size_t unlocked_depth(void);
size_t unlocked_scope_open(void);
void unlocked_scope_close(size_t depth);

/* ---- unlocked_slots.c */

void unlocked_slot_clear(gc_slot *slot);
void unlocked_slot_set(gc_slot *slot, void *pointer);
void unlocked_slot_copy(gc_slot *slot, const gc_slot *from, void *pointer);
/* NULL if the call needs the lock. */
void *unlocked_try_slot_new(gc_slot *slot, size_t size, const gc_slot_type *type, const void *site);

/* The value of `attempt`, which is evaluated while the member is busy, or else 0. */
#define WHILE_BUSY(member, attempt)                                                                          \
    __extension__({                                                                                          \
        __typeof__(attempt) outcome_while_busy = 0;                                                          \
        if (LIKELY(presence_begin(&(member)->presence))) {                                                   \
            outcome_while_busy = (attempt);                                                                  \
            presence_end(&(member)->presence);                                                               \
        }                                                                                                    \
        outcome_while_busy;                                                                                  \
    })

/* The same for the first try of a call, whose failure is followed by a WHILE_BUSY. */
#define FIRST_TRY(member, attempt)                                                                           \
    __extension__({                                                                                          \
        __typeof__(attempt) outcome_of_try = presence_begin_quickly(&(member)->presence) ? (attempt) : 0;    \
        if (LIKELY(outcome_of_try)) {                                                                        \
            presence_end(&(member)->presence);                                                               \
        }                                                                                                    \
        outcome_of_try;                                                                                      \
    })

#endif
