#include "graph/permanent.h"

#include "graph/hold.h"

void node_pin(graph_state *graph, node *subject) {
    /* A frozen node is safe already. It gets the flag only so that removing the unrecorded link is no
     * error. */
    if (node_has(subject, NODE_FROZEN)) {
        node_set(subject, NODE_PINNED);
        return;
    }
    hold_begin(graph, subject);
    node_set(subject, NODE_PINNED | NODE_COUNT_STUCK);
    marks_note_pinned(&graph->marks, subject);
    barrier(&graph->marks, subject);
}

void node_freeze(node *subject) {
    assert(node_is_old(subject) && !node_has(subject, NODE_PINNED));
    node_clear(subject, NODE_PLAIN);
    node_set(subject, NODE_FROZEN | NODE_COUNT_STUCK);
}

void node_thaw(graph_state *graph, node *changing) {
    if (!node_has(changing, NODE_FROZEN)) {
        return;
    }
    node_clear(changing, NODE_FROZEN);
    node_regain_plain(changing);
    node_pin(graph, changing);
}
