#include "collect/freeze.h"

#include "graph/permanent.h"

void freeze_all(gc_heap *heap) {
    space_state *const space = &heap->graph.space;
    pools_abandon(&space->pools);
    for (block *owner = NULL; (owner = node_block_after(&space->pages.runs.chunks, owner));) {
        if (owner->is_frozen) {
            continue;
        }
        block_freeze(&space->pools, owner);
        for (node *cell = NULL; (cell = block_node_after(owner, cell));) {
            if (!node_has(cell, NODE_PINNED)) {
                node_freeze(cell);
                weak_stamp_entries_of(&heap->weak, cell);
            }
        }
    }
}
