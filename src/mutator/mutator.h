/* The mutator is the program's side of a heap: all that the thread which uses the heap changes in its common
 * calls.
 *
 * The fast paths of allocation, gc_link, gc_keep, gc_enter and gc_leave write only to the mutator and its
 * roots, and to young nodes. Beyond those they read only the address map and the flags of nodes. Whatever
 * does not fit that takes a slow path. */
#ifndef GENGC_MUTATOR_MUTATOR_H
#define GENGC_MUTATOR_MUTATOR_H

#include "mutator/budget.h"
#include "mutator/link_cache.h"
#include "mutator/moves.h"
#include "mutator/nursery.h"
#include "mutator/root.h"
#include "mutator/sampler.h"
#include "mutator/stack.h"

/* What code under the lock of a shared heap has to ask of later folders. */
typedef struct {
    /* The program's code runs between these two. The second does nothing if this thread has the lock. */
    void (*unlock)(gc_heap *heap);
    void (*relock)(gc_heap *heap);
    /* Has the owner of a young node make a checkpoint, after which the node is old or gone. */
    void (*checkpoint_owner)(gc_heap *heap, const node *young);
} sharing_hooks;

typedef struct {
    nursery_state nursery;
    budget_state budget;
    /* Smaller objects may take the fast path. It is 0 in no_mutator and with labels, to fail at once. */
    size_t quick_size_limit;
    const address_map_state *map;
    node *root;
    graph_state *graph;
    gc_heap *heap;           /* which nothing in this folder looks into */
    payload_state *payloads; /* NULL wherever `map` knows no address */
    /* These two are NULL but in the own mutator of a shared heap, whose fast paths all fail. See member.h. */
    const sharing_hooks *sharing;
    struct member_state *caller;
    const metadata_state *labels; /* NULL while they are off */
    sampler_state sampler;
    move_state moves;
    root_state roots;
    field_state fields;
    guard_state guards;
    stack_state stacks;
    store_buffer_state stores;
    link_cache_state cache;
} mutator_state;

/* The mutator of a thread that has no heap. It has no cells, no budget and no room, and knows no address. So
 * every fast path fails on it, without needing a test of its own for that case. Its `graph` and `heap` are
 * NULL. */
extern HIDDEN mutator_state no_mutator;

/* `mutator` is all zeros. */
void mutator_init(mutator_state *mutator, gc_heap *heap, graph_state *graph, frame_state *frames,
                  handle_state *handles);

/* The same for the mutator of a member, which uses no fields and lists no stacks. */
void mutator_init_beside(mutator_state *mutator, const mutator_state *heaps, node_vector *published,
                         payload_state *payloads, uint16_t number);
/* With NULL it is the mutator of the heap's one user again. */
void mutator_share(mutator_state *mutator, const sharing_hooks *hooks);
void mutator_keep_labels(mutator_state *mutator, bool keeps);

static inline void mutator_set_caller(mutator_state *mutator, struct member_state *caller) {
    mutator->caller = caller;
}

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
    return LIKELY(address_check_inline(mutator->map, (uintptr_t)pointer)) &&
           LIKELY(node_has(node_before(pointer), NODE_PLAIN));
}

#endif
