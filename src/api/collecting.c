/* The calls with which a program asks for collector work. */
#include "api/current.h"
#include "api/hosted.h"
#include "api/locals.h"
#include "schedule/explicit.h"
#include "schedule/step.h"

/* It is inlined, so that the frame is that of the public function. */
ALWAYS_INLINE void with_heap(const char *call, void (*action)(gc_heap *)) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call(call);
    if (heap) {
        end_returned_locals(heap, __builtin_frame_address(0), SIZE_MAX);
        heap_forget_move(heap);
        action(heap);
        observe_catch_up(&host_of(heap)->observation);
    }
}

void gc_collect(void) {
    with_heap("gc_collect", explicit_collect);
}

void gc_collect_minor(void) {
    with_heap("gc_collect_minor", explicit_collect_minor);
}

void gc_request_major(void) {
    with_heap("gc_request_major", explicit_request_major);
}

void gc_freeze(void) {
    with_heap("gc_freeze", explicit_freeze);
}

int gc_step(uint64_t budget_us) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_step");
    if (!heap) {
        return 0;
    }
    end_returned_locals(heap, __builtin_frame_address(0), LOCALS_ENDED_IN_PASSING);
    heap_forget_move(heap);
    const bool has_more = step_run(heap, budget_us);
    observe_catch_up(&host_of(heap)->observation);
    return has_more;
}

int gc_timeout(void) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_timeout");
    return heap ? step_timeout(heap) : -1;
}

size_t gc_trim(void) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_trim");
    if (!heap) {
        return 0;
    }
    heap_forget_move(heap);
    return explicit_trim(heap);
}
