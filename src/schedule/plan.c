#include "schedule/plan.h"

#include <limits.h>

enum {
    /* Calls that do not allocate have the scheduler look this many times for each slice that they are
     * charged.
     */
    LOOKS_PER_SLICE = 4,
    /* A link or a side record takes about this much memory for each unit that it is charged. */
    SIDE_BYTES_PER_UNDO = 3,
    /* With a debt of this many slices the collector is behind, and every call has to help. Less would let a
     * burst of new records put a slice into every call of one request. */
    SLICES_BEHIND = 8,
    /* A thread that is behind comes back after so many bytes, or so many changes of links. */
    BYTES_WHEN_BEHIND = 4096,
    CHANGES_WHEN_BEHIND = 32,
    /* Beside the library's thread, one of the program's stops after this many steps of a turn. Together with
     * its own minor that is within the 300 microseconds that background=on aims at. */
    STEPS_BESIDE_BACKGROUND = 3
};

/* The scheduler looks at least once in this much allocation, and exports the statistics as often. */
static const size_t look_bytes_max = 256 * KIB;
/* A thread of a shared heap needs the lock for that, so it goes on for longer. */
static const size_t thread_look_bytes_max = MIB;
/* A shared heap is behind once its old generation has grown by this much while work was due all the time. */
static const size_t growth_behind = 2 * MIB;

static bool is_automatic(const gc_heap *heap) {
    return option_of(heap, GC_OPT_AUTO);
}

static work_units slice_of(const gc_heap *heap) {
    return policy_slice(&heap->options);
}

static bool has_background(const gc_heap *heap) {
    return registry_of(heap)->background.is_wanted;
}

static bool has_done(const turn *current, task_kind kind) {
    return current->done >> kind & 1;
}

/* ---- What is due. */

/* With auto=off, only gc_step frees old nodes. */
static bool may_collect(const gc_heap *heap, asker who) {
    return who == BY_GC_STEP || is_automatic(heap);
}

/* A shared heap has nothing young here, so early freeing may run at any time. Only `verify` makes it rare, by
 * reading the whole heap each time. */
static bool cleans_up_at_once(const gc_heap *heap, asker who) {
    return is_shared(heap) && may_collect(heap, who) && !option_of(heap, GC_OPT_VERIFY);
}

static cause young_cause(const budget_state *budget) {
    return budget->scope_ended ? CAUSE_SCOPE_END : budget_minor_is_due(budget) ? CAUSE_THRESHOLD : CAUSE_NONE;
}

static bool has_dropped_much(const gc_heap *heap) {
    const pressure_state *const pressure = &heap->scheduler->pressure;
    return pressure->dropped_bytes > 0 &&
           candidates_count(&heap->graph.candidates) >= pressure_drops_allowed(pressure);
}

bool plan_nursery_is_stretched(const gc_heap *heap) {
    return stretch_is_used(&heap->scheduler->stretch, &heap->mutator.budget);
}

/* Early freeing can run only right after a minor, so its backlog calls for one. So does a major that has to
 * wait for a stretched nursery. */
static cause minor_cause(const gc_heap *heap) {
    if (plan_nursery_is_stretched(heap) && trigger_cause(&heap->scheduler->trigger, heap)) {
        return CAUSE_THRESHOLD;
    }
    const cause young = young_cause(&heap->mutator.budget);
    return !young && heap->scheduler->minor.fits_pause && graph_has_candidates(&heap->graph) &&
                   !stretch_defers_backlog(&heap->scheduler->stretch, &heap->mutator.budget.terms.minor) &&
                   (ledger_owes_cleanup(&heap->scheduler->ledger, heap) || has_dropped_much(heap))
               ? CAUSE_BACKLOG
               : young;
}

/* Decrements can leave many candidates while no minor is in sight, and their ids alone take memory. A few can
 * wait. */
bool plan_has_early_backlog(const gc_heap *heap) {
    return graph_has_candidates(&heap->graph) && (heap->scheduler->ledger.minor_left_backlog ||
                                                  id_stack_has_grown(&heap->graph.candidates.waiting));
}

static bool decrements_are_overdue(const gc_heap *heap) {
    return ledger_owes_cleanup(&heap->scheduler->ledger, heap) && decrements_are_waiting(heap);
}

