/* The remembered set: the young nodes that the next minor starts from. A young node joins it when it gets a
 * count, and a minor adds each young node that it reaches, so the set is the minor's work list too.
 * NODE_REMEMBERED is set in exactly the young nodes that are in it.
 *
 * The nursery keeps room in it for every young node, so adding one never fails, and empties it when a minor
 * ends. */
#ifndef GENGC_GRAPH_REMEMBERED_H
#define GENGC_GRAPH_REMEMBERED_H

#include "graph/node.h"

/* Adds a node unless it is old or in the set already. */
ALWAYS_INLINE void remember(node_vector *remembered, node *subject) {
    if (!node_has(subject, NODE_OLD | NODE_REMEMBERED)) {
        node_set(subject, NODE_REMEMBERED);
        node_vector_push(remembered, subject);
    }
}

/* Once a minor has traced: whether the node survives it. */
ALWAYS_INLINE bool is_reached(const node *subject) {
    return node_has(subject, NODE_OLD | NODE_REMEMBERED);
}

/* Taking one node out would need a search. So a node stays when it loses its count or turns old, until this
 * drops all such nodes together. */
static inline void remembered_keep_only_roots(node_vector *remembered) {
    size_t roots = 0;
    for (size_t i = 0; i < remembered->count; i++) {
        node *const member = remembered->nodes[i];
        if (node_is_old(member)) {
            continue;
        }
        if (node_is_counted(member)) {
            remembered->nodes[roots++] = member;
        } else {
            node_clear(member, NODE_REMEMBERED);
        }
    }
    node_vector_set_count(remembered, roots);
}

#endif
