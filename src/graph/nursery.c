#include "graph/nursery.h"

#include <string.h>

enum { SUPPLY_FIRST_CAPACITY = 32, REFILL_BYTES = 8192, REFILL_CELLS_MIN = 2 };

/* Long lists grow with the young generation, so their growth is treated as that of objects. */
static node **alloc_list(graph *world, size_t capacity, bool grows) {
    const size_t size = capacity * sizeof(node *);
    return space_alloc_scratch(&world->memory, size,
                               grows && size > CELL_SIZE_MAX ? FOR_OBJECT : FOR_BOOKKEEPING);
}

static bool resize(graph *world, node_vector *vector, size_t capacity) {
    node **const nodes = capacity ? alloc_list(world, capacity, capacity > vector->capacity) : NULL;
    if (capacity && !nodes) {
        return false;
    }
    if (nodes && vector->count) {
        memcpy((void *)nodes, (const void *)vector->nodes, vector->count * sizeof(node *));
    }
    space_free_scratch(&world->memory, (void *)vector->nodes, vector->capacity * sizeof(node *));
    vector->nodes = nodes;
    vector->capacity = capacity;
    return true;
}

static bool reserve(graph *world, node_vector *vector, size_t count) {
    return count <= vector->capacity || resize(world, vector, (size_t)2 << highest_bit(count));
}

static bool resize_supply(graph *world, cell_supply *supply, size_t capacity) {
    const size_t young = (size_t)(supply->next - supply->begin);
    node_vector cells = {supply->begin, (size_t)(supply->limit - supply->begin),
                         (size_t)(supply->end - supply->begin)};
    const size_t total = world->supply_capacity - cells.capacity + capacity;
    if (!reserve(world, &world->remembered, total + world->aged.count) || !resize(world, &cells, capacity)) {
        return false;
    }
    world->supply_capacity = total;
    *supply = (cell_supply){0};
    if (capacity) {
        *supply = (cell_supply){.begin = cells.nodes,
                                .next = cells.nodes + young,
                                .limit = cells.nodes + cells.count,
                                .end = cells.nodes + capacity};
    }
    return true;
}

bool nursery_refill(graph *world, size_class class_index) {
    cell_supply *const supply = &world->supplies[class_index];
    if (supply->next < supply->limit) {
        return true;
    }
    const size_t capacity = (size_t)(supply->end - supply->begin);
    if (supply->limit == supply->end &&
        !resize_supply(world, supply, max_size(capacity * 2, SUPPLY_FIRST_CAPACITY))) {
        return false;
    }
    const size_t wanted = max_size(REFILL_BYTES / world->memory.class_size[class_index], REFILL_CELLS_MIN);
    supply->limit += pool_take_nodes(&world->memory, class_index, (void **)supply->limit,
                                     min_size(wanted, (size_t)(supply->end - supply->limit)));
    return supply->next < supply->limit;
}

bool nursery_reserve_aging(graph *world, size_t young_objects) {
    const size_t most = max_size(young_objects, world->aged.count);
    return reserve(world, &world->aged, most) &&
           reserve(world, &world->remembered, world->supply_capacity + most);
}

static void shrink(graph *world, node_vector *vector, size_t needed) {
    if (vector->capacity / 8 > max_size(needed, CELL_SIZE_MAX)) {
        resize(world, vector, needed * 2);
    }
}

work_units nursery_trim(graph *world, size_class class_index, size_t kept, work_units budget) {
    cell_supply *const supply = &world->supplies[class_index];
    const size_t surplus = min_size(excess(nursery_free_cells(world, class_index), kept), budget);
    for (size_t i = 0; i < surplus; i++) {
        pool_give(&world->memory, *--supply->limit);
    }
    const size_t capacity = (size_t)(supply->end - supply->begin);
    const size_t cells = (size_t)(supply->limit - supply->begin);
    if (capacity / 8 > max_size(cells, CELL_SIZE_MAX) && resize_supply(world, supply, cells * 2)) {
        shrink(world, &world->remembered, world->supply_capacity + world->aged.count);
        shrink(world, &world->aged, world->aged.count);
    }
    return surplus * COST_WARM;
}

work_units nursery_empty(graph *world, size_class *emptied, work_units budget) {
    work_units done = 0;
    while (done < budget && *emptied + 1 < CLASS_COUNT) {
        done += nursery_trim(world, *emptied + 1, 0, budget - done);
        *emptied += done < budget;
    }
    return done;
}
