#include "schedule/tasks.h"

#include "collect/finalizer.h"
#include "collect/major.h"
#include "collect/minor.h"
#include "collect/statistics.h"
#include "schedule/due.h"
#include "schedule/pause.h"

static void enter_cleanup(collector *gc, old_size before, work_units done, bool is_any_left) {
    gc->totals.early_free_work += done;
    ledger_pay_cleanup(&gc->scheduler->accounts, done, is_any_left);
    trigger_follow_shrinking(&gc->scheduler->trigger, gc, before);
}

void task_chores(collector *gc, work_units budget) {
    if (chores_are_waiting(gc)) {
        const old_size before = trigger_measure(gc);
        const work_units done = chores_do(gc, budget);
        enter_cleanup(gc, before, done, cleanup_is_waiting(gc));
    }
}

static void restart_young(collector *gc, work_units young_work) {
    due_read(gc, 0);
    ledger_restart_young(&gc->scheduler->accounts, young_work);
    due_plan_minor(gc);
}

static work_units cleanup_budget(const collector *gc, cleanup_extent extent) {
    const scheduler *const self = gc->scheduler;
    if (extent == CLEAN_WHAT_IS_OWED) {
        return self->due.slice + ledger_cleanup_since_minor(&self->accounts);
    }
    return extent == CLEAN_ALL ? WORK_UNBOUNDED : pause_room(gc);
}

/* An idle minor ages nothing, or what it left young would keep the heap from ever being quiet. */
static work_units aging_budget(const collector *gc, cause why, cleanup_extent extent) {
    if (why == CAUSE_IDLE) {
        return 0;
    }
    return extent == CLEAN_WITHIN_PAUSE && option_of(gc, GC_OPT_AUTO) ? gc->scheduler->due.minor.aging_work
                                                                      : WORK_UNBOUNDED;
}

void task_minor(collector *gc, cause why, cleanup_extent extent) {
    scheduler *const self = gc->scheduler;
    collection_record record = pause_open_record(gc, why, false);
    const nanoseconds started = pause_begin_stretch(gc);

    task_chores(gc, self->due.slice / EARLY_CHORES_DIVISOR);
    const minor_outcome outcome = minor_collect(gc, MINOR_BY_AGE, aging_budget(gc, why, extent));
    gc->totals.minor_work += is_incremental(gc) ? 0 : outcome.work;
    /* A minor cannot tell a child that was old, and far away, from one that it has just promoted. */
    pause_allow_for(gc, min_size(self->accounts.young_work, self->due.slice / 2));
    due_read(gc, 0);

    const old_size before = trigger_measure(gc);
    /* A trial's budget must be one that a pause with little else to do can give it. */
    const work_units done = early_free(gc, (freeing_plan){.budget = cleanup_budget(gc, extent),
                                                          .trial_budget = self->due.slice / 4 * 3,
                                                          .terms = trigger_trial_terms(&self->trigger, gc)});
    finalizers_release_batch(gc);
    self->minor_left_cleanup = cleanup_is_waiting(gc);
    enter_cleanup(gc, before, done, self->minor_left_cleanup);
    restart_young(gc, outcome.aging_work);
    retention_trim_supplies(&self->kept, gc, self->due.minor.forced,
                            extent == CLEAN_WITHIN_PAUSE ? pause_room(gc) : WORK_UNBOUNDED);

    if (!is_incremental(gc)) {
        gc->totals.minors++;
        pause_end_stretch(gc, &record, started);
        pause_close_record(gc, &record);
    }
}

void task_start_major(collector *gc, cause why, major_kind kind) {
    scheduler *const self = gc->scheduler;
    self->pause.major = pause_open_record(gc, why, true);
    const nanoseconds started = pause_begin_stretch(gc);
    major_start(gc, kind);
    pause_allow_for(gc, min_size(self->accounts.young_work, self->due.slice / 2));
    restart_young(gc, 0);
    trigger_major_started(&self->trigger, gc, why, self->accounts.allocated);
    ledger_excuse_collector(&self->accounts, &gc->world);
    ledger_pace_major(&self->accounts, trigger_pace(&self->trigger, gc));
    pause_end_stretch(gc, &self->pause.major, started);
}

void task_advance_major(collector *gc, major_phase last, work_units budget) {
    scheduler *const self = gc->scheduler;
    const nanoseconds started = pause_begin_stretch(gc);
    ledger_pay_major(&self->accounts, major_advance(gc, last, budget));
    pause_end_stretch(gc, &self->pause.major, started);
    if (gc->major.phase == PHASE_IDLE) {
        ledger_close_major(&self->accounts);
        trigger_major_ended(&self->trigger, gc, self->accounts.allocated);
        due_plan_minor(gc);
        pause_close_record(gc, &self->pause.major);
        statistics_publish(gc);
    }
}

void task_finish_major(collector *gc) {
    if (gc->major.phase != PHASE_IDLE) {
        task_advance_major(gc, PHASE_TIDY, WORK_UNBOUNDED);
    }
}

void task_whole_major(collector *gc, cause why) {
    task_finish_major(gc);
    task_chores(gc, WORK_UNBOUNDED);
    task_start_major(gc, why, MAJOR_WHOLE);
    task_finish_major(gc);
    early_free_forget_candidates(gc);
    gc->scheduler->minor_left_cleanup = false;
    /* After that, since another thread may have released a handle meanwhile. */
    task_chores(gc, WORK_UNBOUNDED);
    enter_cleanup(gc, trigger_measure(gc), 0, cleanup_is_waiting(gc));
}
