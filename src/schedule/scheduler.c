#include "schedule/scheduler.h"

#include "collect/heap.h"
#include "collect/minor.h"
#include "schedule/background_work.h"
#include "schedule/epochs.h"
#include "schedule/state.h"
#include "schedule/tasks.h"

size_t scheduler_size(void) {
    return sizeof(scheduler_state);
}

void scheduler_init(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    ledger_init(&scheduler->ledger, heap);
    pressure_init(&scheduler->pressure, heap);
    trigger_init(&scheduler->trigger, &scheduler->statistics, &scheduler->ledger, &scheduler->pressure);
    due_init(&scheduler->due, &scheduler->ledger, &scheduler->trigger, &scheduler->statistics);
    pause_init(&scheduler->pause, &scheduler->due);
    retention_init(&scheduler->retention, heap, &scheduler->trigger);
    roster_init(&scheduler->roster, &heap->graph.epochs);
    turnover_init(&scheduler->turnover, &scheduler->ledger, &scheduler->roster);
    background_init(&scheduler->background, heap);
    agenda_init(&scheduler->agenda, &scheduler->due, &scheduler->retention, &scheduler->turnover);
    statistics_init(&scheduler->statistics, &scheduler->ledger, &scheduler->roster);
}

gc_error scheduler_set_options(gc_heap *heap, const settings *options) {
    scheduler_state *const scheduler = heap->scheduler;
    if (keeps_labels(heap) && !options_keep_labels(options) && is_shared(heap)) {
        epochs_stop_all(heap, KEEPING_ALL);
    }
    mutator_flush_links(&heap->mutator);
    /* No node is young in incremental mode. */
    if (options->value[GC_OPT_MODE] == GC_INCREMENTAL && !is_incremental(heap) && !is_shared(heap) &&
        heap_size_of(heap).objects > 0) {
        pause_begin(&scheduler->pause);
        minor_keep_all(heap);
        pause_end(&scheduler->pause);
    }
    heap_set_options(heap, options);
    due_read(&scheduler->due, 0);
    pressure_note_options(&scheduler->pressure);
    trigger_plan(&scheduler->trigger);
    due_plan_minor(&scheduler->due);
    if (major_is_under_way(&heap->graph.marks)) {
        ledger_pace_major(&scheduler->ledger, trigger_pace(&scheduler->trigger));
    }
    due_grant(&scheduler->due);
    scheduler_publish(heap);
    if (!is_shared(heap)) {
        return GC_OK;
    }
    /* Each member then gets new terms at its next call. */
    roster_revoke_all(&scheduler->roster);
    background_wake_soon(&scheduler->background);
    return background_follow_option(heap);
}

void scheduler_count_every_hold(gc_heap *heap) {
    if (is_shared(heap)) {
        epochs_stop_all(heap, KEEPING_ALL);
    }
    mutator_flush_links(&heap->mutator);
    roots_flush(&heap->mutator.roots);
    heap_flush_labels(heap);
}

void scheduler_await_links(gc_heap *heap, const node *parent) {
    /* A removal that came before its link is done only when the second epoch has ended. */
    if (is_shared(heap) && node_is_old(parent)) {
        epochs_synchronize(heap);
    }
}

void scheduler_observe(gc_heap *heap, collection_observer observer) {
    pause_observe(&heap->scheduler->pause, observer);
    /* Members that run their minors without the lock have to stop that. */
    if (is_shared(heap)) {
        roster_revoke_all(&heap->scheduler->roster);
    }
}

void scheduler_before_exit(gc_heap *heap) {
    pause_begin(&heap->scheduler->pause);
    task_finish_major(heap);
    pause_end(&heap->scheduler->pause);
}

gc_statistics scheduler_statistics(gc_heap *heap) {
    checkpoint_hand_over_only(heap);
    return statistics_of(&heap->scheduler->statistics, heap);
}

void scheduler_publish(gc_heap *heap) {
    statistics_publish(&heap->scheduler->statistics, heap);
}

const published_state *scheduler_published(const gc_heap *heap) {
    return &heap->scheduler->statistics.published;
}

const list *scheduler_active_members(const gc_heap *heap) {
    return &heap->scheduler->roster.active;
}

/* In a shared heap arguments have to be reachable anyway. */
static void guard_arguments(gc_heap *heap, kept_nodes kept) {
    if (is_shared(heap)) {
        return;
    }
    guard_set(&heap->mutator.guards, &heap->graph, GUARD_ARGUMENT, kept.first);
    guard_set(&heap->mutator.guards, &heap->graph, GUARD_OTHER_ARGUMENT, kept.second);
}

static void stop_others(gc_heap *heap, checkpoint_kind kind) {
    if (is_shared(heap)) {
        epochs_stop_all(heap, kind);
    }
}

