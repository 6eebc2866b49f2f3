#include "schedule/task.h"

#include "collect/minor.h"

/* Before a minor, this share of a slice goes to decrements, so that what a released handle held can still die
 * young. */
enum { EARLY_DECREMENTS_DIVISOR = 8 };

static work_units pause_room(const gc_heap *heap) {
    return ledger_pause_room(&heap->scheduler->ledger, heap);
}

static size_t likely_live(const gc_heap *heap) {
    return trigger_likely_live(&heap->scheduler->trigger, heap, heap->scheduler->ledger.has_backlog);
}

/* `verify` has to see the heap before anything is freed. */
static void begin_collection(gc_heap *heap, collection_kind kind, cause why) {
    if (heap->statistics->observer.before) {
        heap->statistics->observer.before(heap);
    }
    statistics_begin_collection(heap, kind, why);
}

/* ---- Cleanup and minors. */

static void enter_cleanup(gc_heap *heap, old_size before, work_units done, bool is_after_minor) {
    meter_record(&heap->graph.meter, WORK_CLEANUP, done);
    ledger_pay_cleanup(&heap->scheduler->ledger, heap, done, is_after_minor);
    trigger_follow_shrinking(&heap->scheduler->trigger, heap, before);
    pressure_note_freed(&heap->scheduler->pressure, excess(total_of(before), total_of(old_size_of(heap))));
}

static void check_soft_limit(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    if (!scheduler->trigger.requested && pressure_wants_major(&scheduler->pressure, heap)) {
        trigger_request(&scheduler->trigger, CAUSE_SOFT_LIMIT);
    }
}

static void run_decrements(gc_heap *heap, work_units budget) {
    if (decrements_are_waiting(heap)) {
        const old_size before = old_size_of(heap);
        enter_cleanup(heap, before, decrements_apply(heap, budget), false);
    }
}

static void free_early(gc_heap *heap, cleanup_extent how_much) {
    scheduler_state *const scheduler = heap->scheduler;
    const old_size before = old_size_of(heap);
    const work_units owed = policy_slice(&heap->options) + ledger_cleanup_since_minor(&scheduler->ledger);
    const work_units budget = how_much == CLEAN_WITHIN_PAUSE   ? pause_room(heap)
                              : how_much == CLEAN_WHAT_IS_OWED ? owed
                                                               : WORK_UNBOUNDED;
    /* A trial that does not fit is put off, so its budget must be one that a pause with little else to do can
     * give. */
    const work_units done =
        early_free(heap, (freeing_plan){.budget = budget,
                                        .trial_budget = policy_step(&heap->options) / 4 * 3,
                                        .terms = trigger_trial_terms(&scheduler->trigger, heap),
                                        .room = &scheduler->trial_room});
    suspects_dismiss(heap);
    finalizers_release_batch(&heap->finalizers);
    enter_cleanup(heap, before, done, true);
    trigger_note_minor(&scheduler->trigger, heap);
    pressure_after_cleanup(&scheduler->pressure, heap);
}

/* Returns the work that it leaves for the next minor. One at the end of an idle period promotes all
 * survivors, or the heap would never count as quiet. */
static work_units collect_young(gc_heap *heap, task minor) {
    const bool is_bounded = minor.cleanup == CLEAN_WITHIN_PAUSE && option_of(heap, GC_OPT_AUTO);
    const work_units aging = is_bounded ? heap->scheduler->minor.aging_work : WORK_UNBOUNDED;
    run_decrements(heap, policy_slice(&heap->options) / EARLY_DECREMENTS_DIVISOR);
    const size_t old_bytes = heap->graph.usage.old_bytes;
    const size_t young_bytes = budget_young_bytes(&heap->mutator.budget);
    const minor_outcome outcome = minor_collect(heap, MINOR_BY_AGE, minor.why == CAUSE_IDLE ? 0 : aging);
    stretch_note_minor(&heap->scheduler->stretch, minor.why == CAUSE_SCOPE_END, young_bytes,
                       excess(heap->graph.usage.old_bytes, old_bytes), heap->scheduler->ledger.has_backlog);
    meter_record(&heap->graph.meter, WORK_MINOR, is_incremental(heap) ? 0 : outcome.work);
    ledger_add_old_children_to_pause(&heap->scheduler->ledger, heap);
    ledger_read(&heap->scheduler->ledger, heap);
    return outcome.aging_work;
}

