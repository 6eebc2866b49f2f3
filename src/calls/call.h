/* How a public call finds its heap, its tier and the nodes of its arguments.
 *
 * The inline and any tiers of an operation are one function, try_NAME, which takes a `call_path` and returns
 * false with nothing lost if it needs the next tier. The path is a constant wherever it is used, so the
 * compiler makes a copy for each of the two tiers and each kind of heap. The checked tier is one function for
 * all heaps.
 *
 *   inline   the common case: plain objects, and a change that fits the node or the link cache
 *   any      any other legal case that needs no lock and no scheduler. A thread may run its own minor here
 *   checked  all the rest. NAME_checked takes the lock, reports misuse, and pays the collector
 *
 * A function NAME_locked is a part of a checked tier, whose caller has begun with LOCK_IF_SHARED.
 *
 * Two thread-local variables say which heap is current:
 *
 *   the current heap is         current_mutator   current_thread
 *   none                        no_mutator        NULL
 *   not shared                  the heap's        NULL
 *   shared                      no_mutator        the thread's
 *   shared, with the lock held  the heap's        NULL
 *
 * So a call first tries the inline tier of a heap that is not shared, and tests nothing for the sake of one
 * that is. That fails on no_mutator, and only then does the call look for a thread. With no heap every tier
 * fails but the checked one, which joins the default heap (threads/attach.h). */
#ifndef GENGC_CALLS_CALL_H
#define GENGC_CALLS_CALL_H

#include "schedule/scheduler.h"
#include "threads/attach.h"

#include <string.h>

typedef enum {
    TIER_INLINE,
    TIER_LABELLED, /* the inline tier of an allocation, for a heap that keeps labels */
    TIER_ANY
} tier;

typedef struct {
    mutator_state *mutator;
    tier tier;
    bool is_shared; /* the mutator is a thread's, which is busy (threads/thread.h) */
} call_path;

/* Never NULL. */
extern HIDDEN _Thread_local mutator_state *current_mutator TLS_MODEL;

/* Each of these evaluates `attempt`, in which `path` is the call's path.
 *
 * TRY_SHARED needs a current_thread, and marks it as busy meanwhile, so that no other thread acts for it. It
 * fails at once if the thread has been asked to stop, or if its epoch has been closed: the checked tier sees
 * to both. Where the kernel cannot run a fence for the thread, the inline tier always fails, and the any tier
 * runs its own.
 */
#define TRY_UNSHARED(which_tier, attempt)                                                                    \
    __extension__({                                                                                          \
        const call_path path = {current_mutator, which_tier, false};                                         \
        (bool)(attempt);                                                                                     \
    })

#define TRY_SHARED(which_tier, attempt)                                                                      \
    __extension__({                                                                                          \
        thread_state *const busy = current_thread;                                                           \
        const call_path path = {&busy->mutator, which_tier, true};                                           \
        const bool may_fence = path.tier == TIER_ANY;                                                        \
        bool has_worked = handshake_begin(&busy->handshake, may_fence);                                      \
        if (LIKELY(has_worked)) {                                                                            \
            has_worked = (attempt);                                                                          \
            handshake_end(&busy->handshake);                                                                 \
        }                                                                                                    \
        has_worked;                                                                                          \
    })

/* With no heap, or with the lock held, it leaves all to the checked tier. */
#define TRY_ANY(attempt)                                                                                     \
    (current_thread ? TRY_SHARED(TIER_ANY, attempt)                                                          \
                    : current_mutator->payloads && TRY_UNSHARED(TIER_ANY, attempt))

/* ---- The current heap, and its lock. */

/* NULL if there is none. Without the lock, a guest's may be only a shell. */
static inline gc_heap *current_heap(void) {
    return current_thread ? current_thread->mutator.heap : current_mutator->heap;
}

/* Whether the current heap was joined as the default, and its lock is not held. It may end at any moment. */
static inline bool current_heap_may_end(void) {
    return current_thread && current_thread == guest_thread;
}

static inline bool current_heap_has_ended(void) {
    return UNLIKELY(current_heap_may_end()) && guest_heap_has_ended();
}

/* Where errors go, which is NULL without a heap. */
static inline const reporter *current_reporter(void) {
    return current_heap() ? &current_heap()->graph.errors : NULL;
}

/* Whether the thread has the current heap only because it has never chosen one. */
static inline bool is_guest(void) {
    return current_heap_may_end() && !thread_has_chosen();
}

/* The heap may be NULL. This is no choice of the program's, for which thread_set_chosen has to follow. */
void current_heap_change(gc_heap *heap);

typedef struct {
    gc_heap *heap;
    bool is_guest;
    bool has_chosen;
} heap_choice;

/* Makes a heap current until current_heap_restore. */
heap_choice current_heap_borrow(gc_heap *heap);
void current_heap_restore(const heap_choice *before);

/* Joins the default heap, if the thread is to. Returns whether the current heap is shared. A guest is then
 * between guest_begin_call and guest_end_call. */
