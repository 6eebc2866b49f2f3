#include "graph/node_vector.h"

#include <string.h>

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
