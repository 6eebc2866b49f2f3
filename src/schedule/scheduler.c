#include "schedule/scheduler.h"

#include "collect/minor.h"
#include "collect/statistics.h"
#include "graph/count.h"
#include "graph/link_cache.h"
#include "graph/usage.h"
#include "memory/pool.h"
#include "schedule/due.h"
#include "schedule/pause.h"
#include "schedule/tasks.h"

bool scheduler_open(collector *gc) {
    gc->scheduler = system_alloc(gc->world.memory.arena, sizeof(scheduler), _Alignof(scheduler), true);
    if (gc->scheduler) {
        trigger_init(&gc->scheduler->trigger);
    }
    return gc->scheduler != NULL;
}

void scheduler_close(collector *gc) {
    if (gc->scheduler) {
        system_free(gc->world.memory.arena, gc->scheduler);
    }
}

void scheduler_before_options(collector *gc, const settings *next) {
    link_cache_flush(&gc->world);
    if (next->value[GC_OPT_MODE] == GC_INCREMENTAL && !is_incremental(gc) &&
        usage_total(&gc->world).objects > 0) {
        pause_begin(gc);
        minor_keep_all(gc);
        pause_end(gc);
    }
}

void scheduler_after_options(collector *gc) {
    scheduler *const self = gc->scheduler;
    due_read(gc, 0);
    trigger_plan(&self->trigger, gc);
    due_plan_minor(gc);
    if (gc->major.phase != PHASE_IDLE) {
        ledger_pace_major(&self->accounts, trigger_pace(&self->trigger, gc));
    }
    due_grant(gc);
    statistics_publish(gc);
}

void scheduler_before_exit(collector *gc) {
    pause_begin(gc);
    task_finish_major(gc);
    pause_end(gc);
}

static void guard(collector *gc, arguments kept) {
    guard_set(&gc->world, GUARD_ARGUMENT, kept.first);
    guard_set(&gc->world, GUARD_OTHER_ARGUMENT, kept.second);
}

/* A whole major costs the heap's size, so it comes as often as keeps that cost per allocation constant. */
static void stress(collector *gc) {
    enum { OBJECTS_PER_ALLOCATION = 256 };
    task_chores(gc, WORK_UNBOUNDED);
    task_minor(gc, CAUSE_STRESS, CLEAN_ALL);
    if (gc->scheduler->stress_countdown-- == 0) {
        task_whole_major(gc, CAUSE_STRESS);
        gc->scheduler->stress_countdown = gc->world.usage.objects / OBJECTS_PER_ALLOCATION;
    }
}

/* A cycle that never waits still starts only for an allocation of the program's own, so that finalizers that
 * allocate cannot keep gc_step going for ever. */
static cause automatic_major(const collector *gc) {
    const scheduler *const self = gc->scheduler;
    if (policy_never_waits(&gc->options) && !gc->finalizers.running_stack && gc->major.phase == PHASE_IDLE &&
        self->accounts.allocated - self->trigger.allocated_at_end >= self->accounts.pace.interval) {
        return CAUSE_CYCLE;
    }
    return due_major(gc);
}

static bool slice_is_due(const collector *gc) {
    return ledger_bytes_until_slice(&gc->scheduler->accounts) == 0;
}

/* At a slice for each call, allocations of megabytes can outrun a major by any amount. Near the soft limit
 * they work on it in proportion to their own size instead. */
static work_units large_share(const collector *gc, size_t size) {
    const work_units share = policy_large_share(size);
    return share > 0 && policy_is_near_soft_limit(&gc->options, usage_limited_bytes(&gc->world)) ? share : 0;
}

/* What does not fit the pause, with `extra`, stays owed, and the next calls pay it. */
static void pay_major(collector *gc, work_units extra) {
    const scheduler *const self = gc->scheduler;
    const work_units slice_max = self->accounts.pace.slice_max;
    const work_units budget = min_size(ledger_major_debt(&self->accounts),
                                       extra + (slice_max > self->due.slice ? slice_max : pause_room(gc)));
    if (budget > 0 && slice_is_due(gc)) {
        task_advance_major(gc, PHASE_TIDY, budget);
    }
}

static void do_what_is_due(collector *gc, size_t size) {
    scheduler *const self = gc->scheduler;
    const cause minor = due_minor(gc);
    if (minor) {
        task_minor(gc, minor, self->due.minor.fits_pause ? CLEAN_WITHIN_PAUSE : CLEAN_WHAT_IS_OWED);
        trigger_check_soft_limit(&self->trigger, gc, self->accounts.allocated);
    } else if (due_chores(gc)) {
        task_chores(gc, pause_room(gc));
    }
    /* A major starts with a minor of its own. Right after one that is next to nothing. */
    const cause major = automatic_major(gc);
    if (major && (minor || pause_room(gc) == self->due.slice)) {
        task_start_major(gc, major, MAJOR_SLICED);
    }
    pay_major(gc, large_share(gc, size));
    if (minor) {
        retention_release_unused(&self->kept, gc, self->accounts.allocated, pause_room(gc));
    }
}

