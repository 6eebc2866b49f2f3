/* The heap that this thread's calls act on.
 *
 *   the current heap is        current_mutator   current_member
 *   none                       no_mutator        NULL
 *   not shared                 the heap's        NULL
 *   shared                     no_mutator        the thread's
 *   shared, during a visit     the heap's        NULL
 *
 * So the fast paths of a heap that is not shared test nothing for the sake of one that is. They fail on
 * no_mutator, and only then does the call look for a member. */
#ifndef GENGC_API_CURRENT_H
#define GENGC_API_CURRENT_H

#include "collect/heap.h"

/* Never NULL. */
extern HIDDEN _Thread_local mutator_state *current_mutator TLS_MODEL;
extern HIDDEN _Thread_local member_state *current_member TLS_MODEL;

/* NULL if there is none. */
static inline gc_heap *current_heap(void) {
    return current_member ? current_member->mutator.heap : current_mutator->heap;
}

/* The same, and it reports that there is none. It applies the stores that are waiting, so a slow path
 * starts with this or with stores_apply_any. A call that goes on to use the heap has begun with
 * LOCK_IF_SHARED. */
gc_heap *heap_for_call(const char *call);

/* Where errors go, which is NULL without a heap. */
static inline const reporter *current_reporter(void) {
    return current_heap() ? &current_heap()->graph.errors : NULL;
}

/* Makes a heap shared. If it is current, the call under way goes on as a visit. Otherwise the caller has to
 * end that. False, with nothing changed, without memory. */
bool current_share(gc_heap *heap);
/* The reverse, for a heap that is about to be freed. False if another thread has it current. */
bool current_unshare(gc_heap *heap);

void call_lock(void);
void call_unlock(void);

/* Returns whether the call is the one to end the visit, should there be one by its end. */
ALWAYS_INLINE bool call_begin(void) {
    if (UNLIKELY(current_member)) {
        call_lock();
        return true;
    }
    return !current_mutator->sharing;
}

ALWAYS_INLINE void call_end(const bool *is_outermost) {
    if (UNLIKELY(current_mutator->sharing) && *is_outermost) {
        call_unlock();
    }
}

/* In a shared heap, the rest of the block is a visit (schedule/visit.h). Public functions that it calls then
 * work as in a heap that is not shared. */
#define LOCK_IF_SHARED const bool is_outermost_call ON_EXIT(call_end) = call_begin()

#endif
