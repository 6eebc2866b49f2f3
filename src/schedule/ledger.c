#include "schedule/ledger.h"

enum {
    /* Cleanup goes at one and a half times the speed at which garbage can be made, so a backlog shrinks even
     * while the program goes on. Any faster, and freed cells would leave the processor's cache before they
     * are used again. */
    CLEANUP_PERCENT = 150,
    /* While a backlog lasts, the percent rises by one for each this much work done on it, and so doubles
     * after 0.1 s of work. Even if some call is charged too little, a backlog therefore cannot grow for
     * ever. */
    PAID_PER_PERCENT = 100000 * WORK_PER_MICROSECOND / CLEANUP_PERCENT,
    /* During a backlog, an allocation owes at least what it costs to free as many bytes of the smallest
     * cells. */
    BYTES_PER_CLEANUP_UNIT = 32 / COST_CHASED,
    /* More doublings would change nothing, since a slice is then due at every call. */
    MAJOR_DOUBLINGS_MAX = 20
};

/* The rate doubles with each window that the major outlasts. So if its work was underestimated, it is late by
 * only a few windows. */
static double major_rate(const ledger_state *ledger) {
    const size_t doublings = min_size(ledger->taken_in_major / ledger->pace.window, MAJOR_DOUBLINGS_MAX);
    return ledger->pace.work_per_byte * (double)((size_t)1 << doublings);
}

/* The debt at which a slice of the major is due. */
static double slice_of_pace(const ledger_state *ledger) {
    return ledger->pace.work_per_byte * (double)ledger->pace.interval;
}

static size_t cleanup_percent(const ledger_state *ledger) {
    return CLEANUP_PERCENT + ledger->paid_in_backlog / PAID_PER_PERCENT;
}

static void set_cleanup_debt(ledger_state *ledger, work_units done, bool is_any_left) {
    ledger->cleanup_debt = is_any_left ? excess(ledger->cleanup_debt, done) : 0;
    ledger->paid_in_backlog = is_any_left ? ledger->paid_in_backlog + done : 0;
    ledger->has_backlog = is_any_left;
}

/* The young nodes of a shared heap are their threads' business, and owe the collector nothing. There it is
 * promotion that counts as allocation does elsewhere. */
void ledger_read(ledger_state *ledger, gc_heap *heap) {
    const graph_state *const graph = &heap->graph;
    assert(graph->meter.allowance <= ledger->allowance);
    const size_t promoted = graph->epochs.promoted_bytes - ledger->promoted_bytes;
    const size_t bytes = budget_allocated(&heap->mutator.budget) - ledger->allocated + promoted;
    const work_units undo = (work_units)(ledger->allowance - graph->meter.allowance);
    budget_charge(&heap->mutator.budget, promoted, 0);
    ledger->promoted_bytes = graph->epochs.promoted_bytes;
    ledger->allocated = budget_allocated(&heap->mutator.budget);
    ledger->allowance = graph->meter.allowance;
    ledger->undo_since_minor += undo;

    const work_units owed = ledger->has_backlog ? max_size(undo, bytes / BYTES_PER_CLEANUP_UNIT) : undo;
    if (owed > 0) {
        ledger->cleanup_debt =
            min_size(ledger->cleanup_debt + owed * cleanup_percent(ledger) / 100, WORK_UNBOUNDED);
    }
    if (ledger_owes_cleanup(ledger, heap) && !cleanup_is_waiting(heap)) {
        set_cleanup_debt(ledger, 0, false);
    }
    if (major_is_under_way(&graph->marks)) {
        const size_t side_bytes = space_side_bytes(&graph->space);
        const size_t dropped =
            excess(graph->candidates.suspects, ledger->suspects) * ledger->bytes_per_suspect;
        const size_t taken = max_size(bytes, dropped) + excess(side_bytes, ledger->side_bytes);
        ledger->suspects = graph->candidates.suspects;
        ledger->side_bytes = side_bytes;
        ledger->major_debt += major_rate(ledger) * (double)taken;
        ledger->taken_in_major += taken;
    }
}

void ledger_grant(ledger_state *ledger, gc_heap *heap, const grant *granted, size_t bytes_per_suspect) {
    ledger->bytes_per_suspect = bytes_per_suspect;
    assert(heap->graph.meter.allowance == ledger->allowance);
    ledger->allowance = granted->undo_work;
    mutator_grant(&heap->mutator, granted);
}

