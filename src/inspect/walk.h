/* A breadth-first walk of what is reachable, at eight bytes of scratch memory a node. It starts from the
 * roots and reads no marks, so it is right in every phase of a major. The heap must not change while it is
 * open. */
#ifndef GENGC_INSPECT_WALK_H
#define GENGC_INSPECT_WALK_H

#include "inspect/edges.h"
#include "inspect/names.h"
#include "inspect/node_map.h"

/* `reached_by` has this for a node that is not reached, and to which the present search has been the first to
 * report a missed link. No id or kind of root has that value. */
enum { JUST_REPORTED = BLOCK_GRANULES - 1 };

typedef struct {
    const gc_heap *heap;
    const graph_state *graph;
    root_set roots;
    name_table names;
    /* 0 for a node that is not reached. Otherwise the id of the node before it, or 1 + its kind of root. */
    node_map reached_by;
    cell_id *order;
    size_t count;
    size_t live;     /* so many of `order` are reachable; the rest are kept only for finalizers */
    uint32_t origin; /* what `reached_by` gets for the edges that are being followed */
} heap_walk;

/* Flushes the link cache and finds what lives. False without memory; walk_close is due either way. */
bool walk_open(heap_walk *walk, gc_heap *heap);
/* Goes on to what a collection would keep for the sake of armed finalizers. */
void walk_add_finalizable(heap_walk *walk);
void walk_close(heap_walk *walk);

/* The node before a reached one, or NULL if a root holds it: one of the kind that walk_root_of gives. */
const node *walk_parent_of(const heap_walk *walk, const node *subject);
edge_kind walk_root_of(const heap_walk *walk, const node *subject);

static inline bool walk_reached(const heap_walk *walk, const node *subject) {
    return *node_map_at(&walk->reached_by, subject) != 0;
}

static inline bool walk_found_alive(const heap_walk *walk, const node *subject) {
    return walk_reached(walk, subject) && *node_map_at(&walk->reached_by, subject) != JUST_REPORTED;
}

static inline bool edge_is_ephemeron(const edge *found) {
    return found->kind == EDGE_KEY_TO_VALUE || found->kind == EDGE_TABLE_TO_VALUE;
}

/* Whether an edge of a reached node keeps its target. */
static inline bool walk_follows(const heap_walk *walk, const edge *found) {
    return found->kind != EDGE_WEAK && (!edge_is_ephemeron(found) || walk_reached(walk, found->partner));
}

/* Whether an edge of a reached node would outlast a collection. */
static inline bool walk_shows(const heap_walk *walk, const edge *found) {
    return found->kind == EDGE_WEAK ? walk_reached(walk, found->target) : walk_follows(walk, found);
}

static inline const node *walk_node(const heap_walk *walk, size_t index) {
    return node_at(&walk->graph->space, walk->order[index]);
}

static inline node_name *walk_name(heap_walk *walk, const node *subject) {
    return name_of_node(&walk->names, subject);
}

#endif