static void stress(gc_heap *heap) {
    stop_others(heap, THEN_GO_ON);
    task_decrements(heap, WORK_UNBOUNDED);
    task_minor(heap, CAUSE_STRESS, CLEAN_ALL);
    if (trigger_stress_is_due(&heap->scheduler->trigger)) {
        stop_others(heap, THEN_GO_ON);
        task_whole_major(heap, CAUSE_STRESS);
        trigger_restart_stress(&heap->scheduler->trigger);
    }
}

static cause automatic_major(const gc_heap *heap) {
    const trigger_state *const trigger = &heap->scheduler->trigger;
    return trigger_next_cycle_is_due(trigger) ? CAUSE_CYCLE : trigger_cause(trigger);
}

static bool slice_is_due(const scheduler_state *scheduler) {
    return ledger_bytes_until_slice(&scheduler->ledger) == 0;
}

/* At one slice for each call, allocations of megabytes can outrun a major by any amount. So near the soft
 * limit they also work on it in proportion to their own size. */
static work_units large_share(const gc_heap *heap, size_t size) {
    const work_units share = policy_large_share(size);
    return share > 0 &&
                   policy_is_near_soft_limit(&heap->options, pages_limited_in_use(&heap->graph.space.pages))
               ? share
               : 0;
}

/* Pays as much of the major's debt as fits in the pause, and `extra` more. The rest stays owed by later
 * calls. */
static void pay_major(gc_heap *heap, work_units extra) {
    const scheduler_state *const scheduler = heap->scheduler;
    const work_units slice_max = scheduler->ledger.pace.slice_max;
    const work_units room = slice_max > scheduler->due.slice ? slice_max : pause_room(&scheduler->pause);
    const work_units budget = min_size(ledger_major_debt(&scheduler->ledger), extra + room);
    if (budget > 0 && slice_is_due(scheduler)) {
        task_advance_major(heap, PHASE_TIDY, budget);
    }
}

static void do_what_is_due(gc_heap *heap, size_t size) {
    scheduler_state *const scheduler = heap->scheduler;
    const pause_state *const pause = &scheduler->pause;
    const cause minor = due_minor(&scheduler->due);
    if (minor) {
        task_minor(heap, minor, scheduler->due.minor.fits_pause ? CLEAN_WITHIN_PAUSE : CLEAN_WHAT_IS_OWED);
        trigger_check_soft_limit(&scheduler->trigger);
    } else if (due_chores(&scheduler->due)) {
        task_decrements(heap, pause_room(pause));
    }
    /* A major starts with a minor of its own. That needs room in the pause, unless one has just run. */
    const cause major = automatic_major(heap);
    if (major && (minor || pause_room(pause) == scheduler->due.slice)) {
        task_start_major(heap, major, MAJOR_SLICED);
    }
    pay_major(heap, large_share(heap, size));
    if (minor) {
        retention_release_unused(&scheduler->retention, pause_room(pause));
    }
}

void scheduler_before_allocation(gc_heap *heap, kept_nodes kept, size_t size) {
    scheduler_state *const scheduler = heap->scheduler;
    /* The visit has begun with what was due. */
    if (is_shared(heap) && !option_of(heap, GC_OPT_STRESS)) {
        return;
    }
    due_read(&scheduler->due, 0);
    /* Records also go without any collection, as when finalizers run. */
    trigger_follow_shrinking(&scheduler->trigger, old_size_of(heap));
    const bool stresses = option_of(heap, GC_OPT_STRESS);
    if (!option_of(heap, GC_OPT_AUTO) || !(stresses || due_minor(&scheduler->due) || automatic_major(heap) ||
                                           slice_is_due(scheduler) || due_chores(&scheduler->due))) {
        return;
    }
    pause_begin(&scheduler->pause);
    guard_arguments(heap, kept);
    if (stresses) {
        stress(heap);
    } else {
        do_what_is_due(heap, size);
    }
    guard_arguments(heap, (kept_nodes){0});
    pause_end(&scheduler->pause);
}

static bool minor_may_help(const gc_heap *heap) {
    return nursery_young_objects(&heap->mutator.nursery) > 0 || mutator_has_changes(&heap->mutator) ||
           cleanup_is_waiting(heap);
}

/* A program that keeps asking for memory that is not there pays for one major, not for one each time. */
static bool major_may_help(const gc_heap *heap) {
    return minor_may_help(heap) || graph_has_suspects(&heap->graph) || major_is_under_way(&heap->graph.marks);
}

