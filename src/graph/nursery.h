/* The supplies of cells for new nodes, and the lists of young ones. The lists get their room here, ahead of
 * need, so that a minor never allocates. */
#ifndef GENGC_GRAPH_NURSERY_H
#define GENGC_GRAPH_NURSERY_H

#include "graph/graph.h"
#include "memory/pool.h"

/* Makes sure that the supply has a free cell. False without memory. */
bool nursery_refill(graph *world, size_class class_index);

/* Whether every young node could stay young through a minor. */
bool nursery_reserve_aging(graph *world, size_t young_objects);

/* Gives all but `kept` free cells of a supply back to their blocks, as far as the budget goes. */
work_units nursery_trim(graph *world, size_class class_index, size_t kept, work_units budget);
/* Gives every free cell back, since a few of them would keep their blocks from ever being released. `emptied`
 * starts at 0, and is its place between calls. Returns less than the budget only when it is over. */
work_units nursery_empty(graph *world, size_class *emptied, work_units budget);

static inline size_t nursery_free_cells(const graph *world, size_class class_index) {
    return (size_t)(world->supplies[class_index].limit - world->supplies[class_index].next);
}

/* Gives back the cell of an old node. It was just read, so it serves a new node best. */
ALWAYS_INLINE void nursery_recycle(graph *world, size_class class_index, node *dead) {
    cell_supply *const supply = &world->supplies[class_index];
    dead->state = 0;
    if (supply->limit < supply->end) {
        *supply->limit++ = dead;
    } else {
        pool_give(&world->memory, dead);
    }
}

#endif
