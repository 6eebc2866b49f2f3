/* The nodes of one heap, and all that holds them.
 *
 * The count of a node is the number of its counted holds: links from old nodes and the root, scope entries
 * that are packed or below their stack's watermark, handles, waiting finalizers, guards and settled
 * ephemerons. Links from young nodes, and changes that wait in the link cache, are not counted. So:
 *
 *   a young node with a count is a root of the next minor;
 *   an old node without one is dead, once the cache is flushed and nothing uncounted holds it. */
#ifndef GENGC_GRAPH_GRAPH_H
#define GENGC_GRAPH_GRAPH_H

#include "base/report.h"
#include "base/work.h"
#include "graph/link_set.h"
#include "graph/node.h"
#include "memory/id_stack.h"

enum { LINK_CACHE_LENGTH = 256, STACK_FIRST_CAPACITY = 32 };

/* What the program may still do before the scheduler has to look again. The scheduler grants it, and calls
 * count it down: see charge.h. */
typedef struct {
    ptrdiff_t bytes;      /* of cells, for the fast path of allocation */
    ptrdiff_t young_work; /* that the next minor has room for, beyond visiting the young cells */
    ptrdiff_t undo_work;  /* that it will take to undo what the calls make */
} allowance;

/* The cells of one size class for new nodes. Taking one makes it part of the list of young nodes for free.
 *
 *   begin ...young... next ...free... limit ...room... end */
typedef struct {
    node **next;
    node **limit;
    node **begin;
    node **end;
} cell_supply;

typedef struct {
    node **nodes;
    size_t count;
    size_t capacity;
} node_vector;

typedef struct {
    node *parent;
    node *prev;
    node *now;
} link_change;

/* Counted holds of no node: a packed scope, or the links of a dead parent that are yet to be released. */
typedef struct frame {
    list_link link;
    struct frame *outer; /* the next packed scope of the stack */
    size_t depth;
    link_set held;
    table_key mark_cursor;
    table_key release_cursor;
} frame;

/* The innermost scopes lie in `entries`, each after a marker that holds the `base` of the one before. What
 * was there earlier is packed in `frames`.
 *
 *   entries:  id id [marker] id id [marker] id id
 *                            ^watermark     ^base ^top */
struct gc_stack {
    cell_id *entries;
    size_t top;
    size_t capacity;
    size_t base; /* 0 when the current scope has no marker in `entries` */
    size_t watermark;
    size_t depth;
    size_t packed_depth; /* open scopes that have no marker */
    size_t refused;      /* scopes past the limit of depth, whose gc_leave is to do nothing */
    frame *frames;
    list_link link;
    const struct graph *owner;
    cell_id first_entries[STACK_FIRST_CAPACITY];
};

/* What is allocated. Young nodes that are still in a cell supply are not in `objects` and `cell_bytes`. */
typedef struct {
    size_t objects;
    size_t cell_bytes;
    size_t remote_bytes;
    size_t usable_correction; /* usable bytes less the payload sizes of cells, modulo 2^64 */
    size_t old_objects;
    size_t old_bytes;              /* cells, remote payloads and external bytes */
    size_t old_bytes_beyond_cells; /* the last two */
} usage;

/* Holds for the length of a call: two arguments, and the object whose finalizer is running. */
typedef enum { GUARD_ARGUMENT, GUARD_OTHER_ARGUMENT, GUARD_FINALIZING, GUARD_COUNT } guard_kind;

typedef struct graph {
    allowance allowed;
    gc_stack *stack;
    link_change *cache_next;
    const link_change *cache_end; /* the start, when each change is to take the slow path */
    bool marking;                 /* the barrier is on */
    bool sweeping;
    bool collects_candidates; /* early_free */
    bool gray_overflowed;
    bool has_pinned;

    bool delays_reuse;
    reporter errors;
    size_t cycle_suspects;     /* see count.h */
    size_t stack_capacity_max; /* a stack that is this full is packed */
    uint64_t upkeep_work;      /* ever done in flushing the link cache and in counting and packing scopes */

    cell_supply supplies[CLASS_COUNT];
    size_t supply_capacity;
    node_vector remembered; /* has room for every young node, so a minor uses it as its work list too */
    node_vector aged;       /* survived a minor, and are still young */

    node *root; /* old, in a raw cell */
    node *guards[GUARD_COUNT];
    list stacks;
    list frames;         /* of open scopes */
    list dropped_frames; /* since the last snapshot */
    list stale_frames;   /* garbage at the snapshot of the major under way */
    list handles;
    struct handle_box *handle_box;
    gc_stack own_stack;
    size_t scope_entries_elsewhere; /* in frames and parked stacks */
    size_t outside_links;           /* in spills and frames, and the handles and stacks */

    usage usage;
    table remote_nodes; /* by the address of the payload */
    struct {
        const void *payload;
        node *owner;
    } recent_remote; /* the last that was a parent, which is often the next too */
    table labels;
    table label_texts;
    table externals;
    table exact_sizes; /* only while memory is poisoned */

    link_change link_cache[LINK_CACHE_LENGTH];
    id_stack gray;
    id_stack candidates; /* old nodes whose count fell to zero; entries may be stale */
    space memory;
} graph;

/* `world` is all zeros. If this fails, graph_destroy is still due. */
bool graph_init(graph *world, arena from);
void graph_destroy(graph *world);

ALWAYS_INLINE node *node_at(const graph *world, cell_id id) {
    return cell_at(&world->memory, id);
}

ALWAYS_INLINE size_class node_class(const graph *world, const node *subject) {
    return class_at(&world->memory, id_of(subject));
}

ALWAYS_INLINE size_t node_cell_size(const graph *world, const node *subject) {
    return world->memory.class_size[node_class(world, subject)];
}

static inline table_key node_key(const graph *world, const node *subject) {
    return key_of_cell(&world->memory, subject);
}

/* The node after `previous` (NULL: the first), dead but unreclaimed ones included. */
node *graph_node_after(const graph *world, const node *previous);
/* The same within one block. */
node *block_node_after(const graph *world, const block *owner, const node *previous);

#endif
