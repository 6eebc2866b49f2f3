/* The graph is the objects of one heap: their memory, their nodes and links, and what is known of which ones
 * are alive. This module gathers the states of the modules that keep those, and has the two operations that
 * involve several of them: changing a count, and promotion. */
#ifndef GENGC_GRAPH_GRAPH_H
#define GENGC_GRAPH_GRAPH_H

#include "base/report.h"
#include "graph/epoch.h"
#include "graph/links.h"
#include "graph/marks.h"
#include "graph/metadata.h"
#include "graph/payload.h"

#include "memory/space.h"
#include "options/settings.h"

typedef struct {
    epoch_state epochs;
    node *root; /* the parent that GC_ROOT stands for; it is old, and lies in a raw cell */
    /* All of a node's state but NODE_SOLE. In a heap that is not shared it has that bit too, as part of an
     * age. */
    uint32_t kept_by_new_hold;

    reporter errors;
    meter_state meter;
    node_vector remembered;
    usage_state usage;
    link_state links;
    payload_state payloads;
    marks_state marks;
    candidate_state candidates;
    grave_state graves;
    quarantine_state quarantine;
    metadata_state metadata;
    space_state space;
} graph_state;

/* `graph` is all zeros. It fails without memory, and graph_destroy is due either way. */
bool graph_init(graph_state *graph);
void graph_destroy(graph_state *graph);
/* For a heap that becomes shared, and has no young node. It opens the first epoch. */
void graph_share(graph_state *graph);
/* For the end of that heap, when it has one user again. */
void graph_unshare(graph_state *graph);
/* Passes the options on to the modules of the graph and its memory. */
void graph_configure(graph_state *graph, const settings *options);

static inline work_units graph_shade_batch(graph_state *graph, const link_batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        marks_shade(&graph->marks, node_at(&graph->space, batch->ids[i]));
    }
    return batch->count * COST_SHADE;
}

static inline void graph_note_loose_field(graph_state *graph) {
    address_map_note_loose_field(&graph->space.pages.runs.chunks.map);
}

/* See fields.h. */
RACING_READER bool graph_has_loose_fields(const graph_state *graph) {
    return graph->space.pages.runs.chunks.map.has_loose_fields;
}

static inline bool graph_has_candidates(const graph_state *graph) {
    return candidates_are_ready(&graph->candidates, graph->marks.barrier_is_on) &&
           epochs_have_every_hold(&graph->epochs);
}

/* Whether a major could find garbage that early freeing cannot. */
static inline bool graph_has_suspects(const graph_state *graph) {
    return graph->candidates.suspects > 0;
}

/* A hold is anything that keeps a node alive. A node's count is the number of its counted holds:
 *
 *   counted      links and declared fields of old nodes and the root; scope entries that a minor has seen;
 *                frames; handles; flushed roots; guards; waiting finalizers; ephemerons whose key and table
 *                are old
 *   not counted  those of young nodes; changes still in the link cache or a root; newer scope entries;
 *                other ephemerons
 *
 * Both kinds of frequent collection rest on it. A young node with a count is a root of the next minor. After
 * a minor, early freeing briefly counts the few holds that are left, and an old node without a count is then
 * dead.
 *
 * Every counted hold begins and ends in this module, which therefore also fills the remembered set, finds the
 * candidates and suspects, and applies the barrier. Only graph/hold, collect/early_free.c and the weak
 * containers apply the barrier themselves. */

/* count_up, for a loop that keeps its own copy of the remembered set in registers, and has a constant for
 * kept_by_new_hold. */
ALWAYS_INLINE void count_up_remembering(node_vector *remembered, node *child, uint32_t kept) {
    assert(child->state != 0);
    if (LIKELY(!node_count_is_stuck(child))) {
        child->state = (child->state + NODE_COUNT_ONE) & kept;
        remembered_add(remembered, child);
    }
}

ALWAYS_INLINE void count_up(graph_state *graph, node *child) {
    count_up_remembering(&graph->remembered, child, graph->kept_by_new_hold);
}

static inline void count_up_by(graph_state *graph, node *child, uint64_t times) {
    count_up(graph, child);
    if (times > 1) {
        const uint32_t room = (NODE_COUNT_STUCK >> NODE_COUNT_SHIFT) - node_count(child);
        child->state += (uint32_t)min_size(times - 1, room) << NODE_COUNT_SHIFT;
    }
}

