#include "schedule/steps.h"

#include "schedule/epochs.h"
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
    if (agenda_has_callers_minor(&scheduler->agenda)) {
        checkpoint_take(heap, CAUSE_GC_STEP);
    }
    task_minor(heap, is_shared(heap) ? CAUSE_BACKLOG : CAUSE_GC_STEP, CLEAN_WITHIN_PAUSE);
    trigger_check_soft_limit(&scheduler->trigger);
    /* Early freeing has filled the supplies with cells, and no allocation may come to take them. */
    if (had_backlog && !agenda_has_early_backlog(&scheduler->agenda) && !is_shared(heap)) {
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
        task_advance_major(
            heap, PHASE_TIDY,
            min_size(policy_step_work(&heap->options), is_shared(heap) ? scheduler->due.step : SIZE_MAX));
    }
    if (!major_is_under_way(&heap->graph.marks) && scheduler->retention.is_quiet) {
        retention_empty_supplies_soon(&scheduler->retention);
    }
}

void step_take(gc_heap *heap, step_kind kind) {
    scheduler_state *const scheduler = heap->scheduler;
    agenda_note_step(&scheduler->agenda, kind);
    switch (kind) {
    case STEP_MINOR:
        run_minor(heap);
        break;
    case STEP_MAJOR:
        advance_major(heap);
        break;
    case STEP_CHORES:
        task_decrements(heap, pause_room(&scheduler->pause));
        break;
    case STEP_EPOCH:
        (void)interleave_as(!epochs_advance(heap, false));
        break;
    case STEP_END_PERIOD:
        end_period(heap);
        break;
    default:
        retention_release_surplus(&scheduler->retention, pause_room(&scheduler->pause));
    }
}

void step_take_in_own_pause(gc_heap *heap, step_kind kind) {
    if (kind == STEP_END_PERIOD && is_shared(heap)) {
        epochs_synchronize(heap);
    }
    pause_begin(&heap->scheduler->pause);
    step_take(heap, kind);
    pause_end(&heap->scheduler->pause);
}