static void restart_young(gc_heap *heap, work_units young_work) {
    ledger_read(&heap->scheduler->ledger, heap);
    ledger_end_minor(&heap->scheduler->ledger, heap, young_work);
    plan_thresholds(heap);
}

/* In incremental mode nothing is young, and the threads of a shared heap run their own minors. Only early
 * freeing is left then, which counts as a minor only if `verify` has to look first. */
static void run_minor(gc_heap *heap, task minor) {
    scheduler_state *const scheduler = heap->scheduler;
    const bool is_verified = option_of(heap, GC_OPT_VERIFY);
    const bool is_in_statistics = is_shared(heap) ? is_verified : !is_incremental(heap);
    if (is_in_statistics || is_verified) {
        begin_collection(heap, A_MINOR, minor.why);
    }
    const work_units young_work = is_shared(heap) ? 0 : collect_young(heap, minor);
    const bool is_rare = is_shared(heap) && is_verified && minor.cleanup == CLEAN_WITHIN_PAUSE;
    free_early(heap, is_rare ? CLEAN_WHAT_IS_OWED : minor.cleanup);
    restart_young(heap, young_work);
    if (!is_shared(heap)) {
        retention_trim_supplies(&scheduler->retention, heap, plan_minor(heap).forced, likely_live(heap),
                                minor.cleanup == CLEAN_WITHIN_PAUSE ? pause_room(heap) : WORK_UNBOUNDED);
    }
    if (is_in_statistics) {
        statistics_end_collection(heap, A_MINOR);
    }
}

/* Returns whether the minor fits in the rest of the pause, beside the sweep of so many cells. */
static bool promote_ahead(gc_heap *heap) {
    const work_units slice = policy_slice(&heap->options);
    const size_t old_bytes = heap->graph.usage.old_bytes;
    const work_units done = minor_promote_ahead(heap, slice);
    meter_record(&heap->graph.meter, WORK_MINOR, done);
    stretch_note_promoted_ahead(&heap->scheduler->stretch, heap->graph.usage.old_bytes - old_bytes);
    return done < slice / 8;
}

/* Early freeing fills the supplies with cells, and after gc_step no allocation may come to take them. */
static void run_minor_for(gc_heap *heap, asker who, task minor) {
    if (who != BY_REQUEST && plan_nursery_is_stretched(heap) && !promote_ahead(heap)) {
        return;
    }
    const bool had_backlog = who == BY_GC_STEP && !is_shared(heap) && plan_has_early_backlog(heap);
    run_minor(heap, minor);
    if (who != BY_REQUEST) {
        check_soft_limit(heap);
    }
    if (had_backlog && !plan_has_early_backlog(heap)) {
        retention_empty_supplies_soon(&heap->scheduler->retention);
    }
}

static void end_period(gc_heap *heap) {
    suspect_owned(heap);
    run_minor(heap, (task){TASK_MINOR, .why = CAUSE_IDLE});
    retention_note_quiet(&heap->scheduler->retention);
    retention_empty_supplies_soon(&heap->scheduler->retention);
    plan_end_period(heap);
}

/* What a thread hands over is to a shared heap what allocation is to another, so this is where the triggers
 * look. The thread of the call may have ended. */
static void run_checkpoint(gc_heap *heap, cause why) {
    scheduler_state *const scheduler = heap->scheduler;
    if (why) {
        checkpoint_take(heap, why);
    } else if (thread_of_call(heap)) {
        thread_hand_over(thread_of_call(heap));
    }
    ledger_read(&scheduler->ledger, heap);
    trigger_follow_shrinking(&scheduler->trigger, heap, old_size_of(heap));
    pressure_after_cleanup(&scheduler->pressure, heap);
    check_soft_limit(heap);
    if (trigger_continuous_major_is_due(&scheduler->trigger, heap, scheduler->ledger.pace.interval)) {
        trigger_request(&scheduler->trigger, CAUSE_CYCLE);
    }
    plan_note_progress(heap);
}

