#include "mutator/nursery.h"

#include "graph/graph.h"

#include <string.h>

enum {
    SUPPLY_FIRST_CAPACITY = 32,
    /* A refill is large enough to be rare, and small enough that a size which is seldom used keeps little. */
    REFILL_BYTES = 8192,
    /* There may be hundreds of threads, so their supplies start smaller, and double as they are used up. */
    THREAD_REFILL_BYTES_MIN = 1024,
    /* In a crowd of threads, a smaller supply is not worth a block of its own. */
    CLAIMING_BYTES = 16384,
    /* Medium payloads are not listed in their supply, so they never fill its array. It grows to this all the
     * same, to have room for those that one minor frees. */
    RECYCLED_CELLS_MAX = 1024,
    /* A supply that is full gives back up to this many at once. */
    OVERFLOW_CELLS_MAX = 128,
    /* Moving this many entries of a supply takes less time than promoting one node. */
    MOVES_PER_SURVIVOR_MAX = 16
};

void nursery_init(nursery_state *nursery, gengc_mutator *exposed, graph_state *graph,
                  node_vector *survivors) {
    nursery->exposed = exposed;
    nursery->survivors = survivors;
    nursery->graph = graph;
    memcpy(nursery->exposed->cell_size, class_size, sizeof class_size);
    for (size_t granules = 0; granules < sizeof nursery->exposed->class_by_granules; granules++) {
        nursery->exposed->class_by_granules[granules] = (uint8_t)class_of_payload(granules * GRANULE_SIZE);
    }
}

cell_tally nursery_new_cells(const nursery_state *nursery) {
    cell_tally cells = {0};
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        const size_t new_nodes = supply_new_nodes(&nursery->exposed->supplies[class_index]);
        cells.objects += new_nodes;
        cells.bytes += new_nodes * class_size[class_index];
    }
    return cells;
}

size_t nursery_free_bytes(const nursery_state *nursery) {
    size_t bytes = 0;
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        bytes += supply_free_cells(&nursery->exposed->supplies[class_index]) * class_size[class_index];
    }
    return bytes;
}

heap_size nursery_heap_size(const nursery_state *nursery) {
    const usage_state *const usage = &nursery->graph->usage;
    const cell_tally cells = nursery_new_cells(nursery);
    const size_t objects = usage->objects + cells.objects;
    const size_t cell_bytes = usage->cell_bytes + cells.bytes;
    return (heap_size){.objects = objects,
                       .usable_bytes = cell_bytes - objects * sizeof(node) + usage->usable_correction,
                       .bytes =
                           cell_bytes + usage->remote_bytes + nursery->graph->space.pages.external_bytes};
}

size_t nursery_young_objects(const nursery_state *nursery) {
    return nursery_heap_size(nursery).objects - nursery->graph->usage.old_objects;
}

/* The lists still have the nodes that were promoted early, and so `action` gets those too. */
void nursery_each_young(const nursery_state *nursery, void (*action)(void *context, node *young),
                        void *context) {
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        const cell_supply *const supply = &nursery->exposed->supplies[class_index];
        for (node *const *young = supply->begin; young < supply->next; young++) {
            action(context, *young);
        }
    }
    for (size_t i = 0; i < nursery->aged.count; i++) {
        action(context, nursery->aged.nodes[i]);
    }
}

static bool resize_supply(nursery_state *nursery, cell_supply *supply, size_t capacity) {
    graph_state *const graph = nursery->graph;
    const size_t new_nodes = supply_new_nodes(supply);
    node_vector cells = {supply->begin, (size_t)(supply->limit - supply->begin),
                         (size_t)(supply->end - supply->begin)};
    const size_t total = nursery->supply_capacity - cells.capacity + capacity;
    if (!node_vector_reserve(&graph->space, nursery->survivors, total + nursery->aged.count) ||
        !node_vector_resize(&graph->space, &cells, capacity)) {
        return false;
    }
    nursery->supply_capacity = total;
    *supply = (cell_supply){0};
    if (capacity) {
        *supply = (cell_supply){.begin = cells.nodes,
                                .next = cells.nodes + new_nodes,
                                .limit = cells.nodes + cells.count,
                                .end = cells.nodes + capacity};
    }
    return true;
}

/* Whether a supply of so many cells gets a block of its own. A large cell shares few of its lines with its
 * neighbours, and is not worth a block for each thread. */
static bool deserves_claim(const nursery_state *nursery, size_class class_index, size_t cells) {
    const size_t cell_size = class_size[class_index];
    return epochs_are_on(&nursery->graph->epochs) && !nursery->is_thrifty &&
           cell_size <= SMALL_PAYLOAD_MAX + sizeof(node) &&
           (nursery->claims_early || cells * cell_size >= CLAIMING_BYTES);
}