/* The library's thread marks at its own speed, so a major may take it twice the window. */
static bool major_is_late(const gc_heap *heap, size_t times) {
    const ledger_state *const ledger = &heap->scheduler->ledger;
    if (!major_is_under_way(&heap->graph.marks) || !is_automatic(heap)) {
        return false;
    }
    const double leeway = has_background(heap) ? ledger->pace.work_per_byte * (double)ledger->pace.window : 0;
    return ledger->major_debt > (double)(times * SLICES_BEHIND * slice_of(heap)) + leeway;
}

/* Marking frees no object, so any call may do it. */
static bool marking_is_overdue(const gc_heap *heap) {
    return major_phase_is_between(&heap->graph.marks, PHASE_MARK, PHASE_CLEAR_KEYS) && major_is_late(heap, 1);
}

/* For a shared heap: whether the work that waits is so many times what puts it behind. */
static bool is_behind_by(const gc_heap *heap, size_t times) {
    const scheduler_state *const scheduler = heap->scheduler;
    return total_of(old_size_of(heap)) >
               scheduler->bytes_when_caught_up +
                   min_size(times * growth_behind, 2 * scheduler->pressure.leeway) ||
           major_is_late(heap, times) ||
           ((scheduler->ledger.cleanup_debt > times * SLICES_BEHIND * slice_of(heap) ||
             pressure_is_overrun(&scheduler->pressure, heap, 1)) &&
            (is_automatic(heap) ? cleanup_is_waiting(heap) : decrements_are_waiting(heap)));
}

/* Whether calls make work faster than it is done, so that each has to come to the scheduler and help. */
static bool is_behind(const gc_heap *heap) {
    return is_shared(heap) ? is_behind_by(heap, 1) : decrements_are_overdue(heap) || marking_is_overdue(heap);
}

/* Holds whose epoch has ended would be roots of a new major, so they go first. */
static cause major_cause(const gc_heap *heap, asker who) {
    const graph_state *const graph = &heap->graph;
    const scheduler_state *const scheduler = heap->scheduler;
    if (who == BY_ALLOCATION &&
        trigger_continuous_major_is_due(&scheduler->trigger, heap, scheduler->ledger.pace.interval)) {
        return CAUSE_CYCLE;
    }
    const cause why = may_collect(heap, who) ? trigger_cause(&scheduler->trigger, heap) : CAUSE_NONE;
    return why && epochs_have_every_hold(&graph->epochs) && !deferred_ended(&graph->epochs) &&
                   !epoch_is_awaited(&graph->epochs) && !frames_have_ended(&heap->frames, graph)
               ? why
               : CAUSE_NONE;
}

/* The length of a period, where 0 is endless. Near the soft limit it is short: a tenth of a second, and
 * enough more that majors take at most a fifth of the time. */
static uint64_t period_ms(const gc_heap *heap) {
    const trigger_state *const trigger = &heap->scheduler->trigger;
    const uint64_t idle_ms = (uint64_t)option_of(heap, GC_OPT_IDLE_MS);
    if (!pressure_is_near_limit(&heap->scheduler->pressure, heap)) {
        return idle_ms;
    }
    const uint64_t pressed_ms = 100 + 4 * (trigger->last.ended - trigger->last.started) / MILLISECOND;
    return idle_ms ? min_size(idle_ms, pressed_ms) : pressed_ms;
}

static bool may_have_garbage(const gc_heap *heap) {
    const scheduler_state *const scheduler = heap->scheduler;
    return threads_others_are_active(heap) || pressure_awaits_collection(&scheduler->pressure, heap) ||
           graph_has_suspects(&heap->graph) || mutator_has_changes(&heap->mutator) ||
           graph_has_candidates(&heap->graph) ||
           statistics_allocated(heap) !=
               max_size(scheduler->trigger.last.allocated_at_start, scheduler->allocated_at_period);
}

/* -1 is never. */
static int milliseconds_to_end_of_period(const gc_heap *heap, asker who) {
    if (!may_have_garbage(heap) || !may_collect(heap, who)) {
        return -1;
    }
    if (policy_majors_are_continuous(&heap->options) && who == BY_GC_STEP) {
        return 0;
    }
    const uint64_t length_ms = period_ms(heap);
    const nanoseconds began = max_size(heap->scheduler->trigger.last.ended, heap->scheduler->period_ended);
    return length_ms ? (int)min_size(excess(length_ms, (clock_now() - began) / MILLISECOND), INT_MAX) : -1;
}

static int milliseconds_to_epoch(const gc_heap *heap, asker who) {
    return epochs_timeout(heap, who == BY_BACKGROUND ? FOR_ANY_THREAD
                                : who == BY_GC_STEP  ? FOR_ANY_HOLD
                                                     : FOR_WEIGHT);
}