/* Keeps the program from being charged for the records that the collector has made since the last reading. */
static void excuse_collector(ledger_state *ledger, const gc_heap *heap) {
    ledger->side_bytes = space_side_bytes(&heap->graph.space);
    ledger->suspects = heap->graph.candidates.suspects;
}

void ledger_begin_pause(ledger_state *ledger, gc_heap *heap) {
    assert(!ledger->is_in_pause && !stores_are_waiting(&heap->mutator.stores));
    ledger_read(ledger, heap);
    ledger->is_in_pause = true;
    ledger->pause_started = clock_now();
    ledger->work_before_pause = statistics_total_work(heap);
}

void ledger_end_pause(ledger_state *ledger, gc_heap *heap) {
    excuse_collector(ledger, heap);
    ledger_read(ledger, heap);
    /* What the library's thread does holds up no call. */
    if (!is_shared(heap) || heap->mutator.caller) {
        statistics_add_pause(heap, clock_now() - ledger->pause_started);
    }
    ledger->is_in_pause = false;
}

work_units ledger_pause_work(const ledger_state *ledger, const gc_heap *heap) {
    return ledger->is_in_pause ? statistics_total_work(heap) - ledger->work_before_pause : 0;
}

/* A call may do two slices, and tasks get one and a half. The rest is for the step that crosses a budget, and
 * for the call's own flush of the link cache or packing of its stack. */
work_units ledger_pause_room(const ledger_state *ledger, const gc_heap *heap) {
    const work_units slice = policy_slice(&heap->options);
    return min_size(policy_step(&heap->options), excess(slice + slice / 2, ledger_pause_work(ledger, heap)));
}

void ledger_add_old_children_to_pause(ledger_state *ledger, const gc_heap *heap) {
    ledger->work_before_pause -=
        min_size(budget_young_work(&heap->mutator.budget), policy_slice(&heap->options) / 2);
}

void ledger_end_minor(ledger_state *ledger, gc_heap *heap, work_units young_work) {
    budget_restart(&heap->mutator.budget, young_work);
    ledger->undo_since_minor = 0;
}

work_units ledger_cleanup_since_minor(const ledger_state *ledger) {
    return ledger->undo_since_minor * CLEANUP_PERCENT / 100;
}

void ledger_pay_cleanup(ledger_state *ledger, const gc_heap *heap, work_units done, bool is_after_minor) {
    set_cleanup_debt(ledger, done, cleanup_is_waiting(heap));
    if (is_after_minor) {
        ledger->minor_left_backlog = ledger->has_backlog;
    }
}

void ledger_pace_major(ledger_state *ledger, const gc_heap *heap, major_pace pace) {
    excuse_collector(ledger, heap);
    ledger->pace = pace;
    ledger->taken_in_major = 0;
    if (ledger->major_debt < slice_of_pace(ledger)) {
        ledger->major_debt = slice_of_pace(ledger);
    }
}

void ledger_pay_major(ledger_state *ledger, const gc_heap *heap, work_units done) {
    ledger->major_debt = major_is_under_way(&heap->graph.marks) ? ledger->major_debt - (double)done : 0;
}

void ledger_owe_major(ledger_state *ledger, const gc_heap *heap, work_units owed) {
    ledger->major_debt += major_is_under_way(&heap->graph.marks) ? (double)owed : 0;
}

static size_t rounded_up(double amount) {
    return amount <= 0 ? 0 : amount < (double)WORK_UNBOUNDED ? (size_t)amount + 1 : WORK_UNBOUNDED;
}

work_units ledger_major_debt(const ledger_state *ledger) {
    return rounded_up(ledger->major_debt);
}

size_t ledger_bytes_until_slice(const ledger_state *ledger, const gc_heap *heap) {
    return major_is_under_way(&heap->graph.marks)
               ? rounded_up((slice_of_pace(ledger) - ledger->major_debt) / major_rate(ledger))
               : SIZE_MAX;
}

size_t ledger_bytes_until_cleanup(const ledger_state *ledger, const gc_heap *heap) {
    if (!ledger->has_backlog || ledger_owes_cleanup(ledger, heap)) {
        return SIZE_MAX;
    }
    const work_units missing = policy_slice(&heap->options) - ledger->cleanup_debt;
    return (missing * 100 / cleanup_percent(ledger) + 1) * BYTES_PER_CLEANUP_UNIT;
}
