#include "schedule/due.h"

#include "collect/heap.h"

/* The scheduler looks at least once in this much allocation, and publishes the statistics as often. */
static const size_t grant_max = 256 * KIB;

enum {
    /* Calls that do not allocate have the scheduler look this many times for each slice that they are
     * charged. */
    LOOKS_PER_SLICE = 4,
    /* A link or a side record takes about this much memory for each unit that it is charged. */
    SIDE_BYTES_PER_UNDO = 3,
    /* Allocation pays for a major as it goes. Other calls join in only once it is this far behind, so that a
     * burst of new records does not put a slice into every call of one request. */
    SLICES_BEHIND = 8
};

void due_init(due_state *due, ledger_state *ledger, const trigger_state *trigger,
              statistics_state *statistics) {
    due->heap = ledger->heap;
    due->ledger = ledger;
    due->trigger = trigger;
    due->statistics = statistics;
}

static bool is_automatic(const due_state *due) {
    return option_of(due->heap, GC_OPT_AUTO);
}

static bool owes_cleanup(const due_state *due) {
    return due->ledger->cleanup_debt >= due->slice;
}

void due_read(due_state *due, size_t bytes) {
    ledger_read(due->ledger, bytes);
    if (owes_cleanup(due) && !cleanup_is_waiting(due->heap)) {
        ledger_pay_cleanup(due->ledger, 0, false);
    }
}

void due_plan_minor(due_state *due) {
    gc_heap *const heap = due->heap;
    const graph_state *const graph = &heap->graph;
    const size_t heap_bytes =
        graph->usage.cell_bytes + graph->usage.remote_bytes + graph->space.pages.external_bytes;
    due->slice = policy_slice(&heap->options);
    due->step = policy_step(&heap->options);
    due->minor = policy_minor(&heap->options, heap_bytes, trigger_due_bytes(due->trigger));
    statistics_note_thresholds(due->statistics, due->minor.forced, trigger_threshold(due->trigger));
    due->scope_ended = false;
    due->link_cache_length = policy_link_cache_length(&heap->options, LINK_CACHE_LENGTH);
    stacks_limit_capacity(&heap->mutator.stacks, policy_stack_capacity(&heap->options, STACK_CAPACITY_MAX));
    /* Going over a long array of links costs no more than packing as many entries. */
    links_limit_arrays(&heap->graph.links, heap->mutator.stacks.capacity_max);
}

cause due_minor(const due_state *due) {
    const ledger_state *const ledger = due->ledger;
    if (due->scope_ended) {
        return CAUSE_SCOPE_END;
    }
    if (ledger->young_bytes + ledger_unread_bytes(ledger) >= due->minor.forced ||
        ledger->young_work >= due->minor.young_work) {
        return CAUSE_THRESHOLD;
    }
    /* Early freeing can run only right after a minor, so its backlog calls for one. */
    return owes_cleanup(due) && due->minor.fits_pause && graph_has_candidates(&due->heap->graph)
               ? CAUSE_BACKLOG
               : CAUSE_NONE;
}

bool due_chores(const due_state *due) {
    return owes_cleanup(due) && decrements_are_waiting(due->heap);
}

bool due_marking(const due_state *due) {
    return major_phase_is_between(&due->heap->graph.marks, PHASE_MARK, PHASE_CLEAR_KEYS) &&
           is_automatic(due) && ledger_major_debt(due->ledger) > SLICES_BEHIND * due->slice;
}

static bool waits_for_scope_end(const due_state *due) {
    return is_automatic(due) && !due->scope_ended &&
           (due->ledger->young_bytes >= due->minor.at_scope_end ||
            due->ledger->young_work >= due->minor.young_work / 2);
}

/* When the stack has no entry that is newer than the last minor, most new objects have just died. */
void due_note_scope_end(due_state *due) {
    if (stack_is_counted(due->heap->mutator.stacks.current) && waits_for_scope_end(due)) {
        due->scope_ended = true;
    }
}

bool due_allows_fast_allocation(const gc_heap *heap) {
    const pages_state *const pages = &heap->graph.space.pages;
    return !is_incremental(heap) && !heap->graph.quarantine.is_on && !option_of(heap, GC_OPT_VERIFY) &&
           !(pages->hard_limit && pages_limited(pages) > pages->hard_limit);
}

