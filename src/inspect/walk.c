#include "inspect/walk.h"

#include "schedule/scheduler.h"

#include <stdlib.h>

static void reach(void *context, const edge *found) {
    heap_walk *const walk = context;
    if (walk_follows(walk, found) && !walk_reached(walk, found->target)) {
        *node_map_at(&walk->reached_by, found->target) = walk->origin;
        walk->order[walk->count++] = id_of(found->target);
    }
}

static void reach_from_roots(heap_walk *walk, edge_kind first, edge_kind last) {
    const edge_visitor to = {reach, walk};
    size_t next = walk->count;
    for (edge_kind kind = first; kind <= last; kind++) {
        walk->origin = 1 + kind;
        roots_each(&walk->roots, kind, to);
    }
    for (; next < walk->count; next++) {
        walk->origin = walk->order[next].bits;
        edges_each(walk->heap, walk_node(walk, next), to);
    }
}

bool walk_open(heap_walk *walk, gc_heap *heap) {
    scheduler_count_every_hold(heap);
    *walk = (heap_walk){.heap = heap, .graph = &heap->graph, .names.leaves_placeholders = is_shared(heap)};
    walk->order = malloc((heap_size_of(heap).objects + 1) * sizeof *walk->order);
    if (!walk->order || !root_set_init(&walk->roots, heap) ||
        !node_map_init(&walk->reached_by, &heap->graph.space)) {
        return false;
    }
    /* A chain from the program's own roots explains more than any that starts at the collector's. */
    reach_from_roots(walk, EDGE_ROOT, EDGE_SCOPE);
    reach_from_roots(walk, EDGE_CALL, EDGE_PERMANENT);
    walk->live = walk->count;
    return true;
}

void walk_add_finalizable(heap_walk *walk) {
    reach_from_roots(walk, EDGE_ARMED, EDGE_ARMED);
}

void walk_close(heap_walk *walk) {
    free(walk->order);
    root_set_free(&walk->roots);
    node_map_free(&walk->reached_by);
    names_free(&walk->names);
}

const node *walk_parent_of(const heap_walk *walk, const node *subject) {
    const cell_id origin = {*node_map_at(&walk->reached_by, subject)};
    return origin.bits < BLOCK_GRANULES ? NULL : node_at(&walk->graph->space, origin);
}

edge_kind walk_root_of(const heap_walk *walk, const node *subject) {
    return (edge_kind)(*node_map_at(&walk->reached_by, subject) - 1);
}