/* ---- Each kind of task: whether it is due for an asker, and on what terms. */

static task if_due(bool is_due, task offered) {
    return is_due ? offered : (task){0};
}

/* A lock holder begins with what its own thread owes. With auto=off no threshold ends a thread's budget, so
 * only gc_step can notice that its minor is due. */
static task consider_checkpoint(const gc_heap *heap, const turn *current) {
    const thread_state *const thread = thread_of_call(heap);
    if (!thread) {
        return (task){0};
    }
    const cause young = young_cause(&thread->mutator.budget);
    if (current->who != BY_LOCK_HOLDER) {
        return if_due(young && !is_automatic(heap) && budget_young_bytes(&thread->mutator.budget) > 0,
                      (task){TASK_CHECKPOINT, .why = CAUSE_GC_STEP});
    }
    if (thread_minor_is_due(thread)) {
        return (task){TASK_CHECKPOINT, .why = young};
    }
    if (thread->needs_checkpoint || thread->epoch != heap->graph.epochs.open) {
        return (task){TASK_CHECKPOINT, .why = CAUSE_EPOCH};
    }
    return if_due(thread_turn_is_due(thread) || !link_cache_has_room(&thread->mutator.cache) ||
                      heap->graph.meter.allowance < 0 || epochs_are_heavy(heap),
                  (task){.kind = TASK_HAND_OVER});
}

static task consider_finalizers(const gc_heap *heap) {
    const finalizer_state *const finalizers = &heap->finalizers;
    const step_loop *const loop = &heap->scheduler->loop;
    return if_due(finalizers_are_due(finalizers) &&
                      (!loop->has_finalized || destructors_waiting(finalizers) > 0 ||
                       (finalizers->pressure_call && !loop->has_called_handler) ||
                       (finalizers->waiting_for_program > 0 && !finalizers->found.first)),
                  (task){.kind = TASK_FINALIZE});
}

/* The frame of a scope that has ended is released at once, so that what it held can still die young. Behind a
 * backlog it waits its turn. A call that has to mark too halves its slice, so that neither starves the other.
 */
static task consider_decrements(const gc_heap *heap, const turn *current) {
    const ledger_state *const ledger = &heap->scheduler->ledger;
    if (!decrements_are_waiting(heap) || cleans_up_at_once(heap, current->who)) {
        return (task){0};
    }
    if (current->who == BY_OTHER_CALL) {
        return if_due(ledger_owes_cleanup(ledger, heap) ||
                          (current->has_ended_scope && heap->frames.dropped.first && !ledger->has_backlog),
                      (task){TASK_DECREMENTS, .budget = slice_of(heap) / (marking_is_overdue(heap) ? 2 : 1)});
    }
    /* A minor would do them too. */
    return if_due(current->who != BY_ALLOCATION ||
                      (ledger_owes_cleanup(ledger, heap) && !minor_cause(heap) && !current->owes_minor),
                  (task){TASK_DECREMENTS, .budget = ledger_pause_room(ledger, heap)});
}

static task consider_minor(const gc_heap *heap, const turn *current) {
    if (current->who == BY_ALLOCATION) {
        const cause why = current->owes_minor ? CAUSE_BACKLOG : minor_cause(heap);
        const bool is_bounded = heap->scheduler->minor.fits_pause && !current->owes_minor;
        return if_due(
            why && !has_done(current, TASK_DECREMENTS),
            (task){TASK_MINOR, why, .cleanup = is_bounded ? CLEAN_WITHIN_PAUSE : CLEAN_WHAT_IS_OWED});
    }
    return if_due(
        cleans_up_at_once(heap, current->who)
            ? cleanup_is_waiting(heap)
            : may_collect(heap, current->who) &&
                  (minor_cause(heap) || plan_has_early_backlog(heap) || plan_nursery_is_stretched(heap)),
        (task){TASK_MINOR, .why = is_shared(heap) ? CAUSE_BACKLOG : CAUSE_GC_STEP});
}

static bool leaves_majors_to_background(const gc_heap *heap, asker who) {
    return who == BY_LOCK_HOLDER && has_background(heap) && !is_behind(heap);
}

/* A major starts with a minor of its own. In an allocation that needs room in the pause, unless one has just
 * run. */
static task consider_major_start(const gc_heap *heap, const turn *current) {
    const cause why = major_cause(heap, current->who);
    return if_due(why && !leaves_majors_to_background(heap, current->who) &&
                      !plan_nursery_is_stretched(heap) &&
                      (current->who != BY_ALLOCATION || has_done(current, TASK_MINOR) ||
                       ledger_pause_room(&heap->scheduler->ledger, heap) == slice_of(heap)),
                  (task){TASK_START_MAJOR, .why = why});
}

