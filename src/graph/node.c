#include "graph/node.h"

#include <string.h>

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
    const block *owner = previous ? block_of(previous) : chunks_block_after(chunks, NULL);
    for (; owner; owner = chunks_block_after(chunks, owner), previous = NULL) {
        node *const found = block_node_after(owner, previous);
        if (found) {
            return found;
        }
    }
    return NULL;
}

bool node_vector_resize(space_state *space, node_vector *vector, size_t capacity) {
    assert(capacity >= vector->count);
    const size_t size = capacity * sizeof(node *);
    /* A long array grows only because objects are being made, so the hard limit may refuse it as it would
     * them. */
    const urgency need = capacity > vector->capacity && size > CELL_SIZE_MAX ? REFUSABLE : ESSENTIAL;
    node **const nodes = capacity ? space_alloc_raw(space, size, need) : NULL;
    if (capacity && !nodes) {
        return false;
    }
    if (nodes && vector->count) {
        memcpy((void *)nodes, (const void *)vector->nodes, vector->count * sizeof(node *));
    }
    space_free_raw(space, (void *)vector->nodes, vector->capacity * sizeof(node *));
    vector->nodes = nodes;
    vector->capacity = capacity;
    return true;
}

bool node_vector_reserve(space_state *space, node_vector *vector, size_t count) {
    return count <= vector->capacity || node_vector_resize(space, vector, (size_t)2 << highest_bit(count));
}

void node_vector_shrink(space_state *space, node_vector *vector, size_t needed) {
    if (is_oversized(vector->capacity, needed)) {
        node_vector_resize(space, vector, needed * 2);
    }
}
