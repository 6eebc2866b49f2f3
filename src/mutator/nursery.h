/* The nursery supplies cells for new nodes, and knows which nodes are young.
 *
 * A minor must not fail, so it needs no new memory. The room that it needs in the remembered set is reserved
 * here, when the supplies grow. */
#ifndef GENGC_MUTATOR_NURSERY_H
#define GENGC_MUTATOR_NURSERY_H

#include "graph/graph.h"
#include "memory/stock.h"

/* An array of the cells of one size class. Taking a cell only moves `next`, and the part that has been taken
 * is at the same time the list of new nodes. */
typedef gengc_supply cell_supply;

typedef struct {
    gengc_mutator *exposed; /* has the supplies, and copies of what memory/address.h says of sizes */

    /* Memory is tight or sparse. A cell that is freed in a sparse block then goes back to that block, so that
     * it can drain, and a thread of a shared heap claims no block. */
    bool is_thrifty;
    bool claims_early;              /* even for a size that it seldom uses */
    size_t supply_capacity;         /* of all the arrays together */
    node_vector aged;               /* the nodes that have survived a minor and are still young */
    block *claims[CLASS_COUNT];     /* in a shared heap */
    uint16_t refilled[CLASS_COUNT]; /* likewise: the cells of the last refill */
    node_vector *survivors;         /* the remembered set, or what a thread of a shared heap has published */
    graph_state *graph;
    run_stock_state stock; /* only a thread of a shared heap keeps any runs */
} nursery_state;

typedef struct {
    size_t objects;
    size_t usable_bytes;
    size_t bytes; /* cells, remote payloads and external bytes: what thresholds go by */
} heap_size;

/* `nursery` is all zeros. */
void nursery_init(nursery_state *nursery, gengc_mutator *exposed, graph_state *graph, node_vector *survivors);
/* Of the nodes that have been made since the last minor. */
cell_tally nursery_new_cells(const nursery_state *nursery);
size_t nursery_free_bytes(const nursery_state *nursery);

/* All objects, young and old, but for those of other nurseries. */
heap_size nursery_heap_size(const nursery_state *nursery);
size_t nursery_young_objects(const nursery_state *nursery);
void nursery_each_young(const nursery_state *nursery, void (*action)(void *context, node *young),
                        void *context);

/* A new node has no links. It is NULL without memory. */
node *nursery_new_young(nursery_state *nursery, size_class class_index, uint32_t state);
node *nursery_new_old(nursery_state *nursery, size_class class_index);

/* Adds up to `count` free cells to a supply, as far as there is memory. */
void nursery_add_cells(nursery_state *nursery, size_class class_index, size_t count);
/* What nursery_take_cell does with an empty supply. */
node *nursery_refill_and_take(nursery_state *nursery, size_class class_index);

/* What nursery_recycle does with a full one, or when it is thrifty. */
void nursery_recycle_any(nursery_state *nursery, cell_supply *supply, node *freed);

/* Takes a free cell that a thread has had no room for. Its supply grows, unless that is large already. */
void nursery_take_surplus(nursery_state *nursery, node *freed);

/* Before a minor that may age nodes: makes room for every young node to stay young. It fails without memory.
 */
bool nursery_reserve_aging(nursery_state *nursery);
/* The minor has moved the `dead` cells among the supply's new nodes to its front. */
void nursery_restart_supply(nursery_state *nursery, size_class class_index, size_t dead);
/* Takes the nodes that stay young from the remembered set. */
void nursery_end_minor(nursery_state *nursery, bool some_stay_young);

/* Gives all but `kept` free cells of a supply back to their blocks, as far as the budget goes. */
work_units nursery_trim(nursery_state *nursery, size_class class_index, size_t kept, work_units budget);
/* Empties a supply if the cell that it would give next lies in a sparse block which is not being filled. */
work_units nursery_trim_sparse(nursery_state *nursery, size_class class_index);
/* Gives every run and free cell back, since even a few would keep their blocks from being released. `emptied`
 * starts at 0, and keeps the place between calls. Returns less than the budget only when it is over. */
work_units nursery_empty(nursery_state *nursery, size_class *emptied, work_units budget);
/* For a quiet heap whose supplies are empty. */
void nursery_free_unused_arrays(nursery_state *nursery);

static inline size_t supply_new_nodes(const cell_supply *supply) {
    return (size_t)(supply->next - supply->begin);
}

static inline size_t supply_free_cells(const cell_supply *supply) {
    return (size_t)(supply->limit - supply->next);
}

ALWAYS_INLINE bool supply_has_room(const cell_supply *supply) {
    return supply->limit < supply->end;
}

ALWAYS_INLINE void supply_add(cell_supply *supply, node *freed) {
    *supply->limit++ = freed;
}

static inline void nursery_claim_early(nursery_state *nursery) {
    nursery->claims_early = true;
}

static inline void nursery_set_thrift(nursery_state *nursery, bool is_thrifty) {
    nursery->is_thrifty = is_thrifty;
}

/* class_of_payload, from the nursery's own copy of the table. */
ALWAYS_INLINE size_class nursery_class(const nursery_state *nursery, size_t size) {
    return nursery->exposed->class_by_granules[(size + GRANULE_SIZE - 1) >> GRANULE_BITS];
}

/* Makes a new node of the cell at `next`, which is the supply's own as the caller has read it. */
ALWAYS_INLINE void supply_take(cell_supply *supply, node **next, node *fresh, uint32_t state) {
    assert(next == supply->next && next < supply->limit && fresh == *next && fresh->state == 0);
    supply->next = next + 1;
    /* Written as a vector, the header takes one store. */
    const uint32_t header __attribute__((vector_size(sizeof(node)))) = {0, 0, 0, state};
    __builtin_memcpy(fresh, &header, sizeof header);
}

/* The supply has a free cell. */
ALWAYS_INLINE node *supply_take_last(cell_supply *supply) {
    return *--supply->limit;
}

/* A free cell that does not join the list of new nodes, or NULL without memory. It is the one that was
 * recycled last. */
ALWAYS_INLINE node *nursery_take_cell(nursery_state *nursery, size_class class_index) {
    cell_supply *const supply = &nursery->exposed->supplies[class_index];
    return LIKELY(supply->next < supply->limit) ? supply_take_last(supply)
                                                : nursery_refill_and_take(nursery, class_index);
}

/* Takes the free cell of a node or medium payload that has just died. It is in the processor's cache, so it
 * is best used again soon. A hot loop has a copy in which `is_thrifty` is a constant. */
ALWAYS_INLINE void nursery_recycle_as(nursery_state *nursery, size_class class_index, node *freed,
                                      bool is_thrifty) {
    assert(freed->state == 0 && is_thrifty == nursery->is_thrifty);
    cell_supply *const supply = &nursery->exposed->supplies[class_index];
    if (supply_has_room(supply) && !is_thrifty) {
        supply_add(supply, freed);
    } else {
        nursery_recycle_any(nursery, supply, freed);
    }
}

ALWAYS_INLINE void nursery_recycle(nursery_state *nursery, size_class class_index, node *freed) {
    nursery_recycle_as(nursery, class_index, freed, nursery->is_thrifty);
}

#endif