/* An allocation pays as much of the debt as fits in its pause, unless a large stepsize has asked for longer
 * slices. In a shared heap only promotion makes a debt, so each turn takes one step even without, or a major
 * during which nothing is promoted would never end. */
static work_units major_budget(const gc_heap *heap, const turn *current) {
    const ledger_state *const ledger = &heap->scheduler->ledger;
    const work_units debt = ledger_major_debt(ledger);
    switch (current->who) {
    case BY_ALLOCATION: {
        const bool is_long = ledger->pace.slice_max > slice_of(heap);
        const work_units room = is_long ? ledger->pace.slice_max : ledger_pause_room(ledger, heap);
        return ledger_bytes_until_slice(ledger, heap) == 0 ? min_size(debt, current->extra_marking + room)
                                                           : 0;
    }
    case BY_OTHER_CALL: {
        const work_units share = slice_of(heap) / (has_done(current, TASK_DECREMENTS) ? 2 : 1);
        return marking_is_overdue(heap) ? min_size(debt, max_size(current->extra_marking, share)) : 0;
    }
    default:
        if (leaves_majors_to_background(heap, current->who) ||
            (current->who == BY_LOCK_HOLDER && debt == 0 && has_done(current, TASK_ADVANCE_MAJOR))) {
            return 0;
        }
        return min_size(policy_major_work_in_spare_time(&heap->options),
                        is_shared(heap) ? policy_step(&heap->options) : SIZE_MAX);
    }
}

static task consider_major_slice(const gc_heap *heap, const turn *current) {
    const bool may_work = major_is_under_way(&heap->graph.marks) && !epoch_is_awaited(&heap->graph.epochs) &&
                          may_collect(heap, current->who);
    const work_units budget = may_work ? major_budget(heap, current) : 0;
    return if_due(budget > 0, (task){TASK_ADVANCE_MAJOR, .budget = budget});
}

/* A major that is due or under way starts a new period anyway. */
static task consider_end_of_period(const gc_heap *heap, asker who) {
    return if_due((who == BY_BACKGROUND || !heap->scheduler->loop.has_ended_period) &&
                      !major_is_under_way(&heap->graph.marks) &&
                      !trigger_cause(&heap->scheduler->trigger, heap) && !plan_nursery_is_stretched(heap) &&
                      milliseconds_to_end_of_period(heap, who) == 0,
                  (task){.kind = TASK_END_PERIOD});
}

/* Memory decays as the program allocates. Over the limit it has to go as fast as a thread takes more, and one
 * step of a shared heap is too little for that. */
static task consider_unused_memory(const gc_heap *heap, const turn *current) {
    const work_units room = ledger_pause_room(&heap->scheduler->ledger, heap);
    const bool hurries = is_shared(heap) && retention_is_over_limit(heap, 0);
    return if_due(current->who != BY_ALLOCATION || has_done(current, TASK_MINOR),
                  (task){TASK_RELEASE_UNUSED, .budget = hurries ? max_size(room, slice_of(heap) / 4) : room});
}

/* The library's thread also has time to spare while the program is busy, and would soon fault the pages in
 * again. */
static task consider_surplus_memory(const gc_heap *heap, asker who) {
    const retention_state *const retention = &heap->scheduler->retention;
    const bool is_busy = who == BY_BACKGROUND && threads_others_are_active(heap) && !retention->is_quiet &&
                         !policy_is_near_soft_limit(&heap->options, pages_limited(&heap->graph.space.pages));
    return if_due(!is_busy && retention_has_surplus(retention, heap),
                  (task){TASK_RELEASE_SURPLUS, .budget = policy_step(&heap->options)});
}

ALWAYS_INLINE task consider(const gc_heap *heap, const turn *current, task_kind kind) {
    switch (kind) {
    case TASK_CHECKPOINT:
        return consider_checkpoint(heap, current);
    case TASK_EPOCH:
        return if_due(milliseconds_to_epoch(heap, current->who) == 0, (task){.kind = kind});
    case TASK_FINALIZE:
        return consider_finalizers(heap);
    case TASK_DECREMENTS:
        return consider_decrements(heap, current);
    case TASK_MINOR:
        return consider_minor(heap, current);
    case TASK_START_MAJOR:
        return consider_major_start(heap, current);
    case TASK_ADVANCE_MAJOR:
        return consider_major_slice(heap, current);
    case TASK_END_PERIOD:
        return consider_end_of_period(heap, current->who);
    case TASK_RELEASE_UNUSED:
        return consider_unused_memory(heap, current);
    case TASK_RELEASE_SURPLUS:
        return consider_surplus_memory(heap, current->who);
    default:
        return if_due(retention_wants_pages_ahead(&heap->scheduler->retention, heap), (task){.kind = kind});
    }
}