void scheduler_make_room(gc_heap *heap, kept_nodes kept, size_t size, effort how_hard) {
    scheduler_state *const scheduler = heap->scheduler;
    const size_t limit = heap->graph.space.pages.hard_limit;
    const cause why = limit ? CAUSE_HARD_LIMIT : CAUSE_OUT_OF_MEMORY;
    const bool collects = option_of(heap, GC_OPT_AUTO) && (limit == 0 || size <= limit);
    pause_begin(&scheduler->pause);
    stop_others(heap, how_hard == EFFORT_ALL ? THEN_PARK : THEN_GO_ON);
    if (collects && (how_hard == EFFORT_MINOR ? minor_may_help(heap) : major_may_help(heap))) {
        guard_arguments(heap, kept);
        if (how_hard == EFFORT_MINOR) {
            task_decrements(heap, WORK_UNBOUNDED);
            task_minor(heap, why, CLEAN_ALL);
        } else {
            task_whole_major(heap, why);
        }
        guard_arguments(heap, (kept_nodes){0});
    }
    if (how_hard == EFFORT_ALL) {
        retention_release_all(&scheduler->retention);
    }
    pools_use_every_cell(&heap->graph.space);
    pause_end(&scheduler->pause);
}

void scheduler_after_copy(gc_heap *heap, kept_nodes kept, size_t links) {
    scheduler_state *const scheduler = heap->scheduler;
    const work_units copying = links * COST_SET_MEMBER;
    if (copying <= scheduler->due.slice / 2 || is_shared(heap) || !option_of(heap, GC_OPT_AUTO)) {
        return;
    }
    pause_begin(&scheduler->pause);
    guard_arguments(heap, kept);
    task_minor(heap, CAUSE_BACKLOG, CLEAN_WHAT_IS_OWED);
    trigger_check_soft_limit(&scheduler->trigger);
    const cause major = trigger_cause(&scheduler->trigger);
    if (major) {
        task_start_major(heap, major, MAJOR_SLICED);
    }
    pay_major(heap, 2 * copying);
    guard_arguments(heap, (kept_nodes){0});
    pause_end(&scheduler->pause);
}

void scheduler_after_allocation(gc_heap *heap, size_t bytes) {
    due_state *const due = &heap->scheduler->due;
    if (is_shared(heap)) {
        member_charge(heap->mutator.caller, bytes > CELL_SIZE_MAX ? bytes / due->minor.large_divisor : bytes,
                      bytes);
        return;
    }
    due_read(due, bytes);
    if (bytes > CELL_SIZE_MAX) {
        ledger_discount_young(due->ledger, bytes - bytes / due->minor.large_divisor);
    }
    due_grant(due);
}

void scheduler_after_external(gc_heap *heap, size_t bytes) {
    scheduler_state *const scheduler = heap->scheduler;
    if (is_shared(heap)) {
        member_charge(heap->mutator.caller, bytes, 0);
    }
    due_read(&scheduler->due, bytes);
    due_grant(&scheduler->due);
    const work_units share = large_share(heap, bytes);
    if (share > 0 && due_marking(&scheduler->due)) {
        pause_begin(&scheduler->pause);
        task_advance_major(heap, PHASE_CLEAR_KEYS, min_size(share, ledger_major_debt(&scheduler->ledger)));
        pause_end(&scheduler->pause);
    }
}

void scheduler_make_room_in_place(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    pause_begin(&scheduler->pause);
    stop_others(heap, THEN_PARK);
    task_decrements(heap, WORK_UNBOUNDED);
    retention_release_all(&scheduler->retention);
    pools_use_every_cell(&heap->graph.space);
    pause_end(&scheduler->pause);
}

/* If both chores and marking are due, they share the slice, so that neither can starve the other. */
static void settle(gc_heap *heap, bool does_chores) {
    scheduler_state *const scheduler = heap->scheduler;
    const bool marks = due_marking(&scheduler->due);
    if (!does_chores && !marks) {
        due_grant(&scheduler->due);
        return;
    }
    const work_units share = scheduler->due.slice / (does_chores && marks ? 2 : 1);
    pause_begin(&scheduler->pause);
    task_decrements(heap, does_chores ? share : 0);
    if (marks) {
        task_advance_major(heap, PHASE_CLEAR_KEYS, share);
    }
    pause_end(&scheduler->pause);
}

/* In a shared heap, the next visit of any thread begins with what is overdue. */
void scheduler_settle(gc_heap *heap) {
    if (is_shared(heap)) {
        return;
    }
    due_read(&heap->scheduler->due, 0);
    settle(heap, due_chores(&heap->scheduler->due));
}

/* The scope's frame is released at once, as far as a slice goes, so that what it held can still die young.
 * Behind a backlog it waits its turn. */
void scheduler_scope_ended(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    if (is_shared(heap)) {
        member_note_scope_end(heap->mutator.caller, heap->mutator.stacks.current);
        return;
    }
    due_read(&scheduler->due, 0);
    due_note_scope_end(&scheduler->due);
    settle(heap,
           (heap->frames.dropped.first && !scheduler->ledger.has_backlog) || due_chores(&scheduler->due));
}
