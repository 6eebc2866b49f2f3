/* A number for each node, in scratch memory outside the heap. Every number starts at 0. */
#ifndef GENGC_INSPECT_WALK_H
#define GENGC_INSPECT_WALK_H

#include "collect/heap.h"
#include "graph/graph.h"
#include "inspect/text.h"

typedef struct {
    const space_state *space;
    uint32_t **by_block;
    size_t blocks;
} node_map;

/* False without memory; node_map_free is due either way. No block of nodes may be added while it is in
 * use. */
bool node_map_init(node_map *map, const space_state *space);
void node_map_free(node_map *map);

static inline uint32_t *node_map_at(const node_map *map, const node *subject) {
    const uint32_t rank = rank_of(space_map(map->space), id_of(subject));
    return &map->by_block[rank >> ID_BLOCK_SHIFT]
                         [cell_index(id_of(subject), node_class(map->space, subject))];
}

/* What nodes are called: one record for each distinct text, in scratch memory outside the heap.
 *
 * Naming a site takes the dynamic loader's lock, whose holder may be waiting for that of a shared heap. So
 * under that lock a site is only written as a placeholder, which write_with_sites fills in afterwards. */

typedef struct {
    size_t objects;
    size_t bytes;
    size_t external;
} tally;

typedef struct {
    const char *text;
    size_t index; /* in `all` */
    tally counted;
    bool is_placeholder;
} node_name;

/* All zeros is an empty table. */
typedef struct {
    void *by_text; /* trees of <search.h> */
    void *by_site;
    node_name **all;
    size_t count;
    size_t capacity;
    node_name spare; /* stands in for any name that there was no memory for */
    bool out_of_memory;
    bool leaves_placeholders;
} name_table;

node_name *name_of_text(name_table *names, const char *text);
/* The place of the call that returns to `address`. */
node_name *name_of_site(name_table *names, uintptr_t address);
/* The node's label, or else its kind of weak container, or else its allocation site. */
node_name *name_of_node(name_table *names, const node *subject);
/* As text_write and text_shorten, but a placeholder stays one. */
void name_write(FILE *out, const node_name *name, text_style style);
short_text name_shorten(const node_name *name, text_style style);
/* Copies text that those two have had a part in. No lock is held. */
void write_with_sites(FILE *out, const char *text, text_style style);
/* Reports GC_ERR_VERIFY, with such text as the cause. */
void report_with_sites(const reporter *errors, const char *call, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void names_free(name_table *names);

/* Everything that leads to a node: the holds that are roots, and the edges from other nodes. */

/* The roots come first. An earlier kind makes a better answer to why an object is alive. */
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

/* What snapshots call each kind of root. */
extern const char *const root_names[EDGE_ARMED];

typedef struct {
    edge_kind kind;
    const node *target;
    union {
        const gc_handle *handle;
        const node *partner;
        struct {
            const gc_stack *stack;
            size_t depth;
        };
    };
} edge;

typedef struct {
    void (*visit)(void *context, const edge *found);
    void *context;
} edge_visitor;

/* The roots of a heap at one moment. Other threads may release handles meanwhile, and it stays the same. */
typedef struct {
    const gc_heap *heap;
    uintptr_t *released_handles; /* sorted */
    size_t released_count;
} root_set;

/* False without memory; root_set_free is due either way. */
bool root_set_init(root_set *roots, const gc_heap *heap);
void root_set_free(root_set *roots);

/* `kind` is at most EDGE_ARMED. Both may give a target more than once. */
void roots_each(const root_set *roots, edge_kind kind, edge_visitor to);
void edges_each(const gc_heap *heap, const node *source, edge_visitor to);

/* A breadth-first walk of what is reachable, at eight bytes of scratch memory a node. It starts from the
 * roots and reads no marks, so it is right in every phase of a major. The heap must not change while it is
 * open. */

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

/* Finds the words of a payload that point to objects or into them, with or without a tag. It is only for
 * reports: no collection reads a payload. */

typedef struct {
    const payload_state *payloads;
    extent bytes;
    size_t next;
    /* Of the pointer that was found last. */
    size_t offset;
    node *target;
} pointer_scan;

/* A weak container has no pointers. */
pointer_scan pointer_scan_of(const graph_state *graph, const node *source);
/* False at the end. */
bool pointer_scan_next(pointer_scan *scan);

#endif