/* ---- The choice among them. */

enum {
    MINOR_AND_CLEANUP_TASKS = 1 << TASK_DECREMENTS | 1 << TASK_MINOR,
    MAJOR_TASKS = 1 << TASK_START_MAJOR | 1 << TASK_ADVANCE_MAJOR,
    SPARE_TIME_TASKS = 1 << TASK_EPOCH | MINOR_AND_CLEANUP_TASKS | MAJOR_TASKS | 1 << TASK_END_PERIOD |
                       1 << TASK_RELEASE_SURPLUS,
    ROTATING_TASKS = 1 << TASK_FINALIZE | MINOR_AND_CLEANUP_TASKS | MAJOR_TASKS | 1 << TASK_END_PERIOD
};

/* The kinds that come after `last` in the order of task_kind. */
static unsigned tasks_after(task_kind last) {
    return ~0U << last << 1;
}

/* A lock holder takes at least one step. It stops for a thread that wants the lock, which then carries the
 * work on, unless the heap is behind. Beside the library's thread it first tries to catch up by more turns,
 * and not by longer ones. */
static bool holder_has_done_enough(const gc_heap *heap, const turn *current) {
    const work_units work = ledger_pause_work(&heap->scheduler->ledger, heap);
    if (current->last == TASK_CHECKPOINT || current->last == TASK_HAND_OVER) {
        return false;
    }
    return work >= slice_of(heap) / 4 * 3 || (lock_is_wanted(&registry_of(heap)->lock) && !is_behind(heap)) ||
           (has_background(heap) && work >= STEPS_BESIDE_BACKGROUND * policy_step(&heap->options) &&
            !is_behind_by(heap, 2));
}

/* The kinds of task that a turn may still do. */
static unsigned tasks_open_to(const gc_heap *heap, const turn *current) {
    switch (current->who) {
    case BY_ALLOCATION:
        return is_automatic(heap) ? (MINOR_AND_CLEANUP_TASKS | MAJOR_TASKS | 1U << TASK_RELEASE_UNUSED) &
                                        tasks_after(current->last)
                                  : 0;
    case BY_OTHER_CALL:
        return (1U << TASK_DECREMENTS | 1U << TASK_ADVANCE_MAJOR) & tasks_after(current->last);
    case BY_LOCK_HOLDER:
        if (current->last == TASK_NONE || current->last == TASK_RELEASE_UNUSED) {
            return current->last == TASK_NONE ? 1U << TASK_CHECKPOINT : 0;
        }
        return 1U << TASK_RELEASE_UNUSED | (holder_has_done_enough(heap, current)
                                                ? 0
                                                : 1U << TASK_EPOCH | MINOR_AND_CLEANUP_TASKS | MAJOR_TASKS);
    case BY_GC_STEP:
        return SPARE_TIME_TASKS | 1U << TASK_CHECKPOINT | 1U << TASK_FINALIZE;
    default:
        return SPARE_TIME_TASKS | 1U << TASK_FAULT_AHEAD;
    }
}

/* Unrolled, it is a row of tests, of which a call that finds nothing due runs only a few. */
ALWAYS_INLINE task first_due(const gc_heap *heap, const turn *current, unsigned kinds) {
#pragma GCC unroll 16
    for (task_kind kind = TASK_CHECKPOINT; kind <= TASK_FAULT_AHEAD; kind++) {
        const task found = kinds >> kind & 1 ? consider(heap, current, kind) : (task){0};
        if (found.kind) {
            return found;
        }
    }
    return (task){0};
}

/* All other work waits for checkpoints and epochs, so those come first, and growth would wait for pages. A
 * asker that comes back for more then goes on in the rotation from where the last one stopped. */
task plan_next(const gc_heap *heap, const turn *current) {
    const unsigned open = tasks_open_to(heap, current);
    const unsigned urgent = open & (1U << TASK_CHECKPOINT | 1U << TASK_EPOCH | 1U << TASK_FAULT_AHEAD);
    const unsigned ahead = current->who >= BY_LOCK_HOLDER
                               ? open & ROTATING_TASKS & tasks_after(heap->scheduler->last_in_rotation)
                               : 0;
    task next = {0};
    for (unsigned left = open; left && !next.kind;) {
        const unsigned group = left & urgent ? urgent : left & ahead ? ahead : left;
        next = first_due(heap, current, group);
        left &= ~group;
    }
    return next;
}

