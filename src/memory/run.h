/* Keeps short runs that have just been freed, by their length, for the next request of that length. A server
 * takes and drops I/O buffers at a high rate. This spares each of them the joining and the search, and hands
 * out first the pages that are still in the processor's cache. */
#ifndef GENGC_MEMORY_RUN_H
#define GENGC_MEMORY_RUN_H

#include "memory/address.h"
#include "memory/chunk.h"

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

/* Hands out the pages of chunks. A run is any number of pages in a row, and a block is a run of 16 at a
 * multiple of that. Both come from the same free pages, so memory that one size has freed serves any other.
 *
 * A free page is spare while it may still be resident, and vacant once it is known not to be. A vacant page
 * is all zeros. Spare pages are used first, since a vacant one costs a page fault.
 *
 *   vacant --take--> in use --give--> spare --take--> in use
 *      ^                                |
 *      +------------release-------------+          A chunk that is all vacant goes back to its source. */

enum {
    RUN_PAGES_MAX = CHUNK_PAGES - BLOCK_PAGES,
    /* Objects leave this many free blocks to the collector's records. So links can still be recorded after
     * the system has begun to refuse memory. */
    RESERVED_BLOCKS = 12
};

/* The hard limit, and the reserve, refuse memory for objects. They never refuse the collector's own records:
 * a link that cannot be recorded would keep its object for good. */
typedef enum { REFUSABLE, ESSENTIAL } urgency;

/* It fits in two registers. */
typedef struct {
    size_t size;
    uint32_t alignment; /* a power of two; any up to a page is the same */
    urgency need : 8;
    bool zeroed;
} page_request;

typedef struct {
    size_t committed;   /* bytes of headers, and of pages that are not vacant */
    size_t spare_bytes; /* apart from those in the cache */
    list releasable;    /* chunks that may have pages to give back, in the order in which they gained some */
    list empty;         /* chunks with no page in use, and none that can be released on its own */
    bool keeps_empty_chunks;
    uint64_t now; /* see runs_set_clock */
    uint64_t unseen_since;
    chunk_state chunks;
    free_index_state spare;
    free_index_state free; /* spare and vacant together */
    run_cache_state cache; /* its runs are spare, though to their chunks they look in use */
} run_state;

/* `runs` is all zeros. */
void runs_init(run_state *runs, address_map_state *map);

/* These two return NULL without memory. The request is one that run_can_serve, for whole pages. The block's
 * chunk has a slot, and `is_zeroed` says whether all of the block was vacant. */
void *run_take(run_state *runs, page_request request, size_t spare_max);
block *run_take_block(run_state *runs, urgency need, bool *is_zeroed);
/* Takes the pages that follow a run, if they are free. */
bool run_extend(run_state *runs, extent run, size_t growth);
/* Any pages that are in use may be given, such as the end of a run. */
void run_give(run_state *runs, extent pages);
/* The same for a whole run, whose length may soon be asked for again. The cache keeps up to `spare_max` bytes
 * of those. */
void run_recycle(run_state *runs, extent run, size_t spare_max);
void runs_empty_cache(run_state *runs);

/* Gives about `wanted` bytes of spare pages and empty chunks to the system, and returns how many it gave. */
size_t runs_release(run_state *runs, size_t wanted);
bool runs_can_free_chunk(const run_state *runs);
/* While this is set no chunk is freed, so the mark bit of any cell can be read, even of one that is gone. */
void runs_keep_empty_chunks(run_state *runs, bool keeps);

/* In a shared heap, a thread may be checking a stale pointer just as its block is retired. So a chunk is
 * freed only if it got its last pages back no later than `unseen_since`, by a clock that now says `now`. */
void runs_set_clock(run_state *runs, uint64_t now, uint64_t unseen_since);

static inline size_t runs_spare(const run_state *runs) {
    return runs->spare_bytes + runs->cache.bytes;
}

static inline bool run_can_serve(page_request request) {
    return request.size + excess(request.alignment, PAGE_BYTES) <= (size_t)RUN_PAGES_MAX * PAGE_BYTES;
}

#endif
