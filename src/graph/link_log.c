#include "graph/link_log.h"

#include "graph/hold.h"
#include "graph/permanent.h"

static gc_error miss_removal(graph_state *graph, node *parent, node *prev) {
    if (!epochs_are_on(&graph->epochs) || !node_is_old(parent) || !node_is_old(prev)) {
        return report_missing_link(graph, parent, prev);
    }
    hold_retry_removal(graph, parent, prev);
    return GC_OK;
}

gc_error link_apply(graph_state *graph, link_change change) {
    const bool counted = node_is_old(change.parent);
    gc_error outcome = GC_OK;
    if (change.prev && !links_remove(&graph->links, change.parent, change.prev)) {
        outcome = miss_removal(graph, change.parent, change.prev);
    } else if (change.prev && counted) {
        hold_end(graph, change.prev);
    }
    if (change.now && !links_add(&graph->links, change.parent, change.now)) {
        node_pin(graph, change.now);
        outcome = report(&graph->errors, GC_ERR_NO_MEMORY, "gc_link",
                         "no memory to record a link to %p, which is now kept for good",
                         payload_of(&graph->space, change.now));
    } else if (change.now && counted) {
        count_up(graph, change.now);
    }
    return outcome;
}

/* The calls that made the log have read the nodes, but not their spills. Fetching all of those at once
 * overlaps the cache misses. */
static void prefetch_spills(const space_state *space, link_log rest) {
    for (const link_change *change = rest.begin; change < rest.end; change++) {
        if (node_has(change->parent, NODE_SPILLED)) {
            __builtin_prefetch(cell_at(&space->map, change->parent->links[SPILL_SLOT]), 1);
        }
    }
}

/* The same for the entries of the first parent's link set. */
static void prefetch_members(const space_state *space, const link_set *set, link_log rest) {
    for (const link_change *change = rest.begin; change < rest.end; change++) {
        if (change->parent == rest.begin->parent && change->prev != change->now) {
            link_set_prefetch(space, set, id_of(change->prev ? change->prev : change->now));
        }
    }
}

/* Each kind of prefetch is done once for a log, when a change first needs it. */
typedef struct {
    const link_change *end;
    bool has_spills;
    bool has_members;
} prefetching;

/* For a change that does not fit the node's own slots. Returns true if it has left the counts to the
 * caller. */
static NEVER_INLINE bool apply_outside_node(graph_state *graph, const link_change *change,
                                            prefetching *fetched) {
    /* A smaller link set stays in the processor's cache. */
    enum { CACHED_ENTRIES_MAX = 4096 };
    const space_state *const space = &graph->space;
    const link_log rest = {change, fetched->end};
    link_set *const set = links_set(space, change->parent);
    if (set && links_change_bits(&graph->links, set, change->prev, change->now)) {
        meter_record(&graph->meter, WORK_UPKEEP, COST_SHADE);
        return true;
    }
    if (set && set->entries.count > CACHED_ENTRIES_MAX && !fetched->has_members) {
        prefetch_members(space, set, rest);
        fetched->has_members = true;
    }
    if (!set && change->prev && change->now) {
        if (!fetched->has_spills) {
            prefetch_spills(space, rest);
            fetched->has_spills = true;
        }
        if (links_replace_in_array(space, change->parent, change->prev, change->now)) {
            return true;
        }
    }
    link_apply(graph, *change);
    meter_record(&graph->meter, WORK_UPKEEP, COST_TABLE);
    return false;
}

ALWAYS_INLINE void apply_each(graph_state *graph, link_log log, bool barrier_is_on) {
    prefetching fetched = {.end = log.end};
    for (const link_change *change = log.begin; change < log.end; change++) {
        assert(node_is_old(change->parent));
        node *const prev = change->prev;
        node *const now = change->now;
        if (UNLIKELY(!node_replace_link(change->parent, id_of(prev), id_of(now))) &&
            !apply_outside_node(graph, change, &fetched)) {
            continue;
        }
        if (now) {
            count_up(graph, now);
        }
        if (prev) {
            /* This is the barrier, with its test of the phase taken out of the loop. */
            if (barrier_is_on && node_is_old(prev)) {
                shade(&graph->marks, prev);
            }
            count_drop(graph, prev);
        }
    }
}

NEVER_INLINE void link_log_apply(graph_state *graph, link_log log) {
    /* Each change touches two children, which the program has just used. */
    meter_record(&graph->meter, WORK_UPKEEP, (size_t)(log.end - log.begin) * 2 * COST_WARM);
    if (graph->marks.barrier_is_on) {
        apply_each(graph, log, true);
    } else {
        apply_each(graph, log, false);
    }
}

void link_log_apply_shared(graph_state *graph, link_log log) {
    meter_record(&graph->meter, WORK_UPKEEP, (size_t)(log.end - log.begin) * 2 * COST_WARM);
    prefetching fetched = {.end = log.end};
    for (const link_change *change = log.begin; change < log.end; change++) {
        if (UNLIKELY(change->prev == change->now)) {
            hold_for_epoch(graph, change->parent);
            continue;
        }
        if (UNLIKELY(node_has(change->parent, NODE_PENDING))) {
            node_admit(graph, change->parent);
        }
        /* The call that logged the change could not tell whether the parent had a long array by now. */
        if (UNLIKELY(!node_has(change->parent, NODE_PLAIN))) {
            links_prepare_for_changes(&graph->links, change->parent);
        }
        if (!node_replace_link(change->parent, id_of(change->prev), id_of(change->now)) &&
            !apply_outside_node(graph, change, &fetched)) {
            continue;
        }
        if (change->now) {
            count_up(graph, change->now);
        }
        if (change->prev) {
            hold_postpone(graph, change->prev);
        }
    }
}
