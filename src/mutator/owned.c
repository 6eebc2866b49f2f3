#include "mutator/owned.h"

#include "mutator/remote.h"

enum { KEPT_FLAGS = NODE_REMOTE | NODE_NOTED };

node *node_new_for_owner(nursery_state *nursery, size_class class_index) {
    node *const fresh = nursery_take_cell(nursery, class_index);
    if (fresh) {
        *fresh = (node){.state = NODE_OLD | NODE_PLAIN | NODE_COUNT_STUCK};
        usage_add_cells(&nursery->graph->usage, cells_of_class(1, class_index));
        usage_add_old(&nursery->graph->usage, cells_of_class(1, class_index));
    }
    return fresh;
}

void node_turn_owned(graph_state *graph, node *subject, size_t words) {
    usage_change_owned(&graph->usage, 1, (ptrdiff_t)node_cell_size(&graph->space, subject));
    payload_forget_if_recent(&graph->payloads, subject);
    owned_write_header(subject, subject->state & KEPT_FLAGS, words);
}

/* Another thread may be reading the links, and trusts them if the node is still owned afterwards. */
void node_turn_old(graph_state *graph, node *owned) {
    const cell_tally cell = cells_of_class(1, node_class(&graph->space, owned));
    const node_flags kept = owned->state & KEPT_FLAGS;
    __atomic_store_n(&owned->state, NODE_OLD | kept | (kept & NODE_REMOTE ? 0 : NODE_PLAIN), __ATOMIC_RELEASE);
    __atomic_store_n(&owned->links[OWNED_WORDS_LINK].bits, 0, __ATOMIC_RELEASE);
    owned->links[OWNED_NOTE_LINK].bits = 0;
    usage_change_owned(&graph->usage, -1, -(ptrdiff_t)cell.bytes);
    usage_add_cells(&graph->usage, cell);
    usage_add_old(&graph->usage, cell);
    if (marks_await_sweep(&graph->marks, owned)) {
        node_set_mark(owned);
    }
}

void owned_free(nursery_state *nursery, const gc_control *control) {
    graph_state *const graph = nursery->graph;
    void *const object = gengc_object_of(control);
    node *const dead =
        control_has(control, GENGC_APART) ? node_find(&graph->payloads, object) : node_before(object);
    assert(node_is_owned(dead));
    /* Its bytes outside the cell have counted as old ones. */
    dead->state = NODE_OLD | (dead->state & KEPT_FLAGS);
    if (node_has(dead, KEPT_FLAGS)) {
        payload_forget(&graph->payloads, dead);
    }
    if (node_has(dead, NODE_NOTED)) {
        metadata_free(&graph->metadata, &graph->usage, dead);
    }
    usage_change_owned(&graph->usage, -1, -(ptrdiff_t)node_cell_size(&graph->space, dead));
    release_node(nursery, dead);
}
