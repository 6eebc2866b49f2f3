#include "schedule/agenda.h"

#include "collect/heap.h"

#include <limits.h>

void agenda_init(agenda_state *agenda, const due_state *due, const retention_state *retention,
                 const turnover_state *turnover) {
    agenda->turnover = turnover;
    agenda->due = due;
    agenda->retention = retention;
}

/* Chores can leave many candidates while no minor is in sight, and their ids alone take memory. A few can
 * wait. */
bool agenda_has_early_backlog(const agenda_state *agenda) {
    const graph_state *const graph = &agenda->due->heap->graph;
    return graph_has_candidates(graph) &&
           (agenda->due->ledger->minor_left_backlog || id_stack_has_grown(&graph->candidates.waiting));
}

/* With auto=off, only gc_step frees old nodes. */
static bool may_collect(const gc_heap *heap, worker who) {
    return who == IN_GC_STEP || option_of(heap, GC_OPT_AUTO);
}

/* A shared heap has nothing young here, so its STEP_MINOR is early freeing and chores, and may run at any
 * time. Only `verify` makes it rare, by reading the whole heap each time. */
static bool cleans_up_at_once(const gc_heap *heap, worker who) {
    return is_shared(heap) && may_collect(heap, who) && !option_of(heap, GC_OPT_VERIFY);
}

/* Holds whose epoch has ended would be roots of a new major, so they go first. */
static bool major_is_due(const agenda_state *agenda, worker who) {
    const graph_state *const graph = &agenda->due->heap->graph;
    if (major_is_under_way(&graph->marks)) {
        return who != IN_PASSING || ledger_major_debt(agenda->due->ledger) > 0;
    }
    return trigger_cause(agenda->due->trigger) && epochs_have_every_hold(&graph->epochs) &&
           !deferred_due(&graph->epochs) &&
           !frames_have_ended(&agenda->due->heap->frames, &agenda->due->heap->graph);
}

/* The length of a period, where 0 is endless. Near the soft limit it is short: a tenth of a second, and
 * enough more that majors take at most a fifth of the time. */
static uint64_t period_ms(const due_state *due) {
    const uint64_t idle_ms = (uint64_t)option_of(due->heap, GC_OPT_IDLE_MS);
    if (!trigger_is_pressed(due->trigger)) {
        return idle_ms;
    }
    const uint64_t pressed_ms =
        100 + 4 * (due->trigger->last.ended - due->trigger->last.started) / MILLISECOND;
    return idle_ms ? min_size(idle_ms, pressed_ms) : pressed_ms;
}

static bool may_have_garbage(const agenda_state *agenda) {
    const due_state *const due = agenda->due;
    const uint64_t allocated = due->ledger->allocated + ledger_unread_bytes(due->ledger);
    const bool has_other_threads =
        agenda->turnover->roster->active_count > (due->heap->mutator.caller != NULL);
    return has_other_threads || pressure_awaits_collection(due->trigger->pressure) ||
           graph_has_suspects(&due->heap->graph) || mutator_has_changes(&due->heap->mutator) ||
           graph_has_candidates(&due->heap->graph) ||
           allocated != max_size(due->trigger->last.allocated_at_start, agenda->allocated_at_period);
}

/* -1 is never. */
static int milliseconds_to_end_of_period(const agenda_state *agenda, worker who) {
    const due_state *const due = agenda->due;
    if (!may_have_garbage(agenda) || !may_collect(due->heap, who)) {
        return -1;
    }
    if (policy_never_waits(&due->heap->options) && who == IN_GC_STEP) {
        return 0;
    }
    const uint64_t length_ms = period_ms(due);
    const nanoseconds began = max_size(due->trigger->last.ended, agenda->period_ended);
    return length_ms ? (int)min_size(excess(length_ms, (clock_now() - began) / MILLISECOND), INT_MAX) : -1;
}

/* A major that is due or under way starts a new period anyway. */
static bool period_is_over(const agenda_state *agenda, worker who) {
    return (who == IN_BACKGROUND || (who == IN_GC_STEP && !agenda->loop.has_ended_period)) &&
           !major_is_under_way(&agenda->due->heap->graph.marks) && !trigger_cause(agenda->due->trigger) &&
           milliseconds_to_end_of_period(agenda, who) == 0;
}

/* With auto=off a member's terms have no threshold, so only gc_step can notice it. */
bool agenda_has_callers_minor(const agenda_state *agenda) {
    const gc_heap *const heap = agenda->due->heap;
    const member_state *const caller = heap->mutator.caller;
    return caller && !option_of(heap, GC_OPT_AUTO) && caller->young_bytes >= agenda->due->minor.forced;
}

