#include "collect/link.h"

#include "collect/freeze.h"
#include "collect/promote.h"
#include "graph/link_cache.h"

/* A young parent past this turns old, so that no minor scans it. That counts all its links in one call, as
 * packing a stack counts its entries, so the same number fits in a pause. */
static size_t young_links_max(const graph *world) {
    return world->stack_capacity_max;
}

gc_error object_link(collector *gc, node *parent, node *prev, node *now) {
    graph *const world = &gc->world;
    if (node_is_old(parent)) {
        thaw(gc, parent);
        if (option_of(gc, GC_OPT_VERIFY)) {
            return link_apply(world, parent, prev, now);
        }
        if (!link_cache_has_room(world)) {
            link_cache_flush(world);
        }
        link_cache_append(world, parent, prev, now);
        return GC_OK;
    }
    const gc_error outcome = link_apply(world, parent, prev, now);
    const link_set *const set = links_set(world, parent);
    if (set && set->members > young_links_max(world)) {
        promote_early(gc, parent);
    } else if (now && (node_has(parent, NODE_SPILLED) || node_is_old(now))) {
        /* A minor reads the spill, and counts an old child wherever that lies. */
        const work_units reads = (work_units)node_has(parent, NODE_SPILLED) + node_is_old(now);
        promote_or_charge_minor(gc, parent, reads * COST_COLD);
    }
    return outcome;
}

size_t object_copy_links(collector *gc, node *copy, const node *original) {
    graph *const world = &gc->world;
    link_cache_flush(world);
    link_batch batch;
    size_t links = 0;
    for (link_cursor cursor = {0}; links_next(world, original, &cursor, &batch);) {
        for (size_t i = 0; i < batch.count * batch.times; i++) {
            object_link(gc, copy, NULL, node_at(world, batch.ids[i % batch.count]));
        }
        links += batch.count * batch.times;
    }
    return links;
}
