#include "api/current.h"

#include "api/membership.h"
#include "api/stores.h"
#include "schedule/crew.h"
#include "schedule/visit.h"

_Thread_local mutator_state *current_mutator TLS_MODEL = &no_mutator;
_Thread_local member_state *current_member TLS_MODEL;

/* gc_store reads this by its name, in gc.h. A heap that is shared lends no room. */
#ifndef GENGC_PLUGIN
__attribute__((visibility("default")))
#endif
__attribute__((used)) _Thread_local gengc_store_room *gc_store_room TLS_MODEL = &no_mutator.stores.lent;

static void act_through(mutator_state *mutator) {
    current_mutator = mutator;
    gc_store_room = &mutator->stores.lent;
}

gc_heap *heap_for_call(const char *call) {
    if (!current_heap()) {
        report(NULL, GC_ERR_NO_HEAP, call, "this thread has no heap: call gc_init or gc_heap_use first");
    }
    stores_apply_any(current_mutator);
    return current_heap();
}

gc_heap *gc_heap_use(gc_heap *heap) {
    gc_heap *const previous = current_heap();
    member_state *const left = current_member;
    current_member = NULL;
    act_through(heap && !is_shared(heap) ? &heap->mutator : &no_mutator);
    if (heap && is_shared(heap)) {
        current_member = membership_enter(heap);
    }
    if (left && left != current_member) {
        membership_step_out(left);
    }
    return previous;
}

gc_heap *gc_heap_current(void) {
    return current_heap();
}

NEVER_INLINE void call_lock(void) {
    member_state *const member = current_member;
    gc_heap *const heap = member->mutator.heap;
    visit_begin(heap, member);
    act_through(&heap->mutator);
    current_member = NULL;
}

NEVER_INLINE void call_unlock(void) {
    gc_heap *const heap = current_mutator->heap;
    current_member = heap->mutator.caller;
    act_through(&no_mutator);
    visit_end(heap);
}

static void unlock(gc_heap *heap) {
    assert(current_mutator == &heap->mutator);
    (void)heap;
    call_unlock();
}

static void relock(gc_heap *heap) {
    if (current_mutator != &heap->mutator) {
        gc_heap_use(heap);
        /* The thread is a member already, so that cannot have failed. */
        ASSUME(current_member != NULL);
        call_lock();
    }
}

static void forget_shared_heap(void) {
    current_member = NULL;
}

bool current_share(gc_heap *heap) {
    static const sharing_hooks hooks = {unlock, relock, crew_checkpoint_owner};
    membership_on_thread_exit(forget_shared_heap);
    return membership_start(heap, &hooks, current_heap() == heap);
}

bool current_unshare(gc_heap *heap) {
    member_state *const member = current_heap() == heap ? current_member : NULL;
    /* An error handler that runs meanwhile must not find the member, which is about to be freed. */
    current_member = member ? NULL : current_member;
    const bool has_ended = membership_end(heap, false);
    if (member) {
        current_member = has_ended ? NULL : member;
        act_through(has_ended ? &heap->mutator : &no_mutator);
    }
    return has_ended;
}
