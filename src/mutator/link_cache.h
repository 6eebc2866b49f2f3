/* The link cache: a buffer of changes to the links of old parents.
 *
 * Applying such a change means changing counts, which may fill the remembered set or need the barrier. The
 * fast path only appends it here. The whole buffer is later handed to graph/link_log.h, and until then the
 * graph does not know of the changes. So whoever is about to read counts or old links has to call
 * mutator_flush_links first. */
#ifndef GENGC_MUTATOR_LINK_CACHE_H
#define GENGC_MUTATOR_LINK_CACHE_H

#include "graph/hold.h"

/* A member of a shared heap needs the lock for each flush, so it uses more of the buffer. */
enum { LINK_CACHE_LENGTH = 256, LINK_CACHE_CAPACITY = 1024 };
/* An exchange may add this many changes beyond the one for which it has found room. */
enum { LINK_CACHE_SLACK = 1 };

typedef struct {
    link_change *next;
    const link_change *end; /* of the part that the fast path may fill */
    bool is_bypassed;       /* the option verify, which reports a bad change in the call that makes it */
    link_change changes[LINK_CACHE_CAPACITY + LINK_CACHE_SLACK];
} link_cache_state;

static inline void link_cache_init(link_cache_state *cache) {
    cache->end = cache->next = cache->changes;
}

static inline void link_cache_bypass(link_cache_state *cache, bool bypasses) {
    cache->is_bypassed = bypasses;
}

/* Lets the fast path append until there are `length` changes. With 0, every change takes the slow path. */
static inline void link_cache_allow(link_cache_state *cache, size_t length) {
    assert(length <= LINK_CACHE_CAPACITY);
    cache->end = cache->changes + (cache->is_bypassed ? 0 : length);
}

static inline size_t link_cache_length(const link_cache_state *cache) {
    return (size_t)(cache->next - cache->changes);
}

ALWAYS_INLINE bool link_cache_has_room(const link_cache_state *cache) {
    return cache->next < cache->end;
}

ALWAYS_INLINE void link_cache_append(link_cache_state *cache, node *parent, node *prev, node *now) {
    assert(node_is_old(parent) && link_cache_length(cache) < LINK_CACHE_CAPACITY + LINK_CACHE_SLACK);
    *cache->next++ = (link_change){parent, prev, now};
}

/* Gives up the changes, which stay readable until the next is appended. The cache is empty at once, so an
 * error handler that inspects the heap while they are being applied does not apply them again. */
static inline link_log link_cache_hand_over(link_cache_state *cache) {
    const link_log log = {cache->changes, cache->next};
    cache->next = cache->changes;
    return log;
}

#endif
