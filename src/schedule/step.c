#include "schedule/step.h"

#include "collect/finalizer.h"
#include "collect/statistics.h"
#include "graph/link_cache.h"
#include "graph/usage.h"
#include "schedule/due.h"
#include "schedule/pause.h"
#include "schedule/tasks.h"

#include <limits.h>

/* Those up to TASK_MAJOR take turns, so that one that is always due does not starve the others. */
typedef enum {
    TASK_NONE,
    TASK_FINALIZE,
    TASK_CHORES,
    TASK_MINOR,
    TASK_MAJOR,
    TASK_RELEASE,
    TASK_END_PERIOD
} task;

/* Chores can leave many candidates with no minor in sight, and even stale ones take memory. A few can wait.
 */
static bool has_early_backlog(const collector *gc) {
    return early_free_has_candidates(gc) &&
           (gc->scheduler->minor_left_cleanup || id_stack_has_grown(&gc->world.candidates));
}

static bool is_due(const collector *gc, task which) {
    switch (which) {
    case TASK_FINALIZE:
        return finalizers_are_due(gc) && gc->finalizers.waiting_for_program > 0 &&
               !gc->finalizers.found.first;
    case TASK_CHORES:
        return chores_are_waiting(gc);
    case TASK_MINOR:
        return due_minor(gc) || has_early_backlog(gc);
    default:
        return gc->major.phase != PHASE_IDLE || due_major(gc);
    }
}

static task next_task(const collector *gc) {
    for (unsigned turn = 0; turn < TASK_MAJOR; turn++) {
        const task candidate = (task)((gc->scheduler->step.last_task + turn) % TASK_MAJOR + 1);
        if (is_due(gc, candidate)) {
            return candidate;
        }
    }
    return retention_has_surplus(&gc->scheduler->kept, gc) ? TASK_RELEASE : TASK_NONE;
}

/* The period of a quiet heap; 0 is endless. Near the soft limit it is short: a tenth of a second, and enough
 * more that majors take at most a fifth of the time. */
static uint64_t period_ms(const collector *gc) {
    const major_trigger *const trigger = &gc->scheduler->trigger;
    const uint64_t idle_ms = (uint64_t)option_of(gc, GC_OPT_IDLE_MS);
    if (!policy_is_near_soft_limit(&gc->options, usage_limited_bytes(&gc->world))) {
        return idle_ms;
    }
    const uint64_t pressed_ms = 100 + 4 * (trigger->ended - trigger->started) / MILLISECOND;
    return idle_ms ? min_size(idle_ms, pressed_ms) : pressed_ms;
}

static bool may_have_garbage(const collector *gc) {
    const scheduler *const self = gc->scheduler;
    const uint64_t allocated = self->accounts.allocated + ledger_unread_bytes(&self->accounts, &gc->world);
    return gc->world.cycle_suspects > 0 || link_cache_length(&gc->world) > 0 ||
           early_free_has_candidates(gc) ||
           allocated != max_size(self->trigger.allocated_at_start, self->step.allocated_at_period);
}

/* -1 is never. */
static int milliseconds_to_end_of_period(const collector *gc) {
    const scheduler *const self = gc->scheduler;
    if (!may_have_garbage(gc)) {
        return -1;
    }
    if (policy_never_waits(&gc->options)) {
        return 0;
    }
    const uint64_t length_ms = period_ms(gc);
    const nanoseconds began = max_size(self->trigger.ended, self->step.period_ended);
    return length_ms ? (int)min_size(excess(length_ms, (clock_now() - began) / MILLISECOND), INT_MAX) : -1;
}

static unsigned periods_between_majors(const collector *gc) {
    const bool is_urgent = gc->finalizers.some_await_major ||
                           policy_is_near_soft_limit(&gc->options, usage_limited_bytes(&gc->world));
    return is_urgent ? 1 : policy_idle_periods(gc->scheduler->trigger.fruitless_idle_majors);
}

