/* A breadth-first walk of what is reachable, at eight bytes of scratch memory a node, for the reports and for
 * the search for missed links. It starts from the roots and reads no marks, so it is right in every phase of
 * a major. The heap must not change while it is open. */
#ifndef GENGC_INSPECT_WALK_H
#define GENGC_INSPECT_WALK_H

#include "collect/heap.h"
#include "inspect/names.h"

/* A number for each node, in scratch memory outside the heap. Every number starts at 0. */
typedef struct {
    const space_state *space;
    uint32_t **by_block;
} node_map;

/* An edge is anything that leads to a node, from a root or from another node. The roots come first. An
 * earlier kind makes a better answer to why an object is alive. */
typedef enum {
    EDGE_ROOT,
    EDGE_HANDLE,
    EDGE_SCOPE,
    EDGE_CALL,    /* an argument of the call under way, or the object being finalized */
    EDGE_WAITING, /* for its finalizer to run */
    EDGE_PERMANENT,
    EDGE_ARMED, /* no root, but a collection keeps the node for its finalizer */
    EDGE_LINK,
    EDGE_KEY_TO_VALUE, /* an ephemeron holds its value only while `partner` lives too */
    EDGE_TABLE_TO_VALUE,
    EDGE_WEAK
} edge_kind;

typedef struct {
    edge_kind kind;
    const node *target;
    union {
        const gc_handle *handle;
        const node *partner;
        const char *field; /* of EDGE_LINK: the name of a declared field, or NULL */
        struct {
            const gc_stack *stack;
            size_t depth;
        };
    };
} edge;

typedef struct {
    void (*take)(void *context, const edge *found);
    void *context;
} edge_visitor;

/* `reached_by` has this for a node that is not reached, and to which the present search has been the first to
 * report a missed link. No id or kind of root has that value. */
enum { JUST_REPORTED = BLOCK_GRANULES - 1 };

typedef struct {
    const gc_heap *heap;
    const graph_state *graph;
    uintptr_t *released_handles; /* sorted; as they were when the walk was opened */
    size_t released_count;
    name_table names;
    /* 0 for a node that is not reached. Otherwise the id of the node before it, or 1 + its kind of root. */
    node_map reached_by;
    cell_id *order;
    size_t count;
    size_t live;     /* so many of `order` are reachable; later ones are kept only for finalizers */
    uint32_t origin; /* what `reached_by` gets for the edges that are being followed */
} heap_walk;

/* A pointer scan finds the words of a payload that point to objects or into them, with or without a tag. It
 * is only for reports: a collection reads only declared fields. */
typedef struct {
    const payload_state *payloads;
    extent bytes;
    size_t next;
    /* Of the pointer that was found last. */
    size_t offset;
    node *target;
} pointer_scan;

/* False without memory; node_map_free is due either way. No block of nodes may be added while it is in
 * use. */
bool node_map_init(node_map *map, const space_state *space);
void node_map_free(node_map *map);

static inline uint32_t *node_map_at(const node_map *map, const node *subject) {
    const uint32_t rank = rank_of(space_map(map->space), id_of(subject));
    return &map->by_block[rank >> ID_BLOCK_SHIFT]
                         [cell_index(id_of(subject), node_class(map->space, subject))];
}

/* Flushes the link cache and finds what lives. False without memory; walk_close is due either way. */
bool walk_open(heap_walk *walk, gc_heap *heap);
/* Goes on to what a collection would keep for the sake of armed finalizers. */
void walk_add_finalizable(heap_walk *walk);
void walk_close(heap_walk *walk);

/* Both may give a target more than once. `kind` is at most EDGE_ARMED. */
void walk_roots(const heap_walk *walk, edge_kind kind, edge_visitor to);
void walk_edges(const heap_walk *walk, const node *source, edge_visitor to);

/* The node before a reached one, or NULL if a root holds it: one of the kind that walk_root_of gives. */
static inline const node *walk_parent_of(const heap_walk *walk, const node *subject) {
    const cell_id origin = {*node_map_at(&walk->reached_by, subject)};
    return origin.bits < BLOCK_GRANULES ? NULL : node_at(&walk->graph->space, origin);
}

static inline edge_kind walk_root_of(const heap_walk *walk, const node *subject) {
    return (edge_kind)(*node_map_at(&walk->reached_by, subject) - 1);
}

static inline bool walk_reached(const heap_walk *walk, const node *subject) {
    return *node_map_at(&walk->reached_by, subject) != 0;
}

static inline bool edge_is_ephemeron(const edge *found) {
    return found->kind == EDGE_KEY_TO_VALUE || found->kind == EDGE_TABLE_TO_VALUE;
}

/* Whether an edge of a reached node keeps its target. */
static inline bool walk_follows(const heap_walk *walk, const edge *found) {
    return found->kind != EDGE_WEAK && (!edge_is_ephemeron(found) || walk_reached(walk, found->partner));
}

static inline const node *walk_node(const heap_walk *walk, size_t index) {
    return node_at(&walk->graph->space, walk->order[index]);
}

static inline node_name *walk_name(heap_walk *walk, const node *subject) {
    return name_of_node(&walk->names, subject);
}

static inline tally walk_tally_of(const heap_walk *walk, const node *subject) {
    return (tally){1, payload_size(&walk->graph->payloads, subject),
                   note_external(&walk->graph->metadata, subject)};
}

/* A weak container has no pointers. */
pointer_scan pointer_scan_of(const graph_state *graph, const node *source);
/* False at the end. */
bool pointer_scan_next(pointer_scan *scan);

#endif
