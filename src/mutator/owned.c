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

/* Memcheck has to let a search read the whole payload, and AddressSanitizer does not see that. */
gc_control *node_turn_owned(owned_state *owned, graph_state *graph, node *fresh, const gc_class *type) {
    const cell_tally cell = cells_of_class(1, node_class(&graph->space, fresh));
    const extent payload = payload_extent(&graph->space, fresh);
    if (!asan_poison) {
        poison_allow_unset(payload.address, payload.capacity);
    }
    usage_remove_old(&graph->usage, cell);
    usage_change_owned(&graph->usage, 1, (ptrdiff_t)cell.bytes);
    return owned_begin(owned, fresh, fresh->state & KEPT_FLAGS, payload.capacity, type);
}

void owned_free(nursery_state *nursery, const gc_control *control) {
    graph_state *const graph = nursery->graph;
    node *const dead = control_as_node(control);
    assert(node_is_owned(dead) && cell_is_node(dead));
    if (node_has(dead, KEPT_FLAGS)) {
        payload_forget(&graph->payloads, dead);
    }
    if (node_has(dead, NODE_NOTED)) {
        metadata_free(&graph->metadata, &graph->usage, dead);
    }
    usage_change_owned(&graph->usage, -1, -(ptrdiff_t)node_cell_size(&graph->space, dead));
    dead->state = NODE_OLD | (dead->state & NODE_REMOTE);
    release_node(nursery, dead);
}
