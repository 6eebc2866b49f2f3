/* The fast path that allocation and gc_link share. */
#ifndef GENGC_API_FAST_LINK_H
#define GENGC_API_FAST_LINK_H

#include "graph/link_cache.h"
#include "graph/payload.h"

/* Returns false, with nothing changed, unless the change fits the link cache or the node itself. */
ALWAYS_INLINE bool link_fast(graph *world, node *parent, node *prev, node *now) {
    /* Most new objects go to a young parent. */
    if (prev ? node_is_old(parent) : UNLIKELY(node_is_old(parent))) {
        if (UNLIKELY(!link_cache_has_room(world))) {
            return false;
        }
        link_cache_append(world, parent, prev, now);
        return true;
    }
    return node_replace_link(parent, id_of(prev), id_of(now));
}

/* The node of a parent that is neither NULL nor plain but may take the fast path all the same, or NULL. */
ALWAYS_INLINE node *remote_parent(graph *world, const void *parent) {
    if (parent == GC_ROOT) {
        return world->root;
    }
    if (parent != world->recent_remote.payload) {
        world->recent_remote.owner = node_of_remote(world, parent);
        world->recent_remote.payload = world->recent_remote.owner ? parent : NULL;
    }
    node *const owner = world->recent_remote.owner;
    return owner && !node_has(owner, NODE_FROZEN) ? owner : NULL;
}

#endif