/* Leaves the node to majors. */
static inline void count_stick(graph_state *graph, node *subject) {
    count_up_by(graph, subject, NODE_COUNT_STUCK >> NODE_COUNT_SHIFT);
    suspect_note(&graph->candidates);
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

/* Ends all but one of `times` equal holds. The caller ends the last with count_forget,
 * count_down_without_barrier or count_down. */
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
ALWAYS_INLINE void count_down_without_barrier(graph_state *graph, node *child) {
    if (count_lower(child)) {
        candidate_add(&graph->candidates, child);
    } else if (node_is_counted(child)) {
        suspect_note_node(&graph->candidates, child);
    }
}

/* The usual way to end a hold. */
ALWAYS_INLINE void count_down(graph_state *graph, node *child) {
    marks_barrier(&graph->marks, child);
    count_down_without_barrier(graph, child);
}

/* count_suspend and count_resume change a count and have no other effect, so that they undo each other
 * exactly. They are for asking what would die with a node. */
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

/* Promotion: the one way in which a node turns old.
 *
 * Links from old nodes are counted, so promoting a node counts its children. That puts the young ones in the
 * remembered set, which is how a minor goes on to reach them. A node that is promoted during a major was not
 * in its snapshot and must not be swept, so it is made black. */

/* With any of these, promotion has more to do than count the inline links. */
enum { NODE_COSTLY_TO_PROMOTE = NODE_INDIRECT_CHILDREN | NODE_REMOTE | NODE_NOTED };

/* Makes a young or pending node old, and leaves its children to the caller. A loop passes a constant for
 * `during_major`, and so gets a version without the test. */
ALWAYS_INLINE void promote_header(const marks_state *marks, node *subject, bool during_major,
                                  bool was_pending) {
    assert(!node_is_promoted(subject) && was_pending == node_is_old(subject) &&
           during_major == major_is_under_way(marks));
    /* A pending node may be a candidate already. */
    const node_flags ended = NODE_REMEMBERED | (was_pending ? NODE_PENDING : NODE_AGE_MASK);
    subject->state = (subject->state & ~ended) | NODE_OLD;
    if (during_major && marks_await_sweep(marks, subject)) {
        node_set_mark(subject);
    }
}

/* Promotes a node for a minor, which afterwards tells usage.h of all the cells that turned old at once. */
work_units promote_any(graph_state *graph, node *subject);

/* Promotes the usual node, which has a count and lacks NODE_COSTLY_TO_PROMOTE. It costs COST_WARM. */
ALWAYS_INLINE void promote_plain(graph_state *graph, node *subject, bool during_major, bool was_pending,
                                 node_vector *remembered) {
    promote_header(&graph->marks, subject, during_major, was_pending);
    FOR_EACH_CHILD (child, &graph->space, subject, CHILDREN_INLINE) {
        count_up_remembering(remembered, child.target, was_pending ? ~(uint32_t)NODE_SOLE : UINT32_MAX);
    }
}

/* The same for a young typed node whose fields are mapped. No store has paid for its children, so this
 * returns how many they are. */
ALWAYS_INLINE size_t promote_mapped(graph_state *graph, node *subject, bool during_major,
                                    node_vector *remembered) {
    size_t children = 0;
    promote_header(&graph->marks, subject, during_major, false);
    FOR_EACH_CHILD (child, &graph->space, subject, CHILDREN_MAPPED) {
        count_up_remembering(remembered, child.target, UINT32_MAX);
        children++;
    }
    return children;
}

/* Promotes a node that is being allocated, which the statistics do not count as a promotion. */
work_units promote_new(graph_state *graph, node *subject);
/* Promotes a young node outside a minor. */
void promote_early(graph_state *graph, node *subject);

/* Enters nodes that a thread has promoted in the graph's accounts. */
void promotions_enter(graph_state *graph, promotions promoted);
/* Completes the promotion of a pending node, whose children are all published. */
work_units promote_published(graph_state *graph, node *subject);
/* Completes the promotion of those nodes of the array that are still pending. */
void promote_all_published(graph_state *graph, node *const *published, size_t count);

#endif
