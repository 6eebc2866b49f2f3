/* The log of changes to the links of old nodes. A flush applies them in order, so that a bad removal cannot
 * swallow a later add, and keeps the children's counts, which are the remembered set. */
#ifndef GENGC_GRAPH_LINK_CACHE_H
#define GENGC_GRAPH_LINK_CACHE_H

#include "graph/graph.h"

void link_cache_flush(graph *world);

/* Removes parent->prev and adds parent->now at once, for a parent of any age; either child may be NULL.
 * Errors are reported, and `now` is safe whatever happens. */
gc_error link_apply(graph *world, node *parent, node *prev, node *now);

static inline size_t link_cache_length(const graph *world) {
    return (size_t)(world->cache_next - world->link_cache);
}

/* The fast path appends changes until there are `length` of them, which is at most LINK_CACHE_LENGTH. */
static inline void link_cache_allow(graph *world, size_t length) {
    world->cache_end = world->link_cache + length;
}

ALWAYS_INLINE bool link_cache_has_room(const graph *world) {
    return world->cache_next < world->cache_end;
}

ALWAYS_INLINE void link_cache_append(graph *world, node *parent, node *prev, node *now) {
    *world->cache_next++ = (link_change){parent, prev, now};
}

#endif
