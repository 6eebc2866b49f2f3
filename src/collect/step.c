#include "collect/step.h"

#include "collect/cycle.h"
#include "collect/early_free.h"
#include "collect/finalizer.h"
#include "collect/pacer.h"
#include "collect/statistics.h"
#include "memory/chunk.h"
#include "memory/release.h"

#include <limits.h>

typedef enum {
    TASK_NONE,
    TASK_MINOR,
    TASK_START_MAJOR,
    TASK_CHORES,
    TASK_SLICE,
    TASK_FINALIZE,
    TASK_RELEASE
} task;

static size_t surplus_memory(const collector *gc) {
    const space *const memory = &gc->world.memory;
    return excess(space_spare(memory), 2 * MIB + space_used(memory) / 16);
}

static task next_task(const collector *gc) {
    if (finalizers_are_due(gc) && gc->finalizers.waiting_for_program > 0 && !gc->finalizers.found.first) {
        return TASK_FINALIZE;
    }
    if (cycle_has_chores(gc)) {
        return TASK_CHORES;
    }
    if (pacer_minor_is_due(gc) || (gc->pacer.early_backlog && early_free_has_candidates(gc))) {
        return TASK_MINOR;
    }
    if (gc->major.phase != PHASE_IDLE) {
        return TASK_SLICE;
    }
    if (pacer_major_cause(gc)) {
        return TASK_START_MAJOR;
    }
    return surplus_memory(gc) > 0 || chunks_can_release_vacant(&gc->world.memory) ? TASK_RELEASE : TASK_NONE;
}

/* Until a major that no threshold calls for; -1 is never. */
static int milliseconds_to_idle_major(const collector *gc) {
    const uint64_t idle_ms = (uint64_t)option_of(gc, GC_OPT_IDLE_MS);
    if (!pacer_may_have_garbage(gc)) {
        return -1;
    }
    if (policy_never_waits(&gc->options)) {
        return 0;
    }
    if (idle_ms == 0) {
        return -1;
    }
    return (int)min_size(excess(idle_ms, (clock_now() - gc->pacer.major_ended) / MILLISECOND), INT_MAX);
}

static void perform(collector *gc, task due) {
    if (due == TASK_FINALIZE) {
        finalizers_run_some(gc);
        return;
    }
    const nanoseconds started = clock_now();
    const work_units chore_budget = policy_pause_work(&gc->options) / 2;
    pacer_sync(gc);
    switch (due) {
    case TASK_MINOR:
        cycle_minor(gc, "gc_step", chore_budget);
        pacer_check_soft_limit(gc);
        break;
    case TASK_START_MAJOR:
        cycle_start_major(gc, pacer_major_cause(gc), MAJOR_SLICED);
        /* With a large stepsize a major is one piece, here too. */
        if (gc->pacer.pace.slice_max > policy_pause_work(&gc->options)) {
            cycle_slice(gc, policy_step_work(&gc->options));
        }
        break;
    case TASK_CHORES:
        cycle_chores(gc, chore_budget);
        break;
    case TASK_SLICE:
        cycle_slice(gc, policy_step_work(&gc->options));
        break;
    default:
        space_release(&gc->world.memory,
                      min_size(max_size(surplus_memory(gc), 1), policy_release_bytes(&gc->options)));
    }
    statistics_end_pause(gc, started);
}

/* A major that only time calls for, and finalizers that other finalizers armed, start only from rest and do
 * not count as more being due. So a loop over this ends, even where they would never stop coming. */
bool step_run(collector *gc, uint64_t budget_us) {
    task due = next_task(gc);
    if (due == TASK_NONE && finalizers_are_due(gc)) {
        due = TASK_FINALIZE;
    } else if (due == TASK_NONE) {
        if (milliseconds_to_idle_major(gc) != 0) {
            return false;
        }
        gc->pacer.requested_major = policy_never_waits(&gc->options) ? "cycle" : "idle";
        due = TASK_START_MAJOR;
    }
    const nanoseconds started = clock_now();
    do {
        perform(gc, due);
        due = next_task(gc);
    } while (due != TASK_NONE && (clock_now() - started) / MICROSECOND < budget_us);
    pacer_sync(gc);
    pacer_grant(gc);
    statistics_publish(gc);
    return due != TASK_NONE;
}

int step_timeout(const collector *gc) {
    return next_task(gc) == TASK_NONE && !finalizers_are_due(gc) ? milliseconds_to_idle_major(gc) : 0;
}