int plan_timeout(const gc_heap *heap, asker who) {
    if (plan_next(heap, &(turn){.who = who}).kind ||
        (who == BY_GC_STEP && finalizers_are_due(&heap->finalizers))) {
        return 0;
    }
    const int period = milliseconds_to_end_of_period(heap, who);
    const int epoch = milliseconds_to_epoch(heap, who);
    return period < 0 || (epoch >= 0 && epoch < period) ? epoch : period;
}

bool plan_has_background_work(const gc_heap *heap) {
    return registry_of(heap)->background.sleep_ms != 0 &&
           first_due(heap, &(turn){.who = BY_BACKGROUND},
                     MINOR_AND_CLEANUP_TASKS | MAJOR_TASKS | 1U << TASK_FAULT_AHEAD)
               .kind;
}

/* ---- Grants. */

/* Outside the checked tier an allocation can only make a young object, with no zeroing for `verify`, no
 * poisoning and no look at the hard limit. */
static bool allows_unchecked_allocation(const gc_heap *heap) {
    const pages_state *const pages = &heap->graph.space.pages;
    return !is_incremental(heap) && !heap->graph.quarantine.is_on && !option_of(heap, GC_OPT_VERIFY) &&
           !(pages->hard_limit && pages_limited(pages) > pages->hard_limit);
}

static bool allows_leases(const gc_heap *heap) {
    return !major_is_under_way(&heap->graph.marks) && !heap->graph.epochs.recalls_leases;
}

/* Reserved garbage waits longer, its cells go to no sparse block, and it is freed unseen by the triggers. So
 * it is for a heap in which cells come and go at about the same rate, and nothing is scarce or being watched.
 */
bool plan_leaves_freeing_to_threads(const gc_heap *heap) {
    const scheduler_state *const scheduler = heap->scheduler;
    const graph_state *const graph = &heap->graph;
    return allows_leases(heap) && heap->threads->bytes_per_hold >= 2 * GRANULE_SIZE && is_automatic(heap) &&
           graph->candidates.are_collected && epochs_have_every_hold(&graph->epochs) &&
           allows_unchecked_allocation(heap) && !graph_has_loose_fields(graph) &&
           !retention_wants_cells_back(&scheduler->retention, heap) &&
           scheduler->pressure.dropped_bytes == 0 && scheduler->trigger.revived_bytes == 0 &&
           !trigger_cause(&scheduler->trigger, heap);
}

/* In a shared heap only promotion makes a debt, but for the share that a major takes while cycles are dying.
 */
static bool large_payloads_owe_work(const gc_heap *heap) {
    const bool is_in_major = major_is_under_way(&heap->graph.marks);
    return is_shared(heap) ? is_in_major && heap->scheduler->trigger.last.saw_cycle
                           : is_in_major || heap->scheduler->ledger.has_backlog;
}

/* The value of budget_spent at which a mutator has to come back. A thread counts from its last turn, since it
 * also takes the lock for calls that do no work. */
static uint64_t next_look(const gc_heap *heap, const mutator_state *mutator, bool behind) {
    const scheduler_state *const scheduler = heap->scheduler;
    const ledger_state *const ledger = &scheduler->ledger;
    if (is_shared(heap)) {
        const bool has_work =
            ledger->has_backlog || (major_is_under_way(&heap->graph.marks) && !has_background(heap));
        const size_t usual = has_work && is_automatic(heap) ? scheduler->minor.at_scope_end : SIZE_MAX;
        return thread_of_call(heap)->spent_at_turn +
               (behind ? BYTES_WHEN_BEHIND : min_size(usual, thread_look_bytes_max));
    }
    size_t bytes = scheduler->pressure.dropped_bytes ? BYTES_WHEN_BEHIND : look_bytes_max;
    if (is_automatic(heap)) {
        bytes = minor_cause(heap) == CAUSE_BACKLOG || decrements_are_overdue(heap) ||
                        trigger_cause(&scheduler->trigger, heap)
                    ? 0
                    : min_size(bytes, min_size(ledger_bytes_until_slice(ledger, heap),
                                               ledger_bytes_until_cleanup(ledger, heap)));
    }
    return budget_spent(&mutator->budget) + bytes;
}