bool current_heap_reach(bool may_join);
/* For a thread with no heap, whatever it has chosen so far. Returns whether there is a default one to join.
 */
bool current_heap_join_anew(void);
/* Makes a heap shared, and leaves its lock held. If it is current, the end of the call gives that up, and
 * otherwise the caller has to. False without memory. */
bool current_heap_share(gc_heap *heap);
/* Ends the sharing of a heap that is about to be freed. False if another thread has it current. */
bool current_heap_unshare(gc_heap *heap);

/* Does nothing if the thread turns out to have no heap. */
void call_lock(bool may_join);
void call_unlock(void);

/* Returns whether the call is the one to give up the lock, should it be held by its end. */
ALWAYS_INLINE bool call_begin(bool may_join) {
    if (UNLIKELY(!current_mutator->heap)) {
        call_lock(may_join);
        return true;
    }
    return !current_mutator->sharing;
}

ALWAYS_INLINE void call_end(const bool *is_outermost) {
    if (UNLIKELY(current_mutator->sharing) && *is_outermost) {
        call_unlock();
    }
}

/* Begins a checked tier. In a heap that is not shared it does nothing. A thread that has never chosen a heap
 * first joins the default one.
 *
 * In a shared heap it takes the lock for the rest of the block, and this is where such a heap is collected,
 * so objects may be freed here. scheduler_lock first has the thread do what it owes: its minor, its
 * checkpoint and the flush of its link cache, each if it is due, and then a share of the work on the old
 * generation. From there on the call, and any public function that it calls, runs the checked tier of a heap
 * that is not shared. For that it uses the heap's own mutator, whose `caller` is the thread's:
 * mutator_of_call gives the one whose cells, budget and link cache the call is to use. The end of the block
 * grants the thread a new budget. */
#define LOCK_IF_SHARED LOCK_AND_JOIN_IF(true)
/* For a call that may need no heap. */
#define LOCK_AND_JOIN_IF(needs_heap) const bool is_outermost_call ON_EXIT(call_end) = call_begin(needs_heap)

/* ---- Finding nodes outside the checked tier. Each function returns false if it needs the next tier, which
 * misuse always does. */

/* An owned node has to be tied first, and a thread may use only a node that is old or its own. The acquire
 * pairs with the release of publication: once this thread has seen a node old, it may hand it to the graph.
 */
ALWAYS_INLINE bool path_may_use(call_path path, const node *found) {
    return found && !node_is_owned(found) &&
           (!path.is_shared || mutator_may_use(path.mutator, node_state_acquire(found)));
}

ALWAYS_INLINE bool path_has_plain(call_path path, const node *cell) {
    if (!path.is_shared) {
        return LIKELY(node_has(cell, NODE_PLAIN));
    }
    const uint32_t state = node_state_acquire(cell);
    return LIKELY(state == path.mutator->young_state) ||
           ((state & NODE_PLAIN) && mutator_may_use(path.mutator, state));
}

/* True only if node_before(object) is a plain node that the path may use. */
ALWAYS_INLINE bool is_plain_object(call_path path, const void *object) {
    return LIKELY(address_check_inline(path.mutator->map, (uintptr_t)object)) &&
           path_has_plain(path, node_before(object));
}

/* What a thread reads here stays as it is while the object is reachable. Only under a sanitizer would it read
 * side tables, and so need the lock. It must not trust `recent`, which other threads' collections do not
 * clear. */
ALWAYS_INLINE bool find_object(call_path path, const void *object, node **found) {
    if (is_plain_object(path, object)) {
        *found = node_before(object);
        ASSUME(*found != NULL);
        return true;
    }
    if (path.tier != TIER_ANY || !object || (path.is_shared && poison_is_watched())) {
        return false;
    }
    *found = address_check_inline(path.mutator->map, (uintptr_t)object)
                 ? node_after_medium(path.mutator->map, node_before(object))
                 : NULL;
    if (!*found) {
        *found = path.is_shared ? node_find(path.mutator->payloads, object)
                                : node_find_recent(path.mutator->payloads, object);
    }
    return path_may_use(path, *found);
}

/* NULL is no child, and gives NULL. */
ALWAYS_INLINE bool find_child(call_path path, const void *child, node **found) {
    *found = NULL;
    return !child || find_object(path, child, found);
}

/* Some parents need more than a change of links: a weak set, a frozen node, and an old one with a long array.
 * A thread may not look at an old node's array, so it goes by the flags, and leaves the rest to the log. */
ALWAYS_INLINE bool is_ordinary_parent(call_path path, const node *parent) {
    if (path.tier != TIER_ANY || LIKELY(node_has(parent, NODE_PLAIN))) {
        return true;
    }
    return !node_has(parent, NODE_FROZEN | NODE_CONTAINER) &&
           (path.is_shared
                ? node_has(parent, NODE_REMOTE)
                : !node_is_old(parent) || !links_are_in_long_array(&path.mutator->graph->space, parent));
}

