/* A hold is anything that keeps a node alive. A node's count is the number of its counted holds:
 *
 *   counted      links from old nodes and the root; scope entries that a minor has seen; frames; handles;
 *                settled roots; guards; waiting finalizers; ephemerons whose key and table are old
 *   not counted  links from young nodes; changes still in the link cache or a root; newer scope entries;
 *                other ephemerons
 *
 * Both kinds of frequent collection rest on it. A young node with a count is a root of the next minor. After
 * a minor, early freeing briefly counts the few holds that are left, and an old node without a count is then
 * dead.
 *
 * Every counted hold begins and ends in this module, which therefore also fills the remembered set, finds the
 * candidates and suspects, and applies the barrier. Only link_log.c, hold.h, collect/early_free.c and
 * weak/ephemerons.c apply the barrier themselves. */
#ifndef GENGC_GRAPH_COUNT_H
#define GENGC_GRAPH_COUNT_H

#include "graph/graph.h"

/* count_up, for a loop that keeps its own copy of the remembered set in registers. */
ALWAYS_INLINE void count_up_remembering(node_vector *remembered, node *child) {
    assert(child->state != 0);
    if (LIKELY(!node_count_is_stuck(child))) {
        child->state += NODE_COUNT_ONE;
        remember(remembered, child);
    }
}

ALWAYS_INLINE void count_up(graph_state *graph, node *child) {
    count_up_remembering(&graph->remembered, child);
}

static inline void count_up_by(graph_state *graph, node *child, uint64_t times) {
    count_up(graph, child);
    if (times > 1) {
        const uint32_t room = (NODE_COUNT_STUCK >> NODE_COUNT_SHIFT) - node_count(child);
        child->state += (uint32_t)min_size(times - 1, room) << NODE_COUNT_SHIFT;
    }
}

/* Lowers the count and nothing else. Returns true if that leaves an old node without any. */
ALWAYS_INLINE bool count_lower(node *child) {
    assert(node_is_counted(child));
    if (UNLIKELY(node_count_is_stuck(child))) {
        return false;
    }
    child->state -= NODE_COUNT_ONE;
    return !node_is_counted(child) && node_is_old(child);
}

/* Ends all but one of `times` equal holds. The caller ends the last with one of the three calls below. */
static inline void count_lower_repeats(node *child, uint64_t times) {
    if (times > 1 && !node_count_is_stuck(child)) {
        assert(node_count(child) >= times);
        child->state -= (uint32_t)(times - 1) << NODE_COUNT_SHIFT;
    }
}

/* Ends a hold with no barrier, and notes no suspect. That is right only for a hold that lasted a moment, or
 * whose holder was garbage at the snapshot of the major under way. */
ALWAYS_INLINE void count_forget(graph_state *graph, node *child) {
    if (count_lower(child)) {
        candidate_add(&graph->candidates, child);
    }
}

/* Ends a hold for which the caller has applied the barrier, or knows that none is needed. */
ALWAYS_INLINE void count_drop(graph_state *graph, node *child) {
    if (count_lower(child)) {
        candidate_add(&graph->candidates, child);
    } else if (node_is_counted(child)) {
        suspect_note_node(&graph->candidates, child);
    }
}

/* The usual way to end a hold. */
ALWAYS_INLINE void count_down(graph_state *graph, node *child) {
    barrier(&graph->marks, child);
    count_drop(graph, child);
}

/* These two change a count and have no other effect, so that the second exactly undoes the first. They are
 * for asking what would die with a node. */
static inline void count_suspend(node *child, uint64_t times) {
    if (!node_count_is_stuck(child)) {
        assert(node_count(child) >= times);
        child->state -= (uint32_t)times << NODE_COUNT_SHIFT;
    }
}

static inline void count_resume(node *child, uint64_t times) {
    if (!node_count_is_stuck(child)) {
        child->state += (uint32_t)times << NODE_COUNT_SHIFT;
    }
}

#endif
