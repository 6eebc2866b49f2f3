#include "schedule/tasks.h"

#include "collect/early_free.h"
#include "collect/heap.h"
#include "collect/minor.h"
#include "schedule/state.h"

/* Before a minor, this share of a slice goes to chores, so that what a released handle held can still die
 * young. */
enum { EARLY_CHORES_DIVISOR = 8 };

static void enter_cleanup(gc_heap *heap, old_size before, work_units done) {
    meter_record(&heap->graph.meter, WORK_CLEANUP, done);
    ledger_pay_cleanup(&heap->scheduler->ledger, done, cleanup_is_waiting(heap));
    trigger_follow_shrinking(&heap->scheduler->trigger, before);
}

void task_decrements(gc_heap *heap, work_units budget) {
    if (decrements_are_waiting(heap)) {
        const old_size before = old_size_of(heap);
        enter_cleanup(heap, before, decrements_apply(heap, budget));
    }
}

/* A minor prices each child as a cache hit, but a child that was old already is likely a miss. Calls were
 * charged for those, so that much comes off the pause's budget. */
static void allow_for_old_children(scheduler_state *scheduler) {
    pause_allow_for(&scheduler->pause, min_size(scheduler->ledger.young_work, scheduler->due.slice / 2));
}

static void restart_young(scheduler_state *scheduler, work_units young_work) {
    due_read(&scheduler->due, 0);
    ledger_restart_young(&scheduler->ledger, young_work);
    due_plan_minor(&scheduler->due);
}

static work_units cleanup_budget(const scheduler_state *scheduler, cleanup_extent how_much) {
    if (how_much == CLEAN_WHAT_IS_OWED) {
        return scheduler->due.slice + ledger_cleanup_since_minor(&scheduler->ledger);
    }
    return how_much == CLEAN_ALL ? WORK_UNBOUNDED : pause_room(&scheduler->pause);
}

/* A minor at the end of an idle period promotes all survivors, or the heap would never count as quiet. */
static work_units aging_budget(const gc_heap *heap, cause why, cleanup_extent how_much) {
    if (why == CAUSE_IDLE) {
        return 0;
    }
    return how_much == CLEAN_WITHIN_PAUSE && option_of(heap, GC_OPT_AUTO)
               ? heap->scheduler->due.minor.aging_work
               : WORK_UNBOUNDED;
}

static void clean_up_after_minor(gc_heap *heap, cleanup_extent how_much) {
    scheduler_state *const scheduler = heap->scheduler;
    const old_size before = old_size_of(heap);
    /* A trial that does not fit is put off, so its budget must be one that a pause with little else to do can
     * give. */
    const work_units done = early_free(heap, (freeing_plan){.budget = cleanup_budget(scheduler, how_much),
                                                            .trial_budget = scheduler->due.step / 4 * 3,
                                                            .terms = trigger_trial_terms(&scheduler->trigger),
                                                            .room = &scheduler->trial_room});
    suspects_dismiss(heap);
    finalizers_release_batch(&heap->finalizers);
    enter_cleanup(heap, before, done);
    ledger_note_minor_backlog(&scheduler->ledger, scheduler->ledger.has_backlog);
    trigger_note_minor(&scheduler->trigger);
    pressure_after_minor(&scheduler->pressure);
}

/* Members run their own minors. What is left counts as one only if `verify` has to look first. */
static void clean_up_shared(gc_heap *heap, cause why, cleanup_extent how_much) {
    scheduler_state *const scheduler = heap->scheduler;
    const bool is_observed = option_of(heap, GC_OPT_VERIFY);
    if (is_observed) {
        pause_open_collection(&scheduler->pause, false, why);
    }
    const nanoseconds started = pause_begin_stretch(&scheduler->pause);
    clean_up_after_minor(heap, is_observed && how_much == CLEAN_WITHIN_PAUSE ? CLEAN_WHAT_IS_OWED : how_much);
    restart_young(scheduler, 0);
    if (is_observed) {
        pause_end_stretch(&scheduler->pause, false, started);
        pause_close_collection(&scheduler->pause, false);
    }
}

