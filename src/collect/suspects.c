#include "collect/suspects.h"

#include "collect/chores.h"

/* The links that one attempt may follow, for all suspects together. */
enum { FOLLOWED_MAX = 128 };

/* The walk keeps no marks, so on a cycle it goes round until no room is left. */
typedef struct {
    const node *found[FOLLOWED_MAX];
    size_t count;
} walk;

/* These return false if the suspects cannot be dismissed. */
static bool add_suspect(const graph_state *graph, walk *paths, cell_id suspected) {
    if (suspected.bits == 0) {
        return false;
    }
    if (!is_node_cell(&graph->space.map, suspected) || !cell_is_node(node_at(&graph->space, suspected))) {
        return true;
    }
    const node *const subject = node_at(&graph->space, suspected);
    paths->found[paths->count++] = subject;
    return !node_count_is_stuck(subject);
}

static bool add_children(const space_state *space, walk *paths, const node *parent) {
    /* A cycle may also lead through an ephemeron, from its key or its table. */
    if (node_has(parent, NODE_WEAK_KEY | NODE_CONTAINER) ||
        links_count(space, parent) > FOLLOWED_MAX - paths->count) {
        return false;
    }
    link_batch batch;
    for (link_cursor cursor = {0}; links_next(space, parent, &cursor, &batch);) {
        if (batch.count > FOLLOWED_MAX - paths->count) {
            return false;
        }
        for (size_t i = 0; i < batch.count; i++) {
            paths->found[paths->count++] = node_at(space, batch.ids[i]);
        }
    }
    return true;
}

static bool are_harmless(const graph_state *graph, walk *paths) {
    for (size_t i = 0; i < graph->candidates.suspects; i++) {
        if (!add_suspect(graph, paths, graph->candidates.suspected[i])) {
            return false;
        }
    }
    for (size_t at = 0; at < paths->count; at++) {
        if (!add_children(&graph->space, paths, paths->found[at])) {
            return false;
        }
    }
    return true;
}

/* What was garbage at a snapshot ends its holds without noting suspects, in the sweep or as a chore. */
static bool garbage_may_hold_nodes(const gc_heap *heap) {
    return chores_are_waiting(heap) ||
           (major_is_under_way(&heap->graph.marks) && !heap->graph.candidates.snapshot_was_clean);
}

void suspects_dismiss(gc_heap *heap) {
    graph_state *const graph = &heap->graph;
    if (!graph_has_suspects(graph) || graph->candidates.suspects > KNOWN_SUSPECTS_MAX ||
        garbage_may_hold_nodes(heap)) {
        return;
    }
    walk paths;
    paths.count = 0;
    /* A young node, or another thread, can end a hold without leaving a suspect of its own. */
    if (!is_shared(heap) && heap->mutator.nursery.aged.count == 0 && are_harmless(graph, &paths)) {
        suspects_forget(&graph->candidates);
    } else {
        suspects_leave_to_major(&graph->candidates);
    }
    meter_record(&graph->meter, WORK_UPKEEP, paths.count * COST_CHASED);
}