/* Takes cells from one block, and returns how many. That is 0 only without memory. */
static size_t add_some_cells(nursery_state *nursery, size_class class_index, size_t wanted) {
    cell_supply *const supply = &nursery->exposed->supplies[class_index];
    const size_t capacity = (size_t)(supply->end - supply->begin);
    if (supply->limit == supply->end &&
        !resize_supply(nursery, supply, max_size(capacity * 2, SUPPLY_FIRST_CAPACITY))) {
        return 0;
    }
    space_state *const space = &nursery->graph->space;
    void **const cells = (void **)supply->limit;
    wanted = min_size(wanted, (size_t)(supply->end - supply->limit));
    if (nursery->is_thrifty) {
        pool_end_claim(space, &nursery->claims[class_index]);
    }
    const size_t added =
        nursery->claims[class_index] ||
                deserves_claim(nursery, class_index, (size_t)(supply->limit - supply->begin) + wanted)
            ? pool_take_claimed(space, class_index, &nursery->claims[class_index], cells, wanted)
            : pool_take_nodes(space, class_index, cells, wanted);
    supply->limit += added;
    return added;
}

void nursery_add_cells(nursery_state *nursery, size_class class_index, size_t count) {
    for (size_t added = 1; count > 0 && added > 0; count -= added) {
        added = add_some_cells(nursery, class_index, count);
    }
}

/* Returns the supply once it has a free cell, or NULL without memory. A thread of a shared heap needs the
 * lock for each refill, so it does not stop at the few cells that one block may have. */
static cell_supply *refill(nursery_state *nursery, size_class class_index) {
    cell_supply *const supply = &nursery->exposed->supplies[class_index];
    if (supply->next < supply->limit) {
        return supply;
    }
    const size_t cell_size = class_size[class_index];
    const size_t wanted = max_size(REFILL_BYTES / cell_size, 2);
    if (epochs_are_on(&nursery->graph->epochs)) {
        const size_t used = nursery->refilled[class_index];
        nursery->refilled[class_index] =
            (uint16_t)min_size(max_size(2 * used, THREAD_REFILL_BYTES_MIN / cell_size + 1), wanted);
        nursery_add_cells(nursery, class_index, nursery->refilled[class_index]);
    } else {
        add_some_cells(nursery, class_index, wanted);
    }
    return supply->next < supply->limit ? supply : NULL;
}

node *nursery_new_young(nursery_state *nursery, size_class class_index, uint32_t state) {
    cell_supply *const supply = refill(nursery, class_index);
    if (!supply) {
        return NULL;
    }
    node *const fresh = *supply->next;
    supply_take(supply, supply->next, fresh, state);
    return fresh;
}

static void make_room_for_recycled(nursery_state *nursery, size_class class_index) {
    cell_supply *const supply = &nursery->exposed->supplies[class_index];
    const size_t capacity = (size_t)(supply->end - supply->begin);
    if (capacity > 0 && capacity < RECYCLED_CELLS_MAX && capacity * class_size[class_index] < MIB) {
        resize_supply(nursery, supply, capacity * 2);
    }
}

void nursery_take_surplus(nursery_state *nursery, node *freed) {
    const size_class class_index = node_class(&nursery->graph->space, freed);
    if (!supply_has_room(&nursery->exposed->supplies[class_index])) {
        make_room_for_recycled(nursery, class_index);
    }
    nursery_recycle(nursery, class_index, freed);
}

node *nursery_refill_and_take(nursery_state *nursery, size_class class_index) {
    cell_supply *const supply = &nursery->exposed->supplies[class_index];
    make_room_for_recycled(nursery, class_index);
    return refill(nursery, class_index) ? *--supply->limit : NULL;
}

static void give_last_cells(nursery_state *nursery, cell_supply *supply, size_t count) {
    if (count > 0) {
        supply->limit -= count;
        pool_give_all(&nursery->graph->space, (void *const *)supply->limit, count);
    }
}

/* If the supply is full, more cells are likely to be freed, so this makes room. A block takes many faster
 * than one at a time. */
NEVER_INLINE void nursery_recycle_any(nursery_state *nursery, cell_supply *supply, node *freed) {
    if (!supply_has_room(supply)) {
        pool_give(&nursery->graph->space, freed);
        give_last_cells(nursery, supply, min_size(supply_free_cells(supply) / 8, OVERFLOW_CELLS_MAX));
    } else if (cell_is_in_sparse_block(freed)) {
        pool_give(&nursery->graph->space, freed);
    } else {
        supply_add(supply, freed);
    }
}

