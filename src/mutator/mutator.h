/* The mutator is the program's side of a heap: all that the thread which uses the heap changes in its common
 * calls.
 *
 * The fast paths of allocation, gc_link, gc_keep, gc_enter and gc_leave write only to the mutator and its
 * roots, and to young nodes. Beyond those they read only the address map and the flags of nodes. Whatever
 * does not fit that takes a slow path. */
#ifndef GENGC_MUTATOR_MUTATOR_H
#define GENGC_MUTATOR_MUTATOR_H

#include "mutator/budget.h"
#include "mutator/fields.h"
#include "mutator/guard.h"
#include "mutator/link_cache.h"
#include "mutator/nursery.h"
#include "mutator/stack.h"

typedef struct {
    nursery_state nursery;
    budget_state budget;
    const address_map_state *map;
    node *root;
    graph_state *graph;
    gc_heap *heap; /* which nothing in this folder looks into */
    root_state roots;
    field_state fields;
    guard_state guards;
    stack_state stacks;
    link_cache_state cache;
} mutator_state;

/* The mutator of a thread that has no heap. It has no cells, no budget and no room, and knows no address. So
 * every fast path fails on it, without needing a test of its own for that case. Its `graph` and `heap` are
 * NULL. */
extern HIDDEN mutator_state no_mutator;

/* `mutator` is all zeros. */
void mutator_init(mutator_state *mutator, gc_heap *heap, frame_state *frames, handle_state *handles);

/* Hands the link cache over and has it applied. */
static inline void mutator_flush_links(mutator_state *mutator) {
    if (link_cache_length(&mutator->cache) > 0) {
        link_log_apply(mutator->graph, link_cache_hand_over(&mutator->cache));
    }
}

/* Whether it has changes to holds that the graph does not know of yet, other than new scope entries. */
static inline bool mutator_has_changes(const mutator_state *mutator) {
    return link_cache_length(&mutator->cache) > 0 || mutator->roots.changed;
}

/* The fast path of node_find: true only if node_before(pointer) is a plain node. */
ALWAYS_INLINE bool is_plain_object(const mutator_state *mutator, const void *pointer) {
    return LIKELY(is_payload_quickly(mutator->map, (uintptr_t)pointer)) &&
           LIKELY(node_has(node_before(pointer), NODE_PLAIN));
}

#endif
