#include "graph/graph.h"

bool graph_init(graph_state *graph) {
    space_state *const space = &graph->space;
    space_init(space);
    quarantine_init(&graph->quarantine, space);
    links_init(&graph->links, space, &graph->meter);
    notes_init(&graph->notes, space, &graph->usage);
    labels_init(&graph->labels, space);
    samples_init(&graph->samples, &graph->notes);
    payloads_init(&graph->payloads, &graph->notes, &graph->usage);
    graves_init(&graph->graves, &graph->payloads);
    marks_init(&graph->marks, space);
    candidates_init(&graph->candidates, space);
    postponed_init(&graph->postponed, space, &graph->epochs);
    graph->root = space_alloc(space, sizeof(node));
    if (!graph->root) {
        return false;
    }
    *graph->root = (node){.state = NODE_OLD | NODE_COUNT_STUCK};
    return true;
}

void graph_destroy(graph_state *graph) {
    quarantine_drain(&graph->quarantine);
    space_destroy(&graph->space);
}
