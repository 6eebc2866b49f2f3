#include "mutator/link.h"

#include "graph/permanent.h"
#include "mutator/charge.h"

static gc_error link_from_old(mutator_state *mutator, link_change change) {
    node_thaw(mutator->graph, change.parent);
    links_prepare_for_changes(&mutator->graph->links, change.parent);
    if (mutator->cache.is_bypassed) {
        assert(link_cache_length(&mutator->cache) == 0);
        return link_apply(mutator->graph, change);
    }
    if (!link_cache_has_room(&mutator->cache)) {
        mutator_flush_links(mutator);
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
        promote_early(graph, parent);
    } else if (now && (node_has(parent, NODE_SPILLED) || node_is_old(now))) {
        /* The minor will miss the processor's cache once to read a spill, and once to count an old child. */
        const work_units misses = (work_units)node_has(parent, NODE_SPILLED) + node_is_old(now);
        promote_or_charge_minor(mutator, parent, misses * COST_COLD);
    }
    return outcome;
}

size_t mutator_copy_links(mutator_state *mutator, node *copy, const node *original) {
    const space_state *const space = &mutator->graph->space;
    mutator_flush_links(mutator);
    link_batch batch;
    size_t links = 0;
    for (link_cursor cursor = {0}; links_next(space, original, &cursor, &batch);) {
        for (size_t i = 0; i < batch.count * batch.times; i++) {
            mutator_link(mutator, copy, NULL, node_at(space, batch.ids[i % batch.count]));
        }
        links += batch.count * batch.times;
    }
    return links;
}
