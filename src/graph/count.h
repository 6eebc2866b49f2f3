/* Counting holds, which keeps the remembered set, early freeing's candidates and the snapshot barrier.
 *
 * It also counts the cycle suspects: the times since the last snapshot that a node lost a hold and was not
 * then freed. Only a suspect can have left garbage that counting does not find. So while there is none, and
 * no candidate is waiting, a major would reclaim nothing. */
#ifndef GENGC_GRAPH_COUNT_H
#define GENGC_GRAPH_COUNT_H

#include "graph/graph.h"

/* Keeps a node for good. It needs no memory, so it is the answer when a hold cannot be recorded. */
void node_pin(graph *world, node *subject);

void guard_set(graph *world, guard_kind kind, node *subject);

void count_up_by(graph *world, node *child, uint64_t times);
/* Lowers the count by all but the last of `times` holds, which is for one of the calls below. */
void count_lower_repeats(node *child, uint64_t times);
void candidate_add(graph *world, node *subject);
void candidate_add_to(graph *world, id_stack *candidates, node *subject);
/* Takes the next candidate off one of the stacks of them; NULL if the entry is stale. */
node *candidate_take(graph *world, id_stack *candidates);
void gray_overflow(graph *world, const node *subject);

/* Makes a white node gray without reading it. The marker ignores an id that is young or stale. */
ALWAYS_INLINE void shade(graph *world, const node *subject) {
    if (!is_marked(subject)) {
        set_mark(subject);
        if (UNLIKELY(!id_stack_push(&world->memory, &world->gray, id_of(subject)))) {
            gray_overflow(world, subject);
        }
    }
}

/* The snapshot barrier: what was reachable when marking began gets marked, whatever lets go of it. A young
 * node came later. To shade it too would let a program make work for the marker faster than it is done. */
ALWAYS_INLINE void barrier(graph *world, const node *released) {
    if (UNLIKELY(world->marking) && node_is_old(released)) {
        shade(world, released);
    }
}

/* `listed` is the length of the remembered set, which a loop may keep in a register. */
ALWAYS_INLINE void count_up_listing(node *child, node **remembered, size_t *listed) {
    uint32_t state = child->state;
    if (UNLIKELY(state >= NODE_COUNT_STUCK)) {
        return;
    }
    if (!(state & (NODE_OLD | NODE_LISTED))) {
        state |= NODE_LISTED;
        remembered[(*listed)++] = child;
    }
    child->state = state + NODE_COUNT_ONE;
}

ALWAYS_INLINE void count_up(graph *world, node *child) {
    count_up_listing(child, world->remembered.nodes, &world->remembered.count);
}

/* Lowers the count, and tells whether that leaves an old node without any. */
ALWAYS_INLINE bool count_lower(node *child) {
    const uint32_t state = child->state - NODE_COUNT_ONE;
    if (UNLIKELY(child->state >= NODE_COUNT_STUCK)) {
        return false;
    }
    child->state = state;
    return state < NODE_COUNT_ONE && (state & NODE_OLD);
}

/* For a hold that kept nothing alive: a temporary one, or one that was garbage at the snapshot. */
ALWAYS_INLINE void count_forget(graph *world, node *child) {
    if (count_lower(child)) {
        candidate_add(world, child);
    }
}

/* For a hold whose end needs no barrier, or has had it. */
ALWAYS_INLINE void count_drop(graph *world, node *child) {
    if (count_lower(child)) {
        candidate_add(world, child);
    } else if (child->state >= NODE_COUNT_ONE) {
        world->cycle_suspects++;
    }
}

ALWAYS_INLINE void count_down(graph *world, node *child) {
    barrier(world, child);
    count_drop(world, child);
}

#endif
