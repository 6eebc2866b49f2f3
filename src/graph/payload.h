/* Where a node's payload is, and which node a pointer names. A payload that is large, or that gc_realloc has
 * moved, is remote: the node stays in its cell, so its id and all that refers to it stay valid. */
#ifndef GENGC_GRAPH_PAYLOAD_H
#define GENGC_GRAPH_PAYLOAD_H

#include "graph/graph.h"

typedef struct {
    void *address;
    size_t capacity;
} extent;

extent payload_extent(const graph *world, const node *owner);
void *payload_of(const graph *world, const node *owner);
/* The bytes that the program may use. */
size_t payload_size(const graph *world, const node *owner);

/* The node whose payload starts at `pointer`, or NULL. Takes any value. */
node *node_find(const graph *world, const void *pointer);

/* The same for remote payloads only. */
node *node_of_remote(const graph *world, const void *pointer);

/* Makes `remote` the payload, and frees the remote one before it. False, with nothing changed, without
 * memory. */
bool payload_move(graph *world, node *owner, extent remote);
/* Frees the remote payload of a dead node. */
void payload_free_remote(graph *world, node *owner);

/* Under a sanitizer, the bytes that follow each payload and that no program may touch. */
static inline size_t payload_redzone(const graph *world) {
    return world->memory.poisoned ? GRANULE_SIZE : 0;
}

ALWAYS_INLINE node *node_before(const void *payload) {
    return (node *)((uintptr_t)payload - sizeof(node));
}

/* The fast path of node_find: true only if node_before(pointer) is a plain node. */
ALWAYS_INLINE bool is_plain_object(const graph *world, const void *pointer) {
    return LIKELY(is_payload_quickly(&world->memory, (uintptr_t)pointer)) &&
           LIKELY(node_has(node_before(pointer), NODE_PLAIN));
}

#endif