/* Spare time is for doing all that is left, so only a thread's turn reserves any. */
static bool advance_epochs(gc_heap *heap, asker who) {
    epoch_state *const epochs = &heap->graph.epochs;
    const epoch_number ended = epochs->ended;
    const bool has_advanced = epochs_advance(heap, who == BY_REQUEST);
    if (epochs->ended != ended && who == BY_LOCK_HOLDER && deferred_ended(epochs) &&
        plan_leaves_freeing_to_threads(heap)) {
        epoch_reserve_ended(epochs, true);
    }
    return has_advanced;
}

/* The scopes of requests that have ended may still hold what they read, as dropped frames. */
static void run_weak_trial(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    const work_units half = policy_slice(&heap->options) / 2;
    epochs_stop_all(heap, THEN_GO_ON);
    mutator_flush_links(&heap->mutator);
    roots_flush(&heap->mutator.roots);
    stack_count_entries(&heap->mutator.stacks);
    run_decrements(heap, half);
    trigger_run_weak_trial(&scheduler->trigger, heap,
                           (cycle_search){heap, scheduler->trial_room.ids, TRIAL_MEMBERS_MAX / 2,
                                          .budget = half, .hears_every_store = true});
}

/* ---- Majors. */

/* Stopping the threads takes as long as a step does, so a shared heap too does half a slice at once. */
static void search_uses(gc_heap *heap, search_purpose purpose, bool is_whole) {
    if (is_shared(heap)) {
        registry_stop_all(registry_of(heap));
    }
    use_search_advance(&heap->scheduler->use_search, heap, purpose,
                       is_whole ? WORK_UNBOUNDED : policy_search_step(&heap->options));
}

/* Returns whether the major may start. */
static bool search_for_major(gc_heap *heap) {
    const use_search_state *const search = &heap->scheduler->use_search;
    if (!heap_has_owned(heap)) {
        return true;
    }
    search_uses(heap, SEARCH_FOR_MAJOR, false);
    if (use_search_needs_trial(search)) {
        epochs_stop_all(heap, THEN_GO_ON);
    }
    return search->phase == SEARCH_ENDED;
}

/* A search of the uses has ended, if the heap has any. */
static void start_major(gc_heap *heap, cause why, major_kind kind) {
    scheduler_state *const scheduler = heap->scheduler;
    begin_collection(heap, A_MAJOR, why);
    const control_list unrooted = use_search_hand_over(&scheduler->use_search);
    if (unrooted.items) {
        ties_begin_trial(&heap->ties, unrooted);
    }
    ledger_read(&scheduler->ledger, heap);
    const bool saw_cycle = suspects_show_dead_cycle(heap);
    epochs_recall_leases(&heap->graph.epochs, false);
    major_start(&scheduler->major, heap, kind);
    trigger_major_started(&scheduler->trigger, heap, why, saw_cycle);
    pressure_major_started(&scheduler->pressure, heap);
    ledger_pace_major(&scheduler->ledger, heap, trigger_pace(&scheduler->trigger, heap));
    ledger_add_old_children_to_pause(&scheduler->ledger, heap);
    restart_young(heap, 0);
    statistics_end_slice(heap, A_MAJOR);
}

/* Returns whether the major can start. Otherwise it stays due until the open epoch has ended, whose
 * checkpoints end the other leases. They also bring in any hold that the caller's hand-over had no memory
 * for. */
static bool recall_leases(gc_heap *heap, cause why) {
    epoch_state *const epochs = &heap->graph.epochs;
    epochs_recall_leases(epochs, true);
    epochs_release_reserve(heap);
    const bool can_start = epochs->leases == 0 && epochs_have_every_hold(epochs);
    if (!can_start) {
        epoch_await_open(epochs);
        trigger_request(&heap->scheduler->trigger, why);
    }
    return can_start;
}

/* Returns whether the graph has heard of every store, as it has if the caller is the only active thread. A
 * program that keeps reading garbage from weak containers gives the marker new fields to read in each epoch.
 * So after a few of those the threads are stopped. */
static bool hear_stores_for_marking(gc_heap *heap) {
    enum { EPOCHS_AWAITED_MAX = 8 };
    if (!heap->graph.marks.barrier_is_on || !heap->graph.usage.has_typed) {
        return false;
    }
    if (heap->scheduler->major.marker.epochs_awaited >= EPOCHS_AWAITED_MAX) {
        epochs_stop_all(heap, THEN_GO_ON);
        return true;
    }
    if (threads_others_are_active(heap)) {
        return false;
    }
    if (thread_of_call(heap)) {
        thread_hand_over(thread_of_call(heap));
    }
    return true;
}

