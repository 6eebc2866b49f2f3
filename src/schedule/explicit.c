/* The collections that a program asks for. In a shared heap most of them go in steps, between which other
 * threads go on, and may do some of the work. */
#include "schedule/scheduler.h"
#include "schedule/task.h"

static const task all_decrements = {TASK_DECREMENTS, .budget = WORK_UNBOUNDED};

/* Runs the tasks, up to one that is TASK_NONE, in one pause. */
static void run_in_one_pause(gc_heap *heap, const task *tasks) {
    turn asked = {.who = BY_REQUEST};
    for (; tasks->kind; tasks++) {
        task_run(heap, &asked, *tasks);
    }
    turn_end(heap, &asked);
    plan_export_statistics(heap);
}

static size_t run_due_finalizers(gc_heap *heap) {
    finalizers_leave_to_runner(&heap->finalizers, &heap->mutator);
    const size_t ran = finalizers_are_due(&heap->finalizers)
                           ? finalizers_run(&heap->finalizers, &heap->mutator, SIZE_MAX)
                           : 0;
    plan_export_statistics(heap);
    return ran;
}

static void collect_whole(gc_heap *heap, cause why) {
    run_in_one_pause(heap, (task[]){{.kind = TASK_PARK_THREADS}, {TASK_WHOLE_MAJOR, .why = why}, {0}});
}

/* Any major will do that starts after the graph has heard of all that came before the call. */
static void collect_in_steps(gc_heap *heap) {
    const marks_state *const marks = &heap->graph.marks;
    const work_units step = policy_step(&heap->options);
    epochs_synchronize(heap);
    if (ownership_has_changes(&heap->ownership)) {
        task_run_alone(heap, all_decrements);
        epochs_synchronize(heap);
    }
    scheduler_abandon_search(heap);
    const table_stamp wanted = marks->snapshots + 1;
    while (marks->snapshots - major_is_under_way(marks) < wanted) {
        if (epoch_is_awaited(&heap->graph.epochs)) {
            task_run_alone(heap, (task){.kind = TASK_EPOCH});
        } else if (major_is_under_way(marks)) {
            task_run_alone(heap, (task){TASK_ADVANCE_MAJOR, .budget = step});
        } else if (epochs_have_every_hold(&heap->graph.epochs)) {
            task_run_alone(heap, (task){TASK_START_MAJOR, .why = CAUSE_GC_COLLECT});
        } else {
            epochs_await_end(heap);
        }
    }
    for (size_t left = heap->weak.entry_count + heap->frames.members + 1;
         left > 0 && decrements_are_waiting(heap); left--) {
        task_run_alone(heap, (task){TASK_DECREMENTS, .budget = step});
    }
}

/* What the destructor of a C++ object lets go of may need another major, as may the nodes that it needed. */
void explicit_collect(gc_heap *heap) {
    enum { ROUNDS_MAX = 4 };
    size_t rounds = 0;
    do {
        if (is_shared(heap)) {
            collect_in_steps(heap);
        } else {
            collect_whole(heap, CAUSE_GC_COLLECT);
        }
        retention_note_quiet(&heap->scheduler->retention);
        ownership_take_garbage_note(&heap->ownership);
        run_due_finalizers(heap);
    } while (ownership_take_garbage_note(&heap->ownership) && ++rounds < ROUNDS_MAX);
}

/* The old nodes that the thread has dropped are freed too, unless that would hold up other threads. Those may
 * make more garbage all the time, so this stops once they have been through two more epochs. */
static void collect_own_young(gc_heap *heap) {
    task_run_alone(heap,
                   (task){TASK_CHECKPOINT,
                          .why = option_of(heap, GC_OPT_VERIFY) ? CAUSE_EPOCH : CAUSE_GC_COLLECT_MINOR});
    if (!threads_others_are_active(heap)) {
        epochs_synchronize(heap);
    }
    const epoch_number last = heap->graph.epochs.ended + 2;
    do {
        task_run_alone(heap, (task){TASK_MINOR, .why = CAUSE_GC_COLLECT_MINOR});
    } while (cleanup_is_waiting(heap) && heap->graph.epochs.ended <= last);
}

void explicit_collect_minor(gc_heap *heap) {
    if (is_shared(heap)) {
        collect_own_young(heap);
    } else {
        const task minor = {TASK_MINOR, CAUSE_GC_COLLECT_MINOR, .cleanup = CLEAN_WHAT_IS_OWED};
        run_in_one_pause(heap, (task[]){all_decrements, minor, all_decrements, {0}});
    }
    if (heap->ownership.young.count + heap->mutator.owned.recorded_count > 0) {
        ownership_post_suspects(&heap->ownership, ownership_take_young(&heap->ownership));
    }
    run_due_finalizers(heap);
}

void explicit_request_major(gc_heap *heap) {
    epochs_synchronize(heap);
    ledger_read(&heap->scheduler->ledger, heap);
    trigger_request(&heap->scheduler->trigger, CAUSE_REQUESTED);
    plan_grant(heap, &heap->mutator);
}

void explicit_finish_major(gc_heap *heap) {
    task_run_alone(heap, (task){TASK_ADVANCE_MAJOR, .budget = WORK_UNBOUNDED});
}

/* Returns the bytes that have gone back. */
static size_t release_all(gc_heap *heap) {
    const size_t committed = pages_committed(&heap->graph.space.pages);
    run_in_one_pause(heap, (task[]){all_decrements, {.kind = TASK_RELEASE_ALL}, {0}});
    return excess(committed, pages_committed(&heap->graph.space.pages));
}

void explicit_freeze(gc_heap *heap) {
    collect_whole(heap, CAUSE_GC_FREEZE);
    /* What has just been finalized is garbage, and must not be made permanent. */
    if (run_due_finalizers(heap) > 0) {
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
