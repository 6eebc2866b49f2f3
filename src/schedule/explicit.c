#include "schedule/explicit.h"

#include "collect/freeze.h"
#include "schedule/state.h"
#include "schedule/tasks.h"

static void end_and_publish(gc_heap *heap) {
    pause_end(&heap->scheduler->pause);
    statistics_publish(&heap->scheduler->statistics, heap);
}

static size_t run_finalizers(gc_heap *heap) {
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
    task_whole_major(heap, why);
    end_and_publish(heap);
}

void explicit_collect(gc_heap *heap) {
    collect_whole(heap, CAUSE_GC_COLLECT);
    retention_note_quiet(&heap->scheduler->retention);
    run_finalizers(heap);
}

void explicit_collect_minor(gc_heap *heap) {
    pause_begin(&heap->scheduler->pause);
    task_chores(heap, WORK_UNBOUNDED);
    task_minor(heap, CAUSE_GC_COLLECT_MINOR, CLEAN_WHAT_IS_OWED);
    task_chores(heap, WORK_UNBOUNDED);
    end_and_publish(heap);
    run_finalizers(heap);
}

void explicit_request_major(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    due_read(&scheduler->due, 0);
    trigger_request(&scheduler->trigger, CAUSE_REQUESTED);
    due_grant(&scheduler->due);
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
    explicit_trim(heap);
    freeze_all(heap);
}

size_t explicit_trim(gc_heap *heap) {
    pause_begin(&heap->scheduler->pause);
    task_chores(heap, WORK_UNBOUNDED);
    const size_t released = retention_release_all(&heap->scheduler->retention);
    end_and_publish(heap);
    return released;
}
