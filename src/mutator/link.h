/* Changes a link. A young parent's links are not counted, so they change in place. An old parent's go through
 * the link cache. */
#ifndef GENGC_MUTATOR_LINK_H
#define GENGC_MUTATOR_LINK_H

#include "mutator/mutator.h"

/* The slow path. `parent` is not a weak set, and `prev` is not `now`. Errors are reported. */
gc_error mutator_link(mutator_state *mutator, node *parent, node *prev, node *now);
/* Gives `copy` the children of `original`, and returns how many links that made. */
size_t mutator_copy_links(mutator_state *mutator, node *copy, const node *original);

/* The fast path. It returns false, with nothing changed, unless the change fits the link cache or the node
 * itself. */
ALWAYS_INLINE bool link_fast(mutator_state *mutator, node *parent, node *prev, node *now) {
    /* With no `prev` this is most likely a new object, and most of those go to a young parent. */
    if (prev ? node_is_old(parent) : UNLIKELY(node_is_old(parent))) {
        if (UNLIKELY(!link_cache_has_room(&mutator->cache))) {
            return false;
        }
        link_cache_append(&mutator->cache, parent, prev, now);
        return true;
    }
    return node_replace_link(parent, id_of(prev), id_of(now));
}

/* The node of a parent whose payload is remote, if link_fast may be used on it, or else NULL. This is a step
 * beyond the fast path, since it asks the graph. */
ALWAYS_INLINE node *remote_parent(const mutator_state *mutator, const void *parent) {
    node *const owner = mutator->graph ? node_of_remote_parent(&mutator->graph->payloads, parent) : NULL;
    return owner && !node_has(owner, NODE_FROZEN) ? owner : NULL;
}

#endif
