#include "schedule/explicit.h"

#include "collect/heap.h"
#include "schedule/epochs.h"
#include "schedule/state.h"
#include "schedule/tasks.h"

static void end_and_publish(gc_heap *heap) {
    pause_end(&heap->scheduler->pause);
    statistics_publish(&heap->scheduler->statistics, heap);
}

static size_t run_finalizers(gc_heap *heap) {
    finalizers_leave_to_runner(&heap->finalizers, &heap->mutator);
    const size_t ran = finalizers_are_due(&heap->finalizers)
                           ? finalizers_run(&heap->finalizers, &heap->mutator, SIZE_MAX)
                           : 0;
    if (ran) {
        statistics_publish(&heap->scheduler->statistics, heap);
    }
    return ran;
}

static void collect_whole(gc_heap *heap, cause why) {
    pause_begin(&heap->scheduler->pause);
    if (is_shared(heap)) {
        epochs_stop_all(heap, THEN_PARK);
    }
    task_whole_major(heap, why);
    end_and_publish(heap);
}

/* Other threads may make more all the time, so this stops once they have been through two more epochs. */
static void clean_up_in_steps(gc_heap *heap, cause why) {
    pause_state *const pause = &heap->scheduler->pause;
    const epoch_number last = heap->graph.epochs.ended + 2;
    do {
        pause_begin(pause);
        task_minor(heap, why, CLEAN_WITHIN_PAUSE);
        pause_end(pause);
        epochs_step_aside(heap, false);
    } while (cleanup_is_waiting(heap) && heap->graph.epochs.ended <= last);
}

/* Other threads go on meanwhile, and may do some of the work. Any major will do that starts from here on. */
static void collect_in_steps(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    const marks_state *const marks = &heap->graph.marks;
    epochs_synchronize(heap);
    const table_stamp wanted = marks->snapshots + 1;
    while (marks->snapshots - major_is_under_way(marks) < wanted) {
        if (!major_is_under_way(marks) && !epochs_have_every_hold(&heap->graph.epochs)) {
            epochs_await_end(heap);
            continue;
        }
        pause_begin(&scheduler->pause);
        if (!major_is_under_way(marks)) {
            task_start_major(heap, CAUSE_GC_COLLECT, MAJOR_SLICED);
        }
        task_advance_major(heap, PHASE_TIDY, scheduler->due.step);
        pause_end(&scheduler->pause);
        epochs_step_aside(heap, false);
    }
    for (size_t left = heap->weak.entry_count + heap->frames.members + 1;
         left > 0 && decrements_are_waiting(heap); left--) {
        pause_begin(&scheduler->pause);
        task_decrements(heap, scheduler->due.step);
        pause_end(&scheduler->pause);
        epochs_step_aside(heap, false);
    }
    statistics_publish(&scheduler->statistics, heap);
}

/* The old nodes that the thread has dropped are freed too, unless that would hold up other threads. */
static void collect_own_young(gc_heap *heap) {
    pause_begin(&heap->scheduler->pause);
    checkpoint_take(heap, option_of(heap, GC_OPT_VERIFY) ? CAUSE_EPOCH : CAUSE_GC_COLLECT_MINOR);
    pause_end(&heap->scheduler->pause);
    if (heap->scheduler->roster.active_count == 1) {
        epochs_synchronize(heap);
    }
    clean_up_in_steps(heap, CAUSE_GC_COLLECT_MINOR);
    statistics_publish(&heap->scheduler->statistics, heap);
}

void explicit_collect(gc_heap *heap) {
    if (is_shared(heap)) {
        collect_in_steps(heap);
    } else {
        collect_whole(heap, CAUSE_GC_COLLECT);
    }
    retention_note_quiet(&heap->scheduler->retention);
    run_finalizers(heap);
}

void explicit_collect_minor(gc_heap *heap) {
    if (is_shared(heap)) {
        collect_own_young(heap);
        run_finalizers(heap);
        return;
    }
    pause_begin(&heap->scheduler->pause);
    task_decrements(heap, WORK_UNBOUNDED);
    task_minor(heap, CAUSE_GC_COLLECT_MINOR, CLEAN_WHAT_IS_OWED);
    task_decrements(heap, WORK_UNBOUNDED);
    end_and_publish(heap);
    run_finalizers(heap);
}

void explicit_request_major(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    if (is_shared(heap)) {
        epochs_synchronize(heap);
    }
    due_read(&scheduler->due, 0);
    trigger_request(&scheduler->trigger, CAUSE_REQUESTED);
    due_grant(&scheduler->due);
}

static size_t release_all(gc_heap *heap) {
    pause_begin(&heap->scheduler->pause);
    task_decrements(heap, WORK_UNBOUNDED);
    const size_t released = retention_release_all(&heap->scheduler->retention);
    end_and_publish(heap);
    return released;
}

void explicit_freeze(gc_heap *heap) {
    collect_whole(heap, CAUSE_GC_FREEZE);
    /* What has just been finalized is garbage, and must not be made permanent. */
    if (run_finalizers(heap) > 0) {
        collect_whole(heap, CAUSE_GC_FREEZE);
    }
    if (finalizers_are_due(&heap->finalizers)) {
        finalizers_run_destructors(&heap->finalizers, &heap->mutator, SIZE_MAX);
    }
    /* Finalizers ran without the lock, so other threads may have made more since. */
    if (is_shared(heap)) {
        collect_whole(heap, CAUSE_GC_FREEZE);
    }
    release_all(heap);
    freeze_all(heap);
}

/* An epoch parks the threads that make no calls, which frees their cells. The chunks that this leaves empty
 * can go only after another. */
size_t explicit_trim(gc_heap *heap) {
    size_t released = 0;
    if (is_shared(heap)) {
        epochs_await_end(heap);
        released = release_all(heap);
        epochs_await_end(heap);
    }
    return released + release_all(heap);
}
