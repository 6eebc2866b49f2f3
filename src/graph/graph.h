/* The objects of one heap: their memory, their nodes and links, and what is known of which ones are alive.
 * This struct only gathers the modules that keep those. */
#ifndef GENGC_GRAPH_GRAPH_H
#define GENGC_GRAPH_GRAPH_H

#include "base/report.h"
#include "graph/candidates.h"
#include "graph/graves.h"
#include "graph/labels.h"
#include "graph/links.h"
#include "graph/marks.h"
#include "graph/payload.h"
#include "graph/postponed.h"
#include "graph/remembered.h"
#include "graph/samples.h"
#include "memory/space.h"

typedef struct {
    epoch_state epochs;
    node *root; /* the parent that GC_ROOT stands for; it is old, and lies in a raw cell */
    reporter errors;
    meter_state meter;
    node_vector remembered;
    usage_state usage;
    link_state links;
    note_state notes;
    payload_state payloads;
    marks_state marks;
    candidate_state candidates;
    grave_state graves;
    postponed_state postponed;
    quarantine_state quarantine;
    sample_state samples;
    label_state labels;
    space_state space;
} graph_state;

/* `graph` is all zeros. It fails without memory, and graph_destroy is due either way. */
bool graph_init(graph_state *graph);
void graph_destroy(graph_state *graph);

static inline work_units shade_batch(graph_state *graph, const link_batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        shade(&graph->marks, node_at(&graph->space, batch->ids[i]));
    }
    return batch->count * COST_SHADE;
}

static inline bool graph_has_candidates(const graph_state *graph) {
    return candidates_are_ready(&graph->candidates, graph->marks.barrier_is_on) &&
           epochs_have_every_hold(&graph->epochs);
}

/* Whether a major could find garbage that early freeing cannot. */
static inline bool graph_has_suspects(const graph_state *graph) {
    return graph->candidates.suspects > 0;
}

#endif