void scheduler_before_allocation(collector *gc, arguments kept, size_t size) {
    due_read(gc, 0);
    /* Records go without any collection too, as when finalizers run. */
    trigger_follow_shrinking(&gc->scheduler->trigger, gc, trigger_measure(gc));
    const bool stresses = option_of(gc, GC_OPT_STRESS);
    if (!option_of(gc, GC_OPT_AUTO) ||
        !(stresses || due_minor(gc) || automatic_major(gc) || slice_is_due(gc) || due_chores(gc))) {
        return;
    }
    pause_begin(gc);
    guard(gc, kept);
    if (stresses) {
        stress(gc);
    } else {
        do_what_is_due(gc, size);
    }
    guard(gc, (arguments){0});
    pause_end(gc);
}

static bool minor_may_help(const collector *gc) {
    return usage_total(&gc->world).objects > gc->world.usage.old_objects ||
           link_cache_length(&gc->world) > 0 || cleanup_is_waiting(gc);
}

/* A program that keeps asking for memory that is not there pays for one major, not for one each time. */
static bool major_may_help(const collector *gc) {
    return minor_may_help(gc) || gc->world.cycle_suspects > 0 || gc->major.phase != PHASE_IDLE;
}

void scheduler_make_room(collector *gc, arguments kept, size_t size, effort how_hard) {
    const size_t limit = gc->world.memory.hard_limit;
    const cause why = limit ? CAUSE_HARD_LIMIT : CAUSE_OUT_OF_MEMORY;
    const bool collects = option_of(gc, GC_OPT_AUTO) && (limit == 0 || size <= limit);
    pause_begin(gc);
    if (collects && (how_hard == EFFORT_MINOR ? minor_may_help(gc) : major_may_help(gc))) {
        guard(gc, kept);
        if (how_hard == EFFORT_MINOR) {
            task_chores(gc, WORK_UNBOUNDED);
            task_minor(gc, why, CLEAN_ALL);
        } else {
            task_whole_major(gc, why);
        }
        guard(gc, (arguments){0});
    }
    if (how_hard == EFFORT_ALL) {
        retention_release_all(gc);
    }
    pools_use_every_cell(&gc->world.memory);
    pause_end(gc);
}

void scheduler_after_allocation(collector *gc, size_t bytes) {
    due_read(gc, bytes);
    due_grant(gc);
}

void scheduler_after_external(collector *gc, size_t bytes) {
    scheduler_after_allocation(gc, bytes);
    const work_units share = large_share(gc, bytes);
    if (share > 0 && due_marking(gc)) {
        pause_begin(gc);
        task_advance_major(gc, PHASE_CLEAR_KEYS,
                           min_size(share, ledger_major_debt(&gc->scheduler->accounts)));
        pause_end(gc);
    }
}

void scheduler_after_copy(collector *gc, arguments kept, size_t links) {
    scheduler *const self = gc->scheduler;
    const work_units copying = links * COST_SET_MEMBER;
    if (copying <= self->due.slice / 2 || !option_of(gc, GC_OPT_AUTO)) {
        return;
    }
    pause_begin(gc);
    guard(gc, kept);
    task_minor(gc, CAUSE_BACKLOG, CLEAN_WHAT_IS_OWED);
    trigger_check_soft_limit(&self->trigger, gc, self->accounts.allocated);
    const cause major = due_major(gc);
    if (major) {
        task_start_major(gc, major, MAJOR_SLICED);
    }
    pay_major(gc, 2 * copying);
    guard(gc, (arguments){0});
    pause_end(gc);
}

/* A pause that has no minor. Chores and marking share it, so that neither can starve the other. */
static void settle(collector *gc, bool does_chores) {
    const bool marks = due_marking(gc);
    if (!does_chores && !marks) {
        due_grant(gc);
        return;
    }
    const work_units share = gc->scheduler->due.slice / (does_chores && marks ? 2 : 1);
    pause_begin(gc);
    task_chores(gc, does_chores ? share : 0);
    if (marks) {
        task_advance_major(gc, PHASE_CLEAR_KEYS, share);
    }
    pause_end(gc);
}

void scheduler_settle(collector *gc) {
    due_read(gc, 0);
    settle(gc, due_chores(gc));
}

void scheduler_make_room_in_place(collector *gc) {
    pause_begin(gc);
    task_chores(gc, WORK_UNBOUNDED);
    retention_release_all(gc);
    pools_use_every_cell(&gc->world.memory);
    pause_end(gc);
}

/* A frame is released at once if it is small, so that what it held can still die young. Behind a backlog it
 * waits its turn. */
void scheduler_scope_ended(collector *gc) {
    due_read(gc, 0);
    due_note_scope_end(gc);
    settle(gc, (gc->world.dropped_frames.first && !gc->scheduler->accounts.has_backlog) || due_chores(gc));
}