/* A plain write between two slices may have hidden an object from the marker. So `verify` looks once more at
 * the end of marking, when the barrier can still save that object. */
static work_units run_phases(gc_heap *heap, major_phase last, work_units budget, bool are_threads_stopped) {
    major_state *const major = &heap->scheduler->major;
    const bool hears_every_store = are_threads_stopped || hear_stores_for_marking(heap);
    work_units done = 0;
    if (heap->statistics->observer.before && heap->graph.usage.has_typed && major->kind == MAJOR_SLICED &&
        heap_phase(heap) == PHASE_MARK) {
        done = major_advance(major, heap, PHASE_MARK, budget, hears_every_store);
        if (heap_phase(heap) == PHASE_MARK) {
            return done;
        }
        heap->statistics->observer.before(heap);
    }
    return done + major_advance(major, heap, last, excess(budget, done), hears_every_store);
}

/* Goes no further than the end of the phase `last`. */
static void advance_major(gc_heap *heap, major_phase last, work_units budget, bool are_threads_stopped) {
    scheduler_state *const scheduler = heap->scheduler;
    if (!major_is_under_way(&heap->graph.marks)) {
        return;
    }
    statistics_begin_slice(heap, A_MAJOR);
    ledger_pay_major(&scheduler->ledger, heap, run_phases(heap, last, budget, are_threads_stopped));
    if (major_is_under_way(&heap->graph.marks)) {
        statistics_end_slice(heap, A_MAJOR);
        return;
    }
    const major_findings found = major_findings_of(&scheduler->major);
    trigger_major_ended(&scheduler->trigger, heap, found);
    pressure_major_ended(&scheduler->pressure, heap, found.dead + found.dead_side,
                         scheduler->trigger.revived_bytes);
    plan_thresholds(heap);
    statistics_end_collection(heap, A_MAJOR);
    plan_export_statistics(heap);
}

/* Ends the major under way, and runs a whole one from a fresh snapshot. In a shared heap the threads are
 * stopped.
 */
static void run_whole_major(gc_heap *heap, cause why) {
    advance_major(heap, PHASE_TIDY, WORK_UNBOUNDED, true);
    /* In a shared heap, dropping a handle now could lose a hold for want of memory. */
    if (is_shared(heap)) {
        frames_release(&heap->frames, &heap->graph, HOLDS_DROPPED, WORK_UNBOUNDED);
    } else {
        run_decrements(heap, WORK_UNBOUNDED);
    }
    if (heap_has_owned(heap)) {
        use_search_abandon(&heap->scheduler->use_search, heap);
        search_uses(heap, SEARCH_FOR_MAJOR, true);
    }
    start_major(heap, why, MAJOR_WHOLE);
    advance_major(heap, PHASE_TIDY, WORK_UNBOUNDED, true);
    /* Every node that is left is held, so no candidate is dead. But another thread may have released a handle
     * meanwhile, and its candidate must not be forgotten with the others. */
    candidates_forget_all(&heap->graph.candidates);
    run_decrements(heap, WORK_UNBOUNDED);
    enter_cleanup(heap, old_size_of(heap), 0, true);
}

/* ---- Pauses. */

/* In a shared heap arguments have to be reachable anyway. */
static void guard_arguments(gc_heap *heap, kept_nodes kept) {
    if (!is_shared(heap)) {
        guard_set(&heap->mutator.guards, &heap->graph, GUARD_ARGUMENT, kept.first);
        guard_set(&heap->mutator.guards, &heap->graph, GUARD_OTHER_ARGUMENT, kept.second);
    }
}

static void follow_machine(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    if (UNLIKELY(pressure_follow_machine(&scheduler->pressure, heap, scheduler->ledger.pause_started))) {
        trigger_note_options(&scheduler->trigger, heap);
        pressure_note_options(&scheduler->pressure, heap);
        plan_thresholds(heap);
    }
}

