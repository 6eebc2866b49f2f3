#include "collect/step.h"

#include "collect/cycle.h"
#include "collect/early_free.h"
#include "collect/finalizer.h"
#include "collect/pacer.h"
#include "collect/statistics.h"
#include "graph/handle.h"
#include "memory/chunk.h"
#include "memory/release.h"

#include <limits.h>

/* Those before TASK_RELEASE take turns, so that one that is always due does not starve the others. */
typedef enum { TASK_NONE, TASK_FINALIZE, TASK_CHORES, TASK_MINOR, TASK_MAJOR, TASK_RELEASE } task;

static size_t surplus_memory(const collector *gc) {
    const space *const memory = &gc->world.memory;
    return excess(space_spare(memory), 2 * MIB + space_used(memory) / 16);
}

/* It waits for the chores, because it would take what dropped frames still hold to be alive. */
static bool major_can_start(const collector *gc) {
    return pacer_major_cause(gc) && !cycle_has_chores(gc);
}

/* Chores can leave many candidates with no minor in sight. Even stale ones take memory. */
static bool has_early_backlog(const collector *gc) {
    return early_free_has_candidates(gc) &&
           (gc->pacer.early_backlog || id_stack_has_grown(&gc->world.candidates));
}

static bool is_due(const collector *gc, task which) {
    switch (which) {
    case TASK_FINALIZE:
        return finalizers_are_due(gc) && gc->finalizers.waiting_for_program > 0 &&
               !gc->finalizers.found.first;
    case TASK_CHORES:
        return cycle_has_chores(gc);
    case TASK_MINOR:
        return pacer_minor_is_due(gc) || has_early_backlog(gc);
    default:
        return gc->major.phase != PHASE_IDLE || major_can_start(gc);
    }
}

static task next_task(const collector *gc) {
    for (unsigned turn = 0; turn < TASK_MAJOR; turn++) {
        const task candidate = (task)((gc->pacer.last_task + turn) % TASK_MAJOR + 1);
        if (is_due(gc, candidate)) {
            return candidate;
        }
    }
    return surplus_memory(gc) > 0 || chunks_can_release_vacant(&gc->world.memory) ? TASK_RELEASE : TASK_NONE;
}

/* The rest between majors of a quiet heap; 0 is endless. Near the soft limit it is short, but several times
 * as long as a major. */
static uint64_t rest_ms(const collector *gc) {
    const uint64_t idle_ms = (uint64_t)option_of(gc, GC_OPT_IDLE_MS);
    if (!policy_is_near_soft_limit(&gc->options, cycle_used_bytes(gc))) {
        return idle_ms;
    }
    const uint64_t pressed_ms = 100 + 4 * (gc->pacer.major_ended - gc->pacer.major_started) / MILLISECOND;
    return idle_ms ? min_size(idle_ms, pressed_ms) : pressed_ms;
}

/* Until a major that no threshold calls for; -1 is never. */
static int milliseconds_to_idle_major(const collector *gc) {
    if (!pacer_may_have_garbage(gc)) {
        return -1;
    }
    if (policy_never_waits(&gc->options)) {
        return 0;
    }
    const uint64_t idle_ms = rest_ms(gc);
    if (idle_ms == 0) {
        return -1;
    }
    return (int)min_size(excess(idle_ms, (clock_now() - gc->pacer.major_ended) / MILLISECOND), INT_MAX);
}

static void advance_major(collector *gc) {
    const bool starts = gc->major.phase == PHASE_IDLE;
    if (starts) {
        cycle_start_major(gc, pacer_major_cause(gc), MAJOR_SLICED);
    }
    /* With a large stepsize a major is one piece, here too. */
    if (!starts || gc->pacer.pace.slice_max > policy_pause_work(&gc->options)) {
        cycle_slice(gc, policy_step_work(&gc->options));
    }
}

static void perform(collector *gc, task due) {
    gc->pacer.last_task = due % TASK_RELEASE;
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
    case TASK_MAJOR:
        advance_major(gc);
        break;
    case TASK_CHORES:
        cycle_chores(gc, chore_budget);
        if (major_can_start(gc)) {
            advance_major(gc);
        }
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
    /* Until it is dropped, a released handle would hide that a major is due from rest. */
    handles_drop_posted(&gc->world, 16 * (work_units)HANDLE_DROP_COST);
    task due = next_task(gc);
    if (due == TASK_NONE && finalizers_are_due(gc)) {
        due = TASK_FINALIZE;
    } else if (due == TASK_NONE) {
        if (milliseconds_to_idle_major(gc) != 0) {
            return false;
        }
        gc->pacer.requested_major = policy_never_waits(&gc->options) ? "cycle" : "idle";
        due = TASK_MAJOR;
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