/* A minor and early freeing take all garbage but cycles, so only a suspect calls for marking the heap. */
static void end_period(collector *gc) {
    scheduler *const self = gc->scheduler;
    task_minor(gc, CAUSE_IDLE, CLEAN_WITHIN_PAUSE);
    retention_empty_supplies_soon(&self->kept);
    self->step.period_ended = clock_now();
    self->step.allocated_at_period = self->accounts.allocated;
    if (policy_never_waits(&gc->options)) {
        trigger_request(&self->trigger, CAUSE_CYCLE);
    } else if (++self->step.periods_without_major >= periods_between_majors(gc) &&
               gc->world.cycle_suspects > 0) {
        trigger_request(&self->trigger, CAUSE_IDLE);
        self->step.periods_without_major = 0;
    }
}

static void run_minor(collector *gc) {
    scheduler *const self = gc->scheduler;
    const bool had_backlog = has_early_backlog(gc);
    task_minor(gc, CAUSE_GC_STEP, CLEAN_WITHIN_PAUSE);
    trigger_check_soft_limit(&self->trigger, gc, self->accounts.allocated);
    /* The freed cells fill the supplies, and no allocation may come to take them. */
    if (had_backlog && !has_early_backlog(gc)) {
        retention_empty_supplies_soon(&self->kept);
    }
}

static void advance_major(collector *gc) {
    const scheduler *const self = gc->scheduler;
    const bool starts = gc->major.phase == PHASE_IDLE;
    if (starts) {
        task_start_major(gc, due_major(gc), MAJOR_SLICED);
    }
    /* With a large stepsize a major is one piece, here too. */
    if (!starts || self->accounts.pace.slice_max > self->due.slice) {
        task_advance_major(gc, PHASE_TIDY, policy_step_work(&gc->options));
    }
}

static void perform(collector *gc, task due) {
    gc->scheduler->step.last_task = due <= TASK_MAJOR ? due : TASK_NONE;
    if (due == TASK_FINALIZE) {
        finalizers_run_some(gc);
        return;
    }
    pause_begin(gc);
    switch (due) {
    case TASK_MINOR:
        run_minor(gc);
        break;
    case TASK_MAJOR:
        advance_major(gc);
        break;
    case TASK_CHORES:
        task_chores(gc, pause_room(gc));
        break;
    case TASK_END_PERIOD:
        end_period(gc);
        break;
    default:
        retention_release_surplus(&gc->scheduler->kept, gc, pause_room(gc));
    }
    pause_end(gc);
}

/* The end of a period, and finalizers that other finalizers armed, start only from rest and do not count as
 * more being due. So a loop over this ends, even where they would never stop coming. */
static task task_from_rest(const collector *gc) {
    if (finalizers_are_due(gc)) {
        return TASK_FINALIZE;
    }
    return milliseconds_to_end_of_period(gc) == 0 ? TASK_END_PERIOD : TASK_NONE;
}

bool step_run(collector *gc, uint64_t budget_us) {
    /* Until they are dropped, a few released handles would hide that a period has ended. */
    if (handles_are_posted(&gc->world)) {
        pause_begin(gc);
        task_chores(gc, gc->scheduler->due.slice / EARLY_CHORES_DIVISOR);
        pause_end(gc);
    }
    due_read(gc, 0);
    task due = next_task(gc);
    due = due == TASK_NONE ? task_from_rest(gc) : due;
    if (due == TASK_NONE) {
        due_grant(gc);
        return false;
    }
    const nanoseconds started = clock_now();
    do {
        perform(gc, due);
        due_read(gc, 0);
        due = next_task(gc);
    } while (due != TASK_NONE && (clock_now() - started) / MICROSECOND < budget_us);
    due_grant(gc);
    statistics_publish(gc);
    return due != TASK_NONE;
}

int step_timeout(const collector *gc) {
    return next_task(gc) == TASK_NONE && !finalizers_are_due(gc) ? milliseconds_to_end_of_period(gc) : 0;
}