bool task_run(gc_heap *heap, turn *current, task next) {
    scheduler_state *const scheduler = heap->scheduler;
    if (!scheduler->ledger.is_in_pause) {
        ledger_begin_pause(&scheduler->ledger, heap);
        guard_arguments(heap, current->kept);
        follow_machine(heap);
    }
    plan_note_task(heap, current, next.kind);
    switch (next.kind) {
    case TASK_CHECKPOINT:
    case TASK_HAND_OVER:
        run_checkpoint(heap, next.why);
        break;
    case TASK_EPOCH:
        return advance_epochs(heap, current->who);
    case TASK_DECREMENTS:
        run_decrements(heap, next.budget);
        break;
    case TASK_MINOR:
        run_minor_for(heap, current->who, next);
        break;
    case TASK_START_MAJOR:
        if (!recall_leases(heap, next.why)) {
            break;
        }
        if (search_for_major(heap)) {
            start_major(heap, next.why, MAJOR_SLICED);
        } else {
            trigger_request(&scheduler->trigger, next.why);
        }
        break;
    case TASK_ADVANCE_MAJOR:
        advance_major(heap, current->who == BY_OTHER_CALL ? PHASE_CLEAR_KEYS : PHASE_TIDY, next.budget,
                      !is_shared(heap));
        /* The sweep has filled the supplies of a heap that may not allocate again soon. */
        if (!major_is_under_way(&heap->graph.marks) && scheduler->retention.is_quiet &&
            current->who >= BY_LOCK_HOLDER) {
            retention_empty_supplies_soon(&scheduler->retention);
        }
        break;
    case TASK_END_PERIOD:
        end_period(heap);
        break;
    case TASK_RELEASE_UNUSED:
        retention_release_unused(&scheduler->retention, heap, likely_live(heap), next.budget);
        break;
    case TASK_RELEASE_SURPLUS:
        retention_release_surplus(&scheduler->retention, heap, next.budget);
        break;
    case TASK_STOP_THREADS:
    case TASK_PARK_THREADS:
        epochs_stop_all(heap, next.kind == TASK_PARK_THREADS ? THEN_PARK : THEN_GO_ON);
        break;
    case TASK_PROMOTE_ALL:
        minor_keep_all(heap);
        break;
    case TASK_WEAK_TRIAL:
        run_weak_trial(heap);
        break;
    case TASK_SEARCH_USES:
        search_uses(heap, SEARCH_ALONE, false);
        break;
    case TASK_WHOLE_MAJOR:
        run_whole_major(heap, next.why);
        break;
    default:
        assert(next.kind == TASK_RELEASE_ALL);
        retention_release_all(heap);
    }
    return true;
}

void turn_end(gc_heap *heap, const turn *current) {
    if (current->done && heap->scheduler->ledger.is_in_pause) {
        guard_arguments(heap, (kept_nodes){0});
        ledger_end_pause(&heap->scheduler->ledger, heap);
        plan_grant(heap, &heap->mutator);
    }
}

/* A step that could only wait has the thread sleep a moment. */
void task_run_alone(gc_heap *heap, task asked) {
    turn alone = {.who = BY_REQUEST};
    const bool has_advanced = task_run(heap, &alone, asked);
    turn_end(heap, &alone);
    if (is_shared(heap)) {
        threads_yield_lock(heap, has_advanced ? 0 : SHORT_NAP);
    }
}

void epochs_await_end(gc_heap *heap) {
    for (const epoch_number awaited = heap->graph.epochs.open; heap->graph.epochs.ended < awaited;) {
        task_run_alone(heap, (task){.kind = TASK_EPOCH});
    }
}

/* Other threads tell of what they have let go of only after one epoch is closed, so it goes with the next. */
void epochs_synchronize(gc_heap *heap) {
    const work_units step = policy_step(&heap->options);
    if (!is_shared(heap)) {
        return;
    }
    for (size_t left = heap->handles.count; left > 0 && handles_are_posted(&heap->handles);) {
        left = excess(left, handles_drop_posted(&heap->handles, &heap->graph, step) / COST_RECORD);
        threads_yield_lock(heap, 0);
    }
    epochs_await_end(heap);
    epochs_await_end(heap);
    const epoch_number ended = heap->graph.epochs.ended;
    epochs_release_reserve(heap);
    for (const deferred_segment *due; ((due = deferred_due(&heap->graph.epochs)) && due->epoch <= ended) ||
                                      (heap->frames.ending && heap->frames.ending->ends_with <= ended);) {
        epochs_end_holds(heap, step);
        threads_yield_lock(heap, 0);
    }
}