/* A major is owed work for the bytes of links and side records too, but those are entered only when the
 * scheduler looks. If it looked too seldom, several slices would fall due together. */
static ptrdiff_t undo_until_look(const gc_heap *heap) {
    const size_t of_major = major_is_under_way(&heap->graph.marks)
                                ? heap->scheduler->ledger.pace.interval / SIDE_BYTES_PER_UNDO
                                : SIZE_MAX;
    return (ptrdiff_t)(min_size(slice_of(heap), of_major) / LOOKS_PER_SLICE);
}

minor_thresholds plan_minor(const gc_heap *heap) {
    const scheduler_state *const scheduler = heap->scheduler;
    return LIKELY(scheduler->pressure.leeway == WORK_UNBOUNDED)
               ? scheduler->minor
               : policy_minor_within(scheduler->minor, scheduler->pressure.leeway, registry_of(heap)->count);
}

/* While the heap is behind, its one user gets no allowance and no link cache, so that every call takes the
 * checked tier and pays there. A thread of a shared heap gets a little, since that tier needs the lock. The
 * own mutator of a shared heap serves only the checked tier, and gets nothing but the meter's allowance. */
void plan_grant(gc_heap *heap, mutator_state *mutator) {
    scheduler_state *const scheduler = heap->scheduler;
    const finalizer_state *const finalizers = &heap->finalizers;
    const bool is_heaps_own = mutator == &heap->mutator;
    pressure_measure(&scheduler->pressure, heap);
    /* An eviction takes several epochs to have its effect, and until then threads are held back harder. */
    epochs_set_leeway(
        heap, scheduler->pressure.leeway / (pressure_is_overrun(&scheduler->pressure, heap, 3) ? 4 : 1),
        scheduler->pressure.dropped_bytes);
    grant granted = {
        .budget = {.minor = plan_minor(heap),
                   .sample_interval = (size_t)option_of(heap, GC_OPT_SAMPLE),
                   .freeing_work = has_background(heap) ? policy_step(&heap->options) : slice_of(heap) / 2,
                   .is_automatic = is_automatic(heap)},
        .undo_work = is_heaps_own ? undo_until_look(heap) : (ptrdiff_t)WORK_UNBOUNDED,
        .keeps_labels = keeps_labels(heap),
        .checks_fields = option_of(heap, GC_OPT_VERIFY)};
    const bool serves_unchecked_tiers = !is_heaps_own || !is_shared(heap);
    if (serves_unchecked_tiers) {
        const bool behind = is_behind(heap);
        budget_terms *const terms = &granted.budget;
        terms->allocates = allows_unchecked_allocation(heap);
        terms->look_at = terms->allocates || !is_heaps_own ? next_look(heap, mutator, behind) : 0;
        terms->leaves =
            !finalizers_are_due(finalizers) && !finalizer_is_running_here(finalizers, &heap->mutator) &&
            !(is_heaps_own && behind) &&
            !(finalizer_is_running(finalizers) && throttle_is_due(&scheduler->pressure, heap, AT_SCOPE_END));
        terms->runs_minors = !heap->statistics->observer.after;
        /* Where debts or samples go by every byte, a large payload has to be entered at once. */
        terms->allocates_large = !large_payloads_owe_work(heap) && terms->sample_interval == 0;
        /* The options for finding mistakes want each reported by the call that makes it. */
        const bool checks_links = is_heaps_own && option_of(heap, GC_OPT_VERIFY);
        const bool checks_stores = !is_heaps_own || option_of(heap, GC_OPT_STRESS) ||
                                   option_of(heap, GC_OPT_ABORT_ON_MISUSE) ||
                                   finalizer_is_running(finalizers);
        const size_t changes =
            behind ? CHANGES_WHEN_BEHIND
                   : max_size(pressure_drops_allowed(&scheduler->pressure) / 2, CHANGES_WHEN_BEHIND / 2);
        granted.link_cache_length =
            checks_links || (behind && is_heaps_own) ? 0 : min_size(scheduler->link_cache_length, changes);
        granted.store_buffer_length =
            checks_stores ? 0 : min_size(granted.link_cache_length / 2, STORE_BUFFER_CAPACITY);
        granted.undo_work = is_heaps_own && behind ? -1 : granted.undo_work;
    }
    if (heap->graph.epochs.is_reserved && !plan_leaves_freeing_to_threads(heap)) {
        epoch_reserve_ended(&heap->graph.epochs, false);
    }
    if (!is_heaps_own) {
        if (allows_leases(heap)) {
            lease_begin(&mutator->lease, &heap->graph);
        }
        mutator_grant(mutator, &granted);
        return;
    }
    ledger_grant(&scheduler->ledger, heap, &granted, pressure_bytes_per_suspect(&scheduler->pressure));
    if (is_shared(heap)) {
        finalizers_announce(&heap->finalizers);
    }
    if (statistics_allocated(heap) - scheduler->allocated_at_export >= look_bytes_max) {
        plan_export_statistics(heap);
    }
}