node *nursery_new_old(nursery_state *nursery, size_class class_index) {
    node *const fresh = nursery_take_cell(nursery, class_index);
    if (!fresh) {
        return NULL;
    }
    *fresh = (node){.state = NODE_PLAIN};
    usage_add_cells(&nursery->graph->usage, cells_of_class(1, class_index));
    promote_new(nursery->graph, fresh);
    return fresh;
}

bool nursery_reserve_aging(nursery_state *nursery) {
    graph_state *const graph = nursery->graph;
    const size_t most = max_size(nursery_young_objects(nursery), nursery->aged.count);
    return node_vector_reserve(&graph->space, &nursery->aged, most) &&
           node_vector_reserve(&graph->space, &graph->remembered, nursery->supply_capacity + most);
}

/* The dead cells stay at the front, to be used first while they are in the processor's cache. Behind them is
 * a gap where the survivors were listed. If those were many, all free cells move up and keep their order, so
 * that objects which are made together still lie together. Otherwise the last ones fill the gap. */
void nursery_restart_supply(nursery_state *nursery, size_class class_index, size_t dead) {
    cell_supply *const supply = &nursery->exposed->supplies[class_index];
    assert(dead <= supply_new_nodes(supply));
    const size_t gap = supply_new_nodes(supply) - dead;
    const size_t free_cells = supply_free_cells(supply);
    const size_t moved = free_cells <= gap * MOVES_PER_SURVIVOR_MAX ? free_cells : gap;
    memmove((void *)(supply->begin + dead), (const void *)(supply->limit - moved), moved * sizeof(node *));
    supply->limit -= gap;
    supply->next = supply->begin;
}

void nursery_end_minor(nursery_state *nursery, bool some_stay_young) {
    graph_state *const graph = nursery->graph;
    cell_tally young = {0};
    node_vector_set_count(&nursery->aged, 0);
    if (some_stay_young) {
        for (size_t i = 0; i < graph->remembered.count; i++) {
            node *const survivor = graph->remembered.nodes[i];
            if (!node_is_old(survivor)) {
                node_vector_push(&nursery->aged, survivor);
                young.objects++;
                young.bytes += node_cell_size(&graph->space, survivor);
            }
        }
        remembered_keep_only_roots(&graph->remembered);
    } else {
        node_vector_set_count(&graph->remembered, 0);
    }
    usage_recount_old(&graph->usage, young);
}

work_units nursery_trim(nursery_state *nursery, size_class class_index, size_t kept, work_units budget) {
    graph_state *const graph = nursery->graph;
    cell_supply *const supply = &nursery->exposed->supplies[class_index];
    const size_t surplus = min_size(excess(supply_free_cells(supply), kept), budget);
    give_last_cells(nursery, supply, surplus);
    if (kept == 0) {
        pool_end_claim(&graph->space, &nursery->claims[class_index]);
        nursery->refilled[class_index] = 0;
    }
    const size_t cells = (size_t)(supply->limit - supply->begin);
    if (is_oversized((size_t)(supply->end - supply->begin), cells) &&
        resize_supply(nursery, supply, cells * 2)) {
        node_vector_shrink(&graph->space, nursery->survivors, nursery->supply_capacity + nursery->aged.count);
        node_vector_shrink(&graph->space, &nursery->aged, nursery->aged.count);
    }
    return surplus * COST_WARM;
}

work_units nursery_trim_sparse(nursery_state *nursery, size_class class_index) {
    const cell_supply *const supply = &nursery->exposed->supplies[class_index];
    const bool is_sparse =
        supply_free_cells(supply) > 0 &&
        pool_bytes_pinned_by(&nursery->graph->space, *supply->next) > 2 * (size_t)class_size[class_index];
    return is_sparse ? nursery_trim(nursery, class_index, 0, WORK_UNBOUNDED) : 0;
}

void nursery_free_unused_arrays(nursery_state *nursery) {
    graph_state *const graph = nursery->graph;
    for (cell_supply *supply = nursery->exposed->supplies; supply < nursery->exposed->supplies + CLASS_COUNT;
         supply++) {
        if (supply->begin && supply->limit == supply->begin) {
            resize_supply(nursery, supply, 0);
        }
    }
    if (nursery->aged.count == 0) {
        node_vector_resize(&graph->space, &nursery->aged, 0);
    }
    if (nursery->supply_capacity + nursery->aged.count == 0) {
        node_vector_resize(&graph->space, nursery->survivors, 0);
    }
}

work_units nursery_empty(nursery_state *nursery, size_class *emptied, work_units budget) {
    work_units done = 0;
    run_stock_empty(&nursery->stock, &nursery->graph->space);
    while (done < budget && *emptied + 1 < CLASS_COUNT) {
        done += nursery_trim(nursery, *emptied + 1, 0, budget - done);
        *emptied += done < budget;
    }
    return done;
}
