#include "schedule/throttle.h"

enum {
    /* Finalizers are behind with this many waiting, each of which may stand for a descriptor. */
    FINALIZERS_BEHIND = 128,
    /* A program that lets them run at the ends of scopes is made to wait elsewhere only this much later. */
    ANY_CALL_FACTOR = 64,
    /* A thread that is ahead waits for this many to run for each that it has made, so a backlog shrinks. */
    RUNS_PER_MADE = 2,
    SHORT_BACKLOG = 4 * FINALIZERS_BEHIND,
    REST_PER_PATIENCE = 16
};

static const size_t bytes_behind = 2 * MIB;
static const nanoseconds patience_at[] = {
    [AT_ANY_CALL] = 5 * MILLISECOND, [AT_SCOPE_END] = 100 * MILLISECOND};

static bool runs_elsewhere(const gc_heap *heap) {
    return finalizer_is_running(&heap->finalizers) &&
           !finalizer_is_running_here(&heap->finalizers, &heap->mutator);
}

static size_t backlog_of(const gc_heap *heap) {
    return finalizers_pending(&heap->finalizers) + heap->finalizers.destructors.batch_length;
}

static bool outruns_finalizers(const pressure_state *pressure, const gc_heap *heap, throttle_point point) {
    const finalizer_state *const finalizers = &heap->finalizers;
    const size_t factor = point == AT_ANY_CALL && finalizers->run_automatically ? ANY_CALL_FACTOR : 1;
    return runs_elsewhere(heap) && thread_of_call(heap)->finalizers_made > 0 &&
           (backlog_of(heap) > factor * FINALIZERS_BEHIND ||
            finalizers->waiting_bytes > factor * min_size(bytes_behind, 2 * pressure->leeway));
}

/* With finalizers=manual the thread that ran the last is likely to poll again soon. */
static bool outruns_handler(const pressure_state *pressure, const gc_heap *heap, throttle_point point) {
    const finalizer_state *const finalizers = &heap->finalizers;
    const bool is_polled = !finalizers->run_automatically && finalizers->running_for &&
                           finalizers->running_for != heap->mutator.caller;
    return (runs_elsewhere(heap) || is_polled) &&
           pressure_awaits_handler(pressure, heap, point == AT_SCOPE_END ? 1 : 4);
}

bool throttle_is_due(const pressure_state *pressure, const gc_heap *heap, throttle_point point) {
    return thread_of_call(heap) && (point == AT_ANY_CALL || heap->finalizers.run_automatically) &&
           (outruns_finalizers(pressure, heap, point) || outruns_handler(pressure, heap, point));
}

typedef struct {
    nanoseconds began;
    throttle_point point;
    nanoseconds progressed;
    uint64_t progress;
} thread_wait;

static uint64_t progress_of(const throttle_state *throttle, const gc_heap *heap) {
    return throttle->turns_of_runner + heap->finalizers.runs + finalizers_finished(&heap->finalizers);
}

static thread_wait begin_wait(const throttle_state *throttle, const gc_heap *heap, throttle_point point) {
    const nanoseconds now = clock_now();
    return (thread_wait){now, point, now, progress_of(throttle, heap)};
}

/* Naps grow with the wait, or hundreds of threads would keep the lock from the one that they are waiting for.
 */
static nanoseconds next_nap(const thread_wait *wait) {
    return min_size(SHORT_NAP + (clock_now() - wait->began) / 4, 4 * MILLISECOND);
}

/* Returns false, without a nap, if the program's code seems to be stuck. */
static bool nap_unless_stuck(throttle_state *throttle, gc_heap *heap, thread_wait *wait) {
    const nanoseconds now = clock_now();
    if (progress_of(throttle, heap) != wait->progress) {
        wait->progress = progress_of(throttle, heap);
        wait->progressed = now;
    }
    throttle_rest *const rest = &throttle->rests[wait->point];
    if (now < rest->resumes_at || wait->progress == rest->stuck_at || is_interleaved()) {
        return false;
    }
    if (now - wait->progressed > patience_at[wait->point]) {
        *rest = (throttle_rest){now + REST_PER_PATIENCE * patience_at[wait->point], wait->progress};
        return false;
    }
    threads_yield_lock(heap, next_nap(wait));
    return true;
}

/* Each run counts for only one of the threads that wait. A short backlog may be a few large objects behind
 * many small ones, so all of that has to go. */
static uint64_t join_queue(throttle_state *throttle, const gc_heap *heap, size_t made) {
    const uint64_t finished = finalizers_finished(&heap->finalizers);
    const bool is_large = heap->finalizers.waiting_bytes > bytes_behind && backlog_of(heap) <= SHORT_BACKLOG;
    throttle->paid_until =
        min_size(max_size(throttle->paid_until, finished) + (is_large ? SHORT_BACKLOG : RUNS_PER_MADE * made),
                 finished + backlog_of(heap));
    return throttle->paid_until;
}

void throttle_thread(throttle_state *throttle, const pressure_state *pressure, gc_heap *heap,
                     throttle_point point) {
    thread_state *const thread = thread_of_call(heap);
    throttle->turns_of_runner += thread && finalizer_is_running_here(&heap->finalizers, &heap->mutator);
    const bool awaits_epoch = thread && point == AT_ANY_CALL && epochs_are_stalled(heap);
    if (!awaits_epoch && !throttle_is_due(pressure, heap, point)) {
        if (thread && backlog_of(heap) == 0) {
            thread_set_finalizers_made(thread, 0);
        }
        return;
    }
    thread_wait wait = begin_wait(throttle, heap, point);
    while (awaits_epoch && epochs_are_stalled(heap)) {
        threads_yield_lock(heap, epochs_advance(heap, false) ? 0 : next_nap(&wait));
    }
    const uint64_t paid_at = join_queue(throttle, heap, thread->finalizers_made);
    while (throttle_is_due(pressure, heap, point) && nap_unless_stuck(throttle, heap, &wait)) {
        if (finalizers_finished(&heap->finalizers) >= paid_at) {
            thread_set_finalizers_made(thread, 0);
        }
    }
    statistics_add_pause(heap, clock_now() - wait.began);
}

void throttle_after_refusal(throttle_state *throttle, gc_heap *heap) {
    thread_state *const thread = thread_of_call(heap);
    if (thread && thread->was_refused) {
        thread_set_refused(thread, false);
        thread_wait wait = begin_wait(throttle, heap, AT_SCOPE_END);
        while (runs_elsewhere(heap) && nap_unless_stuck(throttle, heap, &wait)) {
        }
    }
}
