#include "graph/graph.h"

#include "graph/handle.h"
#include "graph/scope.h"
#include "memory/chunk.h"

bool graph_init(graph *world, arena from) {
    space_init(&world->memory, from);
    world->cache_end = world->cache_next = world->link_cache;
    id_stack_init(&world->gray);
    id_stack_init(&world->candidates);
    stack_init(world, &world->own_stack);
    world->stack = &world->own_stack;
    world->root = space_alloc(&world->memory, sizeof(node));
    if (!world->root) {
        return false;
    }
    *world->root = (node){.state = NODE_OLD | NODE_COUNT_STUCK};
    return true;
}

void graph_destroy(graph *world) {
    handles_close(world);
    space_destroy(&world->memory);
}

node *block_node_after(const graph *world, const block *owner, const node *previous) {
    const size_t step = world->memory.class_size[owner->size_class] / sizeof(node);
    node *const cells = (node *)(void *)block_start(owner);
    for (size_t at = previous ? (size_t)(previous - cells) + step : 0; at < owner->cell_count * step;
         at += step) {
        if (cells[at].state != 0) {
            return &cells[at];
        }
    }
    return NULL;
}

node *graph_node_after(const graph *world, const node *previous) {
    const block *owner = previous ? block_of(previous) : node_block_after(&world->memory, NULL);
    for (; owner; owner = node_block_after(&world->memory, owner), previous = NULL) {
        node *const found = block_node_after(world, owner, previous);
        if (found) {
            return found;
        }
    }
    return NULL;
}