static bool is_due(const agenda_state *agenda, step_kind kind, worker who) {
    const gc_heap *const heap = agenda->due->heap;
    switch (kind) {
    case STEP_FINALIZE:
        return who == IN_GC_STEP && finalizers_are_due(&heap->finalizers) &&
               (!agenda->loop.has_finalized || heap->finalizers.destructors.waiting > 0 ||
                (heap->finalizers.pressure_call && !agenda->loop.has_run_errand) ||
                (heap->finalizers.waiting_for_program > 0 && !heap->finalizers.found.first));
    case STEP_CHORES:
        return decrements_are_waiting(heap) && !cleans_up_at_once(heap, who);
    case STEP_MINOR:
        if (who == IN_GC_STEP && agenda_has_callers_minor(agenda)) {
            return true;
        }
        return cleans_up_at_once(heap, who)
                   ? cleanup_is_waiting(heap)
                   : may_collect(heap, who) && (due_minor(agenda->due) || agenda_has_early_backlog(agenda));
    case STEP_MAJOR:
        return may_collect(heap, who) && major_is_due(agenda, who);
    default:
        return period_is_over(agenda, who);
    }
}

/* -1 is never. */
static int milliseconds_to_epoch_step(const agenda_state *agenda, worker who) {
    const gc_heap *const heap = agenda->due->heap;
    if (!is_shared(heap)) {
        return -1;
    }
    return parcels_are_waiting(&heap->parcels) ? 0 : turnover_timeout(agenda->turnover, who);
}

/* All other work waits for epochs to end, so theirs comes first. */
step_kind agenda_next_step(const agenda_state *agenda, worker who) {
    if (milliseconds_to_epoch_step(agenda, who) == 0) {
        return STEP_EPOCH;
    }
    for (unsigned turn = 0; turn < STEP_END_PERIOD; turn++) {
        const step_kind kind = (step_kind)((agenda->last_turn + turn) % STEP_END_PERIOD + 1);
        if (is_due(agenda, kind, who)) {
            return kind;
        }
    }
    return who != IN_PASSING && retention_has_surplus(agenda->retention) ? STEP_RELEASE : STEP_NONE;
}

void agenda_note_end_of_steps(agenda_state *agenda) {
    agenda->loop = (step_loop){0};
}

static size_t old_and_side_bytes(const gc_heap *heap) {
    return heap->graph.usage.old_bytes + space_side_bytes(&heap->graph.space);
}

void agenda_note_progress(agenda_state *agenda) {
    const gc_heap *const heap = agenda->due->heap;
    const bool awaits_major =
        !major_is_under_way(&heap->graph.marks) && is_due(agenda, STEP_MAJOR, IN_PASSING);
    if (!is_due(agenda, STEP_MINOR, IN_PASSING) && !is_due(agenda, STEP_CHORES, IN_PASSING) &&
        !awaits_major && turnover_timeout(agenda->turnover, IN_PASSING) != 0) {
        agenda->bytes_when_caught_up = old_and_side_bytes(heap);
    }
}

size_t agenda_growth_while_due(const agenda_state *agenda) {
    return excess(old_and_side_bytes(agenda->due->heap), agenda->bytes_when_caught_up);
}

void agenda_note_step(agenda_state *agenda, step_kind taken) {
    agenda->loop.has_finalized |= taken == STEP_FINALIZE;
    agenda->loop.has_run_errand |= taken == STEP_FINALIZE && agenda->due->heap->finalizers.pressure_call;
    agenda->loop.has_ended_period |= taken == STEP_MAJOR || taken == STEP_END_PERIOD;
    if (taken != STEP_EPOCH) {
        agenda->last_turn = taken <= STEP_END_PERIOD ? taken : STEP_NONE;
    }
}

static unsigned periods_between_majors(const due_state *due) {
    const bool is_urgent = due->heap->finalizers.some_await_major || trigger_is_pressed(due->trigger);
    return is_urgent ? 1 : policy_idle_periods(due->trigger->fruitless_idle_majors);
}

/* The minor and early freeing have taken all garbage but cycles, so only a suspect calls for marking the
 * heap. */
cause agenda_end_period(agenda_state *agenda) {
    const due_state *const due = agenda->due;
    agenda->period_ended = clock_now();
    agenda->allocated_at_period = due->ledger->allocated;
    if (policy_never_waits(&due->heap->options)) {
        return CAUSE_CYCLE;
    }
    if (++agenda->periods_without_major < periods_between_majors(due) ||
        !graph_has_suspects(&due->heap->graph)) {
        return CAUSE_NONE;
    }
    agenda->periods_without_major = 0;
    return CAUSE_IDLE;
}

int agenda_timeout(const agenda_state *agenda, worker who) {
    if (agenda_next_step(agenda, who) != STEP_NONE ||
        (who == IN_GC_STEP && finalizers_are_due(&agenda->due->heap->finalizers))) {
        return 0;
    }
    const int period = milliseconds_to_end_of_period(agenda, who);
    const int epoch = milliseconds_to_epoch_step(agenda, who);
    return period < 0 || (epoch >= 0 && epoch < period) ? epoch : period;
}
