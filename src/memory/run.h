/* Hands out the pages of chunks. A run is any number of pages in a row, and a block is a run of 16 at a
 * multiple of that. Both come from the same free pages, so memory that one size has freed serves any other.
 *
 * A free page is spare while it may still be resident, and vacant once it is known not to be. A vacant page
 * is all zeros. Spare pages are used first, since a vacant one costs a page fault.
 *
 *   vacant --take--> in use --give--> spare --take--> in use
 *      ^                                |
 *      +------------release-------------+          A chunk that is all vacant goes back to its source. */
#ifndef GENGC_MEMORY_RUN_H
#define GENGC_MEMORY_RUN_H

#include "memory/chunk.h"

/* A longer run takes so long to fill that finding it does not matter. The cache has room for what two minors
 * free, and can be emptied within a fifth of a millisecond. */
enum { CACHED_PAGES_MAX = 64, CACHED_RUNS_MAX = 1024 };

/* Entries are numbered from 1, and 0 ends a list. */
typedef uint16_t cache_entry;

/* The run cache keeps short runs that have just been freed, by their length, for the next request of that
 * length. A server takes and drops I/O buffers at a high rate. This spares each of them the joining and the
 * search, and hands out first the pages that are still in the processor's cache. All zeros is an empty cache.
 */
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

/* The cache is not full, and the run has at most CACHED_PAGES_MAX pages. */
void run_cache_put(run_cache_state *cache, extent run);
/* The newest run of exactly that many pages, or NULL. */
void *run_cache_take(run_cache_state *cache, size_t pages);
/* Takes a run of each length in turn, so that a length which is no longer asked for does not stay. The cache
 * is not empty. */
extent run_cache_evict(run_cache_state *cache);

/* Eight bins for each power of two. */
enum { FREE_BINS = 64 };

/* A free index finds free pages in a row, among all the chunks of a heap. All zeros is an empty one. */
typedef struct {
    size_t block_count;
    uint64_t used_bins;
    list with_blocks;
    list bins[FREE_BINS];
} free_index_state;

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
    uint32_t alignment; /* a power of two; a run is always aligned to a page */
    urgency need : 8;
    bool zeroed;
} page_request;

typedef struct {
    size_t committed;   /* bytes of headers, and of pages that are not vacant */
    size_t spare_bytes; /* apart from those in the cache */
    size_t block_bytes; /* of the blocks that are in use */
    list releasable;    /* chunks that may have pages to give back, in the order in which they gained some */
    list empty;         /* chunks with no page in use, and none that can be released on its own */
    bool keeps_empty_chunks;
    uint64_t now; /* see runs_set_clock */
    uint64_t unseen_since;
    free_index_state spare;
    free_index_state free; /* spare and vacant together */
    run_cache_state cache; /* its runs are spare, though to their chunks they look in use */
    chunk_state chunks;
} run_state;

/* The request is one that run_can_serve, for whole pages. NULL without memory. */
void *run_take(run_state *runs, page_request request, size_t spare_max);
/* The block's chunk has an index, and `is_zeroed` says whether all of the block was vacant. NULL without
 * memory. */
block *run_take_block(run_state *runs, urgency need, bool *is_zeroed);
/* Takes the pages that follow a run, if they are free. */
bool run_extend(run_state *runs, extent run, size_t growth);
/* Any pages that are in use may be given, such as the end of a run. */
void run_give(run_state *runs, extent pages);
/* Gives back a whole run, whose length may soon be asked for again. The cache keeps up to `spare_max` bytes
 * of those. */
void run_recycle(run_state *runs, extent run, size_t spare_max);
void runs_empty_cache(run_state *runs);

/* A block that is in use may have vacant pages too. Its caller keeps track of which. */

/* Gives pages to the system, and returns those that it has taken, which are not the locked ones. */
page_mask run_vacate_in_block(run_state *runs, const block *owner, page_mask pages);
void run_commit_in_block(run_state *runs, const block *owner, page_mask vacant);
void run_give_block(run_state *runs, const block *owner, page_mask vacant);

/* Gives about `wanted` bytes of spare pages and empty chunks to the system, and returns how many it gave. */
size_t runs_release(run_state *runs, size_t wanted);
bool runs_can_free_chunk(const run_state *runs);

/* While this is set no chunk is freed, so the mark bit of any cell can be read, even of one that is gone. */
static inline void runs_keep_empty_chunks(run_state *runs, bool keeps) {
    runs->keeps_empty_chunks = keeps;
}

/* In a shared heap, a thread may be checking a stale pointer just as its block is retired. So a chunk is
 * freed only if it got its last pages back no later than `unseen_since`, by a clock that now says `now`. */
static inline void runs_set_clock(run_state *runs, uint64_t now, uint64_t unseen_since) {
    runs->now = now;
    runs->unseen_since = unseen_since;
}

static inline size_t runs_spare(const run_state *runs) {
    return runs->spare_bytes + runs->cache.bytes;
}

static inline bool run_can_serve(page_request request) {
    return request.size + excess(request.alignment, PAGE_BYTES) <= (size_t)RUN_PAGES_MAX * PAGE_BYTES;
}

#endif
