#include "mutator/guard.h"

#include "graph/hold.h"

void guards_init(guard_state *guards, graph_state *graph) {
    guards->graph = graph;
}

/* Ending an argument's guard notes no suspect, or each refused allocation would be a reason for another
 * major. But a guard may keep a dead cycle through a collection. So a suspect is noted when the guarded node
 * is young, here, or white, in guards_shade. */
void guard_set(guard_state *guards, guard_kind kind, node *subject) {
    graph_state *const graph = guards->graph;
    node *const previous = guards->held[kind];
    guards->held[kind] = subject == graph->root ? NULL : subject;
    if (guards->held[kind]) {
        if (!node_is_old(subject)) {
            suspect_note_node(&graph->candidates, subject);
        }
        count_up(graph, subject);
    }
    if (previous && (kind == GUARD_FINALIZING || (graph->marks.barrier_is_on && !major_keeps(previous)))) {
        hold_end(graph, previous);
    } else if (previous) {
        count_forget(graph, previous);
    }
}

work_units guards_shade(guard_state *guards) {
    work_units done = 0;
    for (size_t kind = 0; kind < GUARD_COUNT; kind++) {
        if (guards->held[kind] && !major_keeps(guards->held[kind])) {
            shade(&guards->graph->marks, guards->held[kind]);
            suspect_note(&guards->graph->candidates);
            done += COST_SHADE;
        }
    }
    return done;
}
