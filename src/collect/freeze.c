#include "collect/freeze.h"

#include "collect/weak.h"
#include "graph/count.h"
#include "memory/chunk.h"
#include "memory/pool.h"

void freeze_all(collector *gc) {
    graph *const world = &gc->world;
    pools_abandon(&world->memory);
    for (block *owner = NULL; (owner = node_block_after(&world->memory, owner));) {
        if (owner->frozen) {
            continue;
        }
        owner->frozen = true;
        for (node *cell = NULL; (cell = block_node_after(world, owner, cell));) {
            if (!node_has(cell, NODE_PINNED)) {
                node_clear(cell, NODE_PLAIN);
                cell->state |= NODE_FROZEN | NODE_COUNT_STUCK;
                weak_stamp_entries_of(gc, cell);
            }
        }
    }
}

void thaw(collector *gc, node *changing) {
    if (!node_has(changing, NODE_FROZEN)) {
        return;
    }
    node_clear(changing, NODE_FROZEN);
    if (!node_has(changing, NODE_REMOTE | NODE_CONTAINER)) {
        changing->state |= NODE_PLAIN;
    }
    node_pin(&gc->world, changing);
}