void task_minor(gc_heap *heap, cause why, cleanup_extent how_much) {
    scheduler_state *const scheduler = heap->scheduler;
    pause_state *const pause = &scheduler->pause;
    if (is_shared(heap)) {
        clean_up_shared(heap, why, how_much);
        return;
    }
    pause_open_collection(pause, false, why);
    const nanoseconds started = pause_begin_stretch(pause);

    task_decrements(heap, scheduler->due.slice / EARLY_CHORES_DIVISOR);
    const minor_outcome outcome = minor_collect(heap, MINOR_BY_AGE, aging_budget(heap, why, how_much));
    meter_record(&heap->graph.meter, WORK_MINOR, is_incremental(heap) ? 0 : outcome.work);
    allow_for_old_children(scheduler);
    due_read(&scheduler->due, 0);
    clean_up_after_minor(heap, how_much);
    restart_young(scheduler, outcome.aging_work);
    retention_trim_supplies(&scheduler->retention, scheduler->due.minor.forced,
                            how_much == CLEAN_WITHIN_PAUSE ? pause_room(pause) : WORK_UNBOUNDED);

    if (!is_incremental(heap)) {
        pause_end_stretch(pause, false, started);
        pause_close_collection(pause, false);
    }
}

void task_start_major(gc_heap *heap, cause why, major_kind kind) {
    scheduler_state *const scheduler = heap->scheduler;
    pause_open_collection(&scheduler->pause, true, why);
    const nanoseconds started = pause_begin_stretch(&scheduler->pause);
    pressure_major_started(&scheduler->pressure);
    major_start(&scheduler->major, heap, kind);
    allow_for_old_children(scheduler);
    restart_young(scheduler, 0);
    trigger_major_started(&scheduler->trigger, why);
    ledger_excuse_collector(&scheduler->ledger);
    ledger_pace_major(&scheduler->ledger, trigger_pace(&scheduler->trigger));
    pause_end_stretch(&scheduler->pause, true, started);
}

void task_advance_major(gc_heap *heap, major_phase last, work_units budget) {
    scheduler_state *const scheduler = heap->scheduler;
    assert(major_is_under_way(&heap->graph.marks));
    const nanoseconds started = pause_begin_stretch(&scheduler->pause);
    ledger_pay_major(&scheduler->ledger, major_advance(&scheduler->major, heap, last, budget));
    pause_end_stretch(&scheduler->pause, true, started);
    if (!major_is_under_way(&heap->graph.marks)) {
        ledger_close_major(&scheduler->ledger);
        trigger_major_ended(&scheduler->trigger, major_findings_of(&scheduler->major));
        pressure_major_ended(&scheduler->pressure, trigger_doubtful_bytes(&scheduler->trigger));
        due_plan_minor(&scheduler->due);
        pause_close_collection(&scheduler->pause, true);
        statistics_publish(&scheduler->statistics, heap);
    }
}

void task_finish_major(gc_heap *heap) {
    if (major_is_under_way(&heap->graph.marks)) {
        task_advance_major(heap, PHASE_TIDY, WORK_UNBOUNDED);
    }
}

static void run_fresh_major(gc_heap *heap, cause why) {
    /* In a shared heap, dropping a handle now could lose a hold for want of memory. */
    if (is_shared(heap)) {
        frames_release(&heap->frames, &heap->graph, HOLDS_DROPPED, WORK_UNBOUNDED);
    } else {
        task_decrements(heap, WORK_UNBOUNDED);
    }
    task_start_major(heap, why, MAJOR_WHOLE);
    task_finish_major(heap);
}

void task_whole_major(gc_heap *heap, cause why) {
    task_finish_major(heap);
    run_fresh_major(heap, why);
    /* Every node that is left is held, so no candidate is dead. */
    candidates_forget_all(&heap->graph.candidates);
    ledger_note_minor_backlog(&heap->scheduler->ledger, false);
    /* Another thread may have released a handle meanwhile. Its candidate must not be forgotten with the
     * others. */
    task_decrements(heap, WORK_UNBOUNDED);
    enter_cleanup(heap, old_size_of(heap), 0);
}
