/* Publication: how a young node of a shared heap turns old, without the lock.
 *
 * A young node belongs to one thread, which alone changes it and whose minor frees it. Before anything else
 * may hold it, its owner publishes it, together with all young nodes that it reaches. From then on only the
 * lock's holder writes to them. They are pending until promote_published has counted their children, and
 * until then no major traces or frees them. */
#ifndef GENGC_GRAPH_PUBLISH_H
#define GENGC_GRAPH_PUBLISH_H

#include "base/sync.h"
#include "graph/links.h"
#include "graph/node_vector.h"

/* `published` gets each node, and has room for all that its thread has. The caller has to add a hold on
 * `young` before it hands them over, since the graph knows of none. */
void publish_all_from(const space_state *space, node_vector *published, node *young);

/* The release lets a thread that sees the node old also see its links. The owner touches neither again. */
ALWAYS_INLINE void publish_header(node *young) {
    const node_flags flags = young->state & (NODE_AGE_ONE - 1) & ~(node_flags)NODE_REMEMBERED;
    interleave();
    __atomic_store_n(&young->state, flags | NODE_OLD | NODE_PENDING, __ATOMIC_RELEASE);
}

/* Does nothing to an old node. */
ALWAYS_INLINE void publish(const space_state *space, node_vector *published, node *subject) {
    if (node_is_old(subject)) {
        return;
    }
    if (node_has_no_links(subject)) {
        node_vector_push(published, subject);
        publish_header(subject);
    } else {
        publish_all_from(space, published, subject);
    }
}

#endif