static size_t bytes_until_due(const due_state *due) {
    if (!due_allows_fast_allocation(due->heap)) {
        return 0;
    }
    if (!is_automatic(due)) {
        return grant_max;
    }
    if (due_minor(due) || trigger_cause(due->trigger) || due_chores(due)) {
        return 0;
    }
    const size_t young = due->ledger->young_bytes;
    const size_t minor = young < due->minor.at_scope_end ? due->minor.at_scope_end : due->minor.forced;
    const size_t slice =
        min_size(ledger_bytes_until_slice(due->ledger), ledger_bytes_until_cleanup(due->ledger, due->slice));
    return min_size(min_size(minor - young, grant_max), slice);
}

/* A major is owed work for the bytes of links and side records too, but those are entered only when the
 * scheduler looks. If it looked too seldom, several slices would fall due together. */
static work_units undo_until_look(const due_state *due) {
    const work_units usual = due->slice / LOOKS_PER_SLICE;
    return due->ledger->is_in_major
               ? min_size(usual, due->ledger->pace.interval / SIDE_BYTES_PER_UNDO / LOOKS_PER_SLICE)
               : usual;
}

static size_t leave_margin(const due_state *due, bool is_behind) {
    const finalizer_state *const finalizers = &due->heap->finalizers;
    if (is_behind || finalizers_are_due(finalizers) || finalizer_is_running(finalizers)) {
        return EVERY_LEAVE_IS_SLOW;
    }
    return waits_for_scope_end(due) ? OUTERMOST_LEAVE_IS_SLOW : EVERY_LEAVE_IS_FAST;
}

/* The options for finding mistakes want each reported by the call that makes it. */
static size_t store_buffer_length(const due_state *due) {
    const gc_heap *const heap = due->heap;
    const bool checks_at_once = option_of(heap, GC_OPT_VERIFY) || option_of(heap, GC_OPT_STRESS) ||
                                option_of(heap, GC_OPT_ABORT_ON_MISUSE);
    return checks_at_once || finalizer_is_running(&heap->finalizers)
               ? 0
               : min_size(due->link_cache_length / 2, STORE_BUFFER_CAPACITY);
}

/* While work is overdue, calls get no allowance and no link cache. They all take their slow paths, and pay
 * there. */
static void grant_to_one_user(due_state *due) {
    gc_heap *const heap = due->heap;
    ledger_state *const ledger = due->ledger;
    const bool is_behind = due_chores(due) || due_marking(due);
    /* Without automatic minors, no node is promoted to keep the next one short. */
    const work_units young_room = is_automatic(due) ? due->minor.young_work : WORK_UNBOUNDED;
    const sampler_state *const sampler = &heap->mutator.sampler;
    const bool counts_every_byte = ledger->is_in_major || ledger->has_backlog || sampler->interval > 0;
    const budget_state budget = {.bytes = (ptrdiff_t)min_size(bytes_until_due(due), sampler_room(sampler)),
                                 .young_work = (ptrdiff_t)young_room - (ptrdiff_t)ledger->young_work,
                                 .large_divisor = counts_every_byte ? 0 : due->minor.large_divisor,
                                 .leave_margin = leave_margin(due, is_behind)};
    ledger_grant(ledger, (allowance){budget, is_behind ? -1 : (ptrdiff_t)undo_until_look(due)});
    link_cache_allow(&heap->mutator.cache, is_behind ? 0 : due->link_cache_length);
    store_buffer_allow(&heap->mutator.stores, is_behind ? 0 : store_buffer_length(due));
}

/* The own mutator of a shared heap gets nothing, so that all its fast paths fail. share.h has the terms
 * for its members. */
static void grant_to_visits(due_state *due) {
    ledger_grant(due->ledger,
                 (allowance){{.leave_margin = EVERY_LEAVE_IS_SLOW}, (ptrdiff_t)undo_until_look(due)});
    link_cache_allow(&due->heap->mutator.cache, 0);
    store_buffer_allow(&due->heap->mutator.stores, 0);
}

void due_grant(due_state *due) {
    gc_heap *const heap = due->heap;
    const ledger_state *const ledger = due->ledger;
    (is_shared(heap) ? grant_to_visits : grant_to_one_user)(due);
    if (ledger->allocated - due->allocated_at_publish >= grant_max) {
        due->allocated_at_publish = ledger->allocated;
        statistics_publish(due->statistics, heap);
    }
}
