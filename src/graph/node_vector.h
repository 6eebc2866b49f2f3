/* An array of nodes that grows only when told to, so that adding to it never fails. All zeros is an empty
 * one. */
#ifndef GENGC_GRAPH_NODE_VECTOR_H
#define GENGC_GRAPH_NODE_VECTOR_H

#include "graph/node.h"

typedef struct {
    node **nodes;
    size_t count;
    size_t capacity;
} node_vector;

/* These two change nothing when they return false, which is without memory. */
bool node_vector_resize(space_state *space, node_vector *vector, size_t capacity);
bool node_vector_reserve(space_state *space, node_vector *vector, size_t count);

/* Whether an array is large, and so much larger than what it has to hold that it should shrink to twice
 * that. */
static inline bool is_oversized(size_t capacity, size_t needed) {
    return capacity / 8 > max_size(needed, CELL_SIZE_MAX);
}

void node_vector_shrink(space_state *space, node_vector *vector, size_t needed);

ALWAYS_INLINE void node_vector_set_count(node_vector *vector, size_t count) {
    assert(count <= vector->capacity);
    vector->count = count;
}

ALWAYS_INLINE void node_vector_push(node_vector *vector, node *added) {
    assert(vector->count < vector->capacity);
    vector->nodes[vector->count++] = added;
}

#endif
