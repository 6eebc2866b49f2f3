/* Whoever makes work for the collector pays for it. A call that adds a link outside its node, a scope entry,
 * a handle or a side record charges here what it will cost to undo. The scheduler reads the charges, and has
 * later calls do that much work on whatever is waiting. */
#ifndef GENGC_GRAPH_CHARGE_H
#define GENGC_GRAPH_CHARGE_H

#include "graph/graph.h"

enum {
    /* Lowering the count of one of a run of neighbours, and making it a candidate. */
    COST_RELEASED_MEMBER = 2 * COST_WARM,
    /* A link set has a word of bits for each run of neighbours. At worst each member has one to itself. */
    COST_SET_MEMBER = COST_TABLE + COST_COLD + COST_RELEASED_MEMBER
};

ALWAYS_INLINE void charge(graph *world, work_units undo) {
    world->allowed.undo_work -= (ptrdiff_t)undo;
}

/* For work that the next minor will have to do, because it hangs on a young node. */
ALWAYS_INLINE void charge_next_minor(graph *world, work_units work) {
    world->allowed.young_work -= (ptrdiff_t)work;
}

/* Whether the next minor has all the work that fits in its pause. */
ALWAYS_INLINE bool next_minor_is_full(const graph *world) {
    return world->allowed.young_work < 0;
}

ALWAYS_INLINE bool allowance_is_spent(const graph *world) {
    return (world->allowed.young_work | world->allowed.undo_work) < 0;
}

#endif