/* NULL and GC_ROOT give the root.
 */
ALWAYS_INLINE bool find_parent(call_path path, const void *parent, node **found) {
    if (LIKELY(find_object(path, parent, found))) {
        return is_ordinary_parent(path, *found);
    }
    *found = path.mutator->root;
    return (!parent || parent == GC_ROOT) && path.mutator->payloads;
}

ALWAYS_INLINE bool is_outside_heaps(const void *address) {
    return page_map_find((uintptr_t)address) == NULL;
}

/* For an address anywhere in an object that is not plain. */
ALWAYS_INLINE bool find_around(call_path path, const void *inside, node **found) {
    if (path.tier != TIER_ANY || poison_is_watched()) {
        return false;
    }
    const node *const header = cell_around(path.mutator->map, inside);
    *found = header && (uintptr_t)inside >= (uintptr_t)(header + 1)
                 ? node_after_medium(path.mutator->map, header)
                 : NULL;
    return path_may_use(path, *found = *found ? *found : node_containing(path.mutator->payloads, inside));
}

/* The object that a field lies in. */
ALWAYS_INLINE bool find_owner(call_path path, const void *field, node **found) {
    const extent newest = {path.mutator->exposed.budget.newest, path.mutator->exposed.budget.newest_size};
    const bool is_plain =
        extent_has(newest, field)
            ? path_has_plain(path, *found = node_before(newest.address))
            : LIKELY(*found = cell_around(path.mutator->map, field)) && path_has_plain(path, *found);
    return is_plain || (path.tier == TIER_ANY && !is_outside_heaps(field) &&
                        find_around(path, field, found) && is_ordinary_parent(path, *found));
}

/* The object that a field's value stands for. `*found` is NULL if that is none. */
ALWAYS_INLINE bool find_value(call_path path, const void *value, node **found) {
    *found = NULL;
    if (value && is_plain_object(path, value)) {
        *found = node_before(value);
        ASSUME(*found != NULL);
        return true;
    }
    return address_is_foreign(path.mutator->map, value) || !value || is_outside_heaps(value) ||
           find_around(path, without_tag((uintptr_t)value), found);
}

/* ---- Finding nodes in the checked tier. Another thread's young node is first made old, by
 * threads_meet_owner, and an owned one is tied. */

typedef enum {
    IN_OBJECT,
    IN_DEAD_OBJECT, /* which waits for its destructor, or is running it */
    IN_NO_OBJECT,   /* but in this heap */
    IN_OTHER_HEAP,
    OUTSIDE_HEAPS
} region;

typedef struct {
    region lies;
    node *owner; /* NULL unless it lies in a living object */
} place;

/* The mutator may be no_mutator. */
place place_of(const mutator_state *mutator, const void *address);

/* The node of an object, or NULL after a report. `role` names the argument. */
node *object_argument(gc_heap *heap, const char *call, const char *role, const void *object);
/* These also give the root for GC_ROOT. A parent is to get a link, and so is not typed. */
node *owner_argument(gc_heap *heap, const char *call, const void *owner);
node *parent_argument(gc_heap *heap, const char *call, const void *parent);
/* Finds the node that a value stands for, which may be none. False after a report. */
bool value_argument(const mutator_state *mutator, const char *call, const void *value, node **found);

/* What a store replaces may be the address that gc_realloc has just moved an object from. Apart from such an
 * address, replaced_value is as place_of, replaced_object as node_find and replaced_argument as
 * object_argument. */
node *replaced_value(gc_heap *heap, const void *value);
node *replaced_object(gc_heap *heap, const void *object);
node *replaced_argument(gc_heap *heap, const char *call, const char *role, const void *object);

/* The current heap, or NULL after a report that there is none. It comes after LOCK_IF_SHARED. */
gc_heap *heap_argument(const char *call);
/* Also sets errno. */
gc_error report_no_memory(gc_heap *heap, const char *call, const char *wanted);

/* For adding a weak entry, which the hard limit may refuse. If `attempt` is false, this removes the dead
 * entries and evaluates it once more. */
#define UNTIL_ROOM_IS_MADE(heap, attempt) ((attempt) || (scheduler_make_room_in_place(heap), (attempt)))

/* A call that max_pause covers ends at most this many roots of locals. */
enum { LOCALS_ENDED_IN_PASSING = 256 };

/* Ends the roots that gc_assign made for the locals of functions which have returned. `stack_pointer` lies
 * below every frame of the program's. A coroutine's stack may lie inside its thread's, above frames that are
 * still in use, so this waits until the thread's own gc_stack is current. */
static inline void end_returned_locals(gc_heap *heap, const void *stack_pointer, size_t most) {
    mutator_state *const mutator = &heap->mutator;
    if (mutator->fields.locals && mutator->stacks.current == mutator->stacks.own) {
        fields_end_locals(&mutator->fields, &mutator->roots, stack_pointer, most);
    }
}

#endif
