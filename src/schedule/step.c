#include "schedule/step.h"

#include "schedule/state.h"
#include "schedule/tasks.h"

static void end_period(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    task_minor(heap, CAUSE_IDLE, CLEAN_WITHIN_PAUSE);
    retention_note_quiet(&scheduler->retention);
    retention_empty_supplies_soon(&scheduler->retention);
    const cause major = agenda_end_period(&scheduler->agenda);
    if (major) {
        trigger_request(&scheduler->trigger, major);
    }
}

static void run_minor(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    const bool had_backlog = agenda_has_early_backlog(&scheduler->agenda);
    task_minor(heap, CAUSE_GC_STEP, CLEAN_WITHIN_PAUSE);
    trigger_check_soft_limit(&scheduler->trigger);
    /* Early freeing has filled the supplies with cells, and no allocation may come to take them. */
    if (had_backlog && !agenda_has_early_backlog(&scheduler->agenda)) {
        retention_empty_supplies_soon(&scheduler->retention);
    }
}

static void advance_major(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    const bool starts = !major_is_under_way(&heap->graph.marks);
    if (starts) {
        task_start_major(heap, trigger_cause(&scheduler->trigger), MAJOR_SLICED);
    }
    /* Starting fills a slice, unless a large stepsize has asked for longer ones. */
    if (!starts || scheduler->ledger.pace.slice_max > scheduler->due.slice) {
        task_advance_major(heap, PHASE_TIDY, policy_step_work(&heap->options));
    }
    if (!major_is_under_way(&heap->graph.marks) && scheduler->retention.is_quiet) {
        retention_empty_supplies_soon(&scheduler->retention);
    }
}

static void take_step(gc_heap *heap, step_kind kind) {
    scheduler_state *const scheduler = heap->scheduler;
    agenda_note_step(&scheduler->agenda, kind);
    /* Finalizers are the program's own code, and so are no pause. */
    if (kind == STEP_FINALIZE) {
        finalizers_run_some(&heap->finalizers, &heap->mutator);
        return;
    }
    pause_begin(&scheduler->pause);
    switch (kind) {
    case STEP_MINOR:
        run_minor(heap);
        break;
    case STEP_MAJOR:
        advance_major(heap);
        break;
    case STEP_CHORES:
        task_chores(heap, pause_room(&scheduler->pause));
        break;
    case STEP_END_PERIOD:
        end_period(heap);
        break;
    default:
        retention_release_surplus(&scheduler->retention, pause_room(&scheduler->pause));
    }
    pause_end(&scheduler->pause);
}

bool step_run(gc_heap *heap, uint64_t budget_us) {
    scheduler_state *const scheduler = heap->scheduler;
    /* A period ends only when nothing else is due. A program that releases a handle before each call would
     * never get there, so a few are dropped first. */
    if (handles_are_posted(&heap->handles)) {
        pause_begin(&scheduler->pause);
        task_chores(heap, scheduler->due.slice / EARLY_CHORES_DIVISOR);
        pause_end(&scheduler->pause);
    }
    due_read(&scheduler->due, 0);
    step_kind next = agenda_first_step(&scheduler->agenda);
    if (next == STEP_NONE) {
        due_grant(&scheduler->due);
        return false;
    }
    const nanoseconds started = clock_now();
    do {
        take_step(heap, next);
        due_read(&scheduler->due, 0);
        next = agenda_next_step(&scheduler->agenda);
    } while (next != STEP_NONE && (clock_now() - started) / MICROSECOND < budget_us);
    due_grant(&scheduler->due);
    statistics_publish(&scheduler->statistics, heap);
    return next != STEP_NONE;
}

int step_timeout(const gc_heap *heap) {
    return agenda_timeout(&heap->scheduler->agenda);
}
