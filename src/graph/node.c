#include "graph/node.h"

node *block_node_after(const block *owner, const node *previous) {
    const size_t step = class_size[owner->size_class] / sizeof(node);
    node *const cells = (node *)(void *)block_start(owner);
    for (size_t at = previous ? (size_t)(previous - cells) + step : 0; at < owner->cell_count * step;
         at += step) {
        if (cell_is_node(&cells[at])) {
            return &cells[at];
        }
    }
    return NULL;
}

node *space_node_after(const space_state *space, const node *previous) {
    const chunk_state *const chunks = &space->pages.runs.chunks;
    const block *owner = previous ? block_of(previous) : node_block_after(chunks, NULL);
    for (; owner; owner = node_block_after(chunks, owner), previous = NULL) {
        node *const found = block_node_after(owner, previous);
        if (found) {
            return found;
        }
    }
    return NULL;
}
