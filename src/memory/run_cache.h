/* Keeps short runs that have just been freed, by their length, for the next request of that length. A server
 * takes and drops I/O buffers at a high rate. This spares each of them the joining and the search, and hands
 * out first the pages that are still in the processor's cache. */
#ifndef GENGC_MEMORY_RUN_CACHE_H
#define GENGC_MEMORY_RUN_CACHE_H

#include "memory/cell.h"

#include <assert.h>

/* A longer run takes so long to fill that finding it does not matter. The cache has room for what two minors
 * free, and can be emptied within a fifth of a millisecond. */
enum { CACHED_PAGES_MAX = 64, CACHED_RUNS_MAX = 1024 };

/* Entries are numbered from 1, and 0 ends a list. */
typedef uint16_t cache_entry;

/* All zeros is an empty cache. */
typedef struct {
    size_t bytes;
    uint64_t lengths;      /* bit n is set if there is a run of n + 1 pages */
    unsigned last_evicted; /* that bit */
    cache_entry unused;    /* a list of entries */
    cache_entry ever_used;
    cache_entry newest[CACHED_PAGES_MAX];
    cache_entry next[CACHED_RUNS_MAX + 1];
    void *address[CACHED_RUNS_MAX + 1];
} run_cache_state;

static inline bool run_cache_is_full(const run_cache_state *cache) {
    return cache->unused == 0 && cache->ever_used == CACHED_RUNS_MAX;
}

ALWAYS_INLINE void run_cache_put(run_cache_state *cache, extent run) {
    const size_t bit = run.capacity / PAGE_BYTES - 1;
    assert(bit < CACHED_PAGES_MAX && !run_cache_is_full(cache));
    const cache_entry entry = cache->unused ? cache->unused : ++cache->ever_used;
    cache->unused = cache->unused ? cache->next[entry] : 0;
    cache->address[entry] = run.address;
    cache->next[entry] = cache->newest[bit];
    cache->newest[bit] = entry;
    cache->lengths |= (uint64_t)1 << bit;
    cache->bytes += run.capacity;
}

/* The newest run of exactly that many pages, or NULL. */
ALWAYS_INLINE void *run_cache_take(run_cache_state *cache, size_t pages) {
    const size_t bit = pages - 1;
    const cache_entry entry = bit < CACHED_PAGES_MAX ? cache->newest[bit] : 0;
    if (entry == 0) {
        return NULL;
    }
    cache->newest[bit] = cache->next[entry];
    cache->lengths &= ~((uint64_t)(cache->next[entry] == 0) << bit);
    cache->next[entry] = cache->unused;
    cache->unused = entry;
    cache->bytes -= pages * PAGE_BYTES;
    return cache->address[entry];
}

/* Takes a run of each length in turn, so that a length which is no longer asked for does not stay. The cache
 * is not empty. */
static inline extent run_cache_evict(run_cache_state *cache) {
    assert(cache->lengths != 0);
    const uint64_t longer = cache->lengths & (UINT64_MAX - 1) << cache->last_evicted;
    cache->last_evicted = lowest_bit(longer ? longer : cache->lengths);
    const size_t pages = cache->last_evicted + (size_t)1;
    return (extent){run_cache_take(cache, pages), pages * PAGE_BYTES};
}

#endif