/* ---- What has happened. */

void plan_thresholds(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    const graph_state *const graph = &heap->graph;
    const size_t heap_bytes =
        graph->usage.cell_bytes + graph->usage.remote_bytes + graph->space.pages.external_bytes;
    scheduler->minor = stretch_apply(
        &scheduler->stretch, policy_minor(&heap->options, heap_bytes, trigger_due_bytes(&scheduler->trigger)),
        &heap->options, trigger_likely_live(&scheduler->trigger, heap, scheduler->ledger.has_backlog));
    scheduler->link_cache_length =
        policy_link_cache_length(&heap->options, is_shared(heap) ? LINK_CACHE_CAPACITY : LINK_CACHE_LENGTH);
    stacks_limit_capacity(&heap->mutator.stacks, policy_stack_capacity(&heap->options, STACK_CAPACITY_MAX));
    /* Going over a long array of links costs no more than packing as many entries. */
    links_limit_arrays(&heap->graph.links, heap->mutator.stacks.capacity_max);
}

void plan_note_task(gc_heap *heap, turn *current, task_kind kind) {
    scheduler_state *const scheduler = heap->scheduler;
    current->done |= 1U << kind;
    current->last = kind;
    if (current->who < BY_LOCK_HOLDER) {
        return;
    }
    scheduler->loop.has_finalized |= kind == TASK_FINALIZE;
    scheduler->loop.has_called_handler |= kind == TASK_FINALIZE && heap->finalizers.pressure_call;
    scheduler->loop.has_ended_period |= (MAJOR_TASKS | 1U << TASK_END_PERIOD) >> kind & 1;
    if (ROTATING_TASKS >> kind & 1) {
        scheduler->last_in_rotation = kind;
    }
}

void plan_note_progress(gc_heap *heap) {
    if (!first_due(heap, &(turn){.who = BY_LOCK_HOLDER}, 1U << TASK_EPOCH | MINOR_AND_CLEANUP_TASKS).kind &&
        !major_cause(heap, BY_LOCK_HOLDER)) {
        heap->scheduler->bytes_when_caught_up = total_of(old_size_of(heap));
    }
}

void plan_leave_external_share(gc_heap *heap, work_units share) {
    heap->scheduler->external_share = share;
}

work_units plan_take_external_share(gc_heap *heap) {
    const work_units share = heap->scheduler->external_share;
    heap->scheduler->external_share = 0;
    return share;
}

void plan_note_end_of_steps(gc_heap *heap) {
    heap->scheduler->loop = (step_loop){0};
}

/* The minor and early freeing have taken all garbage but cycles, so only a suspect calls for marking the
 * heap. */
void plan_end_period(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    trigger_state *const trigger = &scheduler->trigger;
    const bool is_urgent =
        heap->finalizers.some_await_major || pressure_hurries_idle_majors(&scheduler->pressure, heap);
    const unsigned periods = is_urgent ? 1 : policy_idle_periods(trigger->fruitless_idle_majors);
    scheduler->period_ended = clock_now();
    scheduler->allocated_at_period = statistics_allocated(heap);
    if (policy_majors_are_continuous(&heap->options)) {
        trigger_request(trigger, CAUSE_CYCLE);
    } else if (++scheduler->periods_without_major >= periods && graph_has_suspects(&heap->graph)) {
        scheduler->periods_without_major = 0;
        trigger_request(trigger, CAUSE_IDLE);
    }
}

gc_statistics plan_statistics(const gc_heap *heap) {
    gc_statistics figures = statistics_gather(heap);
    figures.threads = registry_of(heap)->count;
    figures.locks = lock_times_taken(&registry_of(heap)->lock);
    figures.lock_wait_ns = registry_of(heap)->lock.waited;
    return figures;
}

void plan_export_statistics(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    scheduler->allocated_at_export = statistics_allocated(heap);
    statistics_export(heap, plan_statistics(heap), scheduler->minor.forced,
                      trigger_threshold(&scheduler->trigger, heap));
}
