#include "mutator/link.h"

#include "graph/hold.h"
#include "mutator/charge.h"
#include "mutator/member_link.h"

#include <string.h>

static gc_error log_for_caller(mutator_state *mutator, link_change change) {
    member_state *const caller = mutator->caller;
    const bool is_missing = change.prev && !node_is_old(change.prev);
    if (!link_cache_has_room(&caller->mutator.cache)) {
        member_hand_over(caller);
    }
    if (change.now || !is_missing) {
        member_log(caller, change.parent, is_missing ? NULL : change.prev, change.now);
    }
    return is_missing ? report_missing_link(mutator->graph, change.parent, change.prev) : GC_OK;
}

static gc_error link_from_old(mutator_state *mutator, link_change change) {
    node_thaw(mutator->graph, change.parent);
    if (node_is_promoted(change.parent)) {
        links_prepare_for_changes(&mutator->graph->links, change.parent);
    }
    if (mutator->caller) {
        return log_for_caller(mutator, change);
    }
    if (mutator->cache.is_bypassed) {
        assert(link_cache_length(&mutator->cache) == 0);
        return link_apply(mutator->graph, change);
    }
    if (!link_cache_has_room(&mutator->cache)) {
        mutator_flush_links(mutator);
        store_buffer_offer(&mutator->stores);
    }
    link_cache_append(&mutator->cache, change.parent, change.prev, change.now);
    return GC_OK;
}

/* A young parent with more links than this turns old, so that no minor has to scan it. Promoting it counts
 * all its links in one call, as packing a stack does with its entries, so the same number fits in a pause. */
static size_t young_links_max(const mutator_state *mutator) {
    return mutator->stacks.capacity_max;
}

gc_error mutator_link(mutator_state *mutator, node *parent, node *prev, node *now) {
    const link_change change = {parent, prev, now};
    if (node_is_old(parent)) {
        return link_from_old(mutator, change);
    }
    graph_state *const graph = mutator->graph;
    const gc_error outcome = link_apply(graph, change);
    const link_set *const set = links_set(&graph->space, parent);
    if (set && set->members > young_links_max(mutator)) {
        promote_now(mutator, parent);
    } else if (now && (node_has(parent, NODE_SPILLED) || node_is_old(now))) {
        /* The minor will miss the processor's cache once to read a spill, and once to count an old child. */
        const work_units misses = (work_units)node_has(parent, NODE_SPILLED) + node_is_old(now);
        promote_or_charge_minor(mutator, parent, misses * COST_COLD);
    }
    return outcome;
}

void mutator_commit_links(mutator_state *mutator, node *parent, size_t added) {
    link_state *const links = &mutator->graph->links;
    const work_units each = links_are_in_long_array(links->space, parent) ? COST_ARRAY_LINK : 2 * COST_COLD;
    links_commit(links, parent, added);
    promote_or_charge_minor(mutator, parent, added * each);
}

/* Copies the links in one pass if they are in an array and `copy` is young. Otherwise it returns 0. */
static size_t copy_array(mutator_state *mutator, node *copy, const node *original) {
    link_state *const links = &mutator->graph->links;
    if (node_is_old(copy) || !node_has(original, NODE_SPILLED) || links_set(links->space, original)) {
        return 0;
    }
    const spill_array *const from = links_array(links->space, original);
    const size_t count = links_count(links->space, original);
    spill_array *const to = links_reserve(links, copy, count);
    if (!to) {
        return 0;
    }
    cell_id *next = to->ids + to->length;
    for (size_t slot = 0; slot < SPILL_LINK; slot++) {
        if (original->links[slot].bits) {
            *next++ = original->links[slot];
        }
    }
    memcpy(next, from->ids, from->length * sizeof *next);
    mutator_commit_links(mutator, copy, count);
    return count;
}

size_t mutator_copy_links(mutator_state *mutator, node *copy, const node *original) {
    const space_state *const space = &mutator->graph->space;
    mutator_flush_links(mutator);
    size_t links = copy_array(mutator, copy, original);
    if (links > 0) {
        return links;
    }
    link_batch batch;
    for (link_cursor cursor = {0}; links_next(space, original, &cursor, &batch);) {
        for (size_t i = 0; i < batch.count * batch.times; i++) {
            mutator_link(mutator, copy, NULL, node_at(space, batch.ids[i % batch.count]));
        }
        links += batch.count * batch.times;
    }
    return links;
}
