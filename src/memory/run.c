#include "memory/run.h"

#include "memory/chunk.h"
#include "memory/system.h"

#include <assert.h>

static const page_range usable_pages = {BLOCK_PAGES, CHUNK_PAGES};

void runs_init(run_state *runs, address_map_state *map) {
    chunks_init(&runs->chunks, map);
}

static extent extent_of(chunk *home, page_range range) {
    return (extent){(char *)home + range.first * PAGE_BYTES, range_pages(range) * PAGE_BYTES};
}

static page_range range_of(extent pages) {
    const size_t first = page_in_chunk(pages.address);
    return (page_range){first, first + pages.capacity / PAGE_BYTES};
}

/* Moves a chunk to the front of one of the two lists, or with NULL out of both. */
static void enqueue(chunk *home, list *queue) {
    if (home->queue) {
        list_remove(home->queue, &home->in_queue);
    }
    home->queue = queue;
    if (queue) {
        list_push_front(queue, &home->in_queue);
    }
}

static void add_spare(run_state *runs, chunk *home, page_range range) {
    free_index_add(&runs->spare, &home->spare, range);
    home->spare_pages += range_pages(range);
    runs->spare_bytes += range_pages(range) * PAGE_BYTES;
}

/* All pages of a locked chunk are resident, whether or not they were ever used. So none counts as vacant. */
static void note_locked(run_state *runs, chunk *home) {
    for (page_range row = page_set_next_range(&home->free.pages, 0); row.first < CHUNK_PAGES;
         row = page_set_next_range(&home->free.pages, row.end)) {
        for (size_t at = row.first; (at = page_set_next(&home->spare.pages, at, false)) < row.end;) {
            const page_range vacant = {at, min_size(page_set_next(&home->spare.pages, at, true), row.end)};
            add_spare(runs, home, vacant);
            runs->committed += range_pages(vacant) * PAGE_BYTES;
            at = vacant.end;
        }
    }
}

static bool add_chunk(run_state *runs) {
    chunk *const fresh = chunk_new(&runs->chunks);
    if (!fresh) {
        return false;
    }
    runs->committed += BLOCK_SIZE;
    free_index_add(&runs->free, &fresh->free, usable_pages);
    enqueue(fresh, &runs->empty);
    /* Nothing has touched these pages, so this only asks whether the process locks its memory. It would split
     * a huge page, though. */
    if (!fresh->uses_huge_pages && !system_discard((char *)fresh + CHUNK_SIZE - BLOCK_SIZE, BLOCK_SIZE)) {
        note_locked(runs, fresh);
    }
    return true;
}

/* Returns how many of the pages were spare, and clears those if asked. */
static size_t visit_spare(chunk *home, page_range range, bool clears) {
    size_t pages = 0;
    for (size_t at = range.first;
         at < range.end && (at = page_set_next(&home->spare.pages, at, true)) < range.end;) {
        const page_range spare = {at, min_size(page_set_next(&home->spare.pages, at, false), range.end)};
        if (clears) {
            clear_pages(extent_of(home, spare).address, extent_of(home, spare).capacity);
        }
        pages += range_pages(spare);
        at = spare.end;
    }
    return pages;
}

/* `found` is from either index. Returns how many of its pages were spare. */
static size_t take(run_state *runs, free_place found, bool clears) {
    chunk *const home = chunk_of(found.home);
    const bool is_all_spare = found.home == &home->spare;
    const size_t pages = range_pages(found.range);
    const size_t spare = is_all_spare && !clears ? pages : visit_spare(home, found.range, clears);
    free_index_remove(&runs->spare, is_all_spare ? found : free_place_at(&home->spare, found.range));
    free_index_remove(&runs->free, is_all_spare ? free_place_at(&home->free, found.range) : found);
    home->used_pages += pages;
    home->spare_pages -= spare;
    runs->spare_bytes -= spare * PAGE_BYTES;
    runs->committed += (pages - spare) * PAGE_BYTES;
    if (home->queue == &runs->empty || home->spare_pages == 0) {
        enqueue(home, NULL);
    }
    if (home->uses_huge_pages != runs->chunks.uses_huge_pages &&
        home->used_pages + home->spare_pages > range_pages(usable_pages) / 8 * 7) {
        system_use_huge_pages(home, CHUNK_SIZE, home->uses_huge_pages = true);
    }
    poison_allow(extent_of(home, found.range).address, pages * PAGE_BYTES);
    return spare;
}

static bool spares_reserve(const run_state *runs, free_place found, urgency need) {
    if (need == ESSENTIAL || runs->free.block_count >= RESERVED_BLOCKS + CHUNK_BLOCKS) {
        return true;
    }
    const size_t lost = count_bits(chunk_of(found.home)->free.blocks & blocks_touching(found.range));
    return lost == 0 || runs->free.block_count >= RESERVED_BLOCKS + lost;
}

/* Gives a few cached runs back to their chunks. False if there were none. */
static bool evict_some(run_state *runs) {
    enum { EVICTED_TOGETHER = 8 };
    const bool had_some = runs->cache.bytes > 0;
    for (size_t i = 0; i < EVICTED_TOGETHER && runs->cache.bytes > 0; i++) {
        run_give(runs, run_cache_evict(&runs->cache));
    }
    return had_some;
}

void runs_empty_cache(run_state *runs) {
    while (evict_some(runs)) {
    }
}

/* Vacant pages are taken only once the cache is empty, since the program may have turned to other sizes for
 * good. The exception is a short run while there is little spare memory, without which the cache could never
 * fill. */
static NEVER_INLINE void *take_from_chunks(run_state *runs, page_request request, size_t spare_max) {
    const size_t pages = request.size / PAGE_BYTES;
    const size_t alignment = max_size(request.alignment / PAGE_BYTES, 1);
    const bool spares_cache = pages <= CACHED_PAGES_MAX && runs_spare(runs) < spare_max;
    do {
        free_place found = free_index_find_run(&runs->spare, pages, alignment);
        if (!found.home && (spares_cache || runs->cache.bytes == 0)) {
            found = free_index_find_run(&runs->free, pages, alignment);
        }
        if (found.home && spares_reserve(runs, found, request.need)) {
            take(runs, found, request.zeroed);
            return extent_of(chunk_of(found.home), found.range).address;
        }
    } while (spares_cache ? add_chunk(runs) || evict_some(runs) : evict_some(runs) || add_chunk(runs));
    return NULL;
}

void *run_take(run_state *runs, page_request request, size_t spare_max) {
    assert(run_can_serve(request) && request.size % PAGE_BYTES == 0);
    void *const cached =
        request.alignment <= PAGE_BYTES ? run_cache_take(&runs->cache, request.size / PAGE_BYTES) : NULL;
    if (!cached) {
        return take_from_chunks(runs, request, spare_max);
    }
    if (request.zeroed) {
        clear_pages(cached, request.size);
    }
    poison_allow(cached, request.size);
    return cached;
}

block *run_take_block(run_state *runs, urgency need, bool *is_zeroed) {
    for (;;) {
        const bool is_spare = runs->spare.block_count > 0 || runs->cache.bytes > 0;
        const free_place found = free_index_find_block(is_spare ? &runs->spare : &runs->free);
        if (!found.home || !spares_reserve(runs, found, need)) {
            if (!evict_some(runs) && !add_chunk(runs)) {
                return NULL;
            }
            continue;
        }
        chunk *const home = chunk_of(found.home);
        if (chunk_claim_slot(&runs->chunks, home)) {
            *is_zeroed = take(runs, found, false) == 0;
            return &home->blocks[found.range.first / BLOCK_PAGES];
        }
        free_index_withdraw_blocks(&runs->spare, &home->spare);
        free_index_withdraw_blocks(&runs->free, &home->free);
    }
}

bool run_extend(run_state *runs, extent run, size_t growth) {
    chunk *const home = chunk_of(run.address);
    const size_t end = range_of(run).end;
    const free_place after = free_place_at(&home->free, (page_range){end, end + growth / PAGE_BYTES});
    if (page_set_next(&home->free.pages, end, false) < after.range.end ||
        !spares_reserve(runs, after, REFUSABLE)) {
        return false;
    }
    take(runs, after, false);
    return true;
}

void run_give(run_state *runs, extent pages) {
    chunk *const home = chunk_of(pages.address);
    const page_range range = range_of(pages);
    assert(range.first >= usable_pages.first && range.end <= usable_pages.end && range.first < range.end);
    poison_forbid(pages.address, pages.capacity);
    free_index_add(&runs->free, &home->free, range);
    add_spare(runs, home, range);
    home->used_pages -= range_pages(range);
    home->last_given = runs->now;
    enqueue(home, &runs->releasable);
}

void run_recycle(run_state *runs, extent run, size_t spare_max) {
    if (run.capacity > min_size((size_t)CACHED_PAGES_MAX * PAGE_BYTES, spare_max)) {
        run_give(runs, run);
        return;
    }
    while (run_cache_is_full(&runs->cache) || runs->cache.bytes + run.capacity > spare_max) {
        run_give(runs, run_cache_evict(&runs->cache));
    }
    poison_forbid(run.address, run.capacity);
    run_cache_put(&runs->cache, run);
}

/* Discards spare pages from the chunk's end downward, since the lowest are the first to be used again.
 * Returns the bytes. If that is less than was wanted, no more of the chunk's pages can be discarded. */
static size_t discard_spare(run_state *runs, chunk *home, size_t wanted) {
    const size_t step = max_size(system_page_size() / PAGE_BYTES, 1);
    /* Otherwise the kernel would soon fill the gaps again, to make a huge page. */
    if (home->uses_huge_pages) {
        system_use_huge_pages(home, CHUNK_SIZE, home->uses_huge_pages = false);
    }
    size_t released = 0;
    for (size_t end = CHUNK_PAGES;
         released < wanted && (end = page_set_previous(&home->spare.pages, end, true));) {
        const size_t first = page_set_previous(&home->spare.pages, end, false);
        const size_t most = round_up((wanted - released - 1) / PAGE_BYTES + 1, step);
        const size_t last = round_down(end, step);
        const page_range part = {round_up(max_size(first, excess(last, most)), step), last};
        end = first;
        if (part.first >= part.end) {
            continue;
        }
        const extent pages = extent_of(home, part);
        if (!system_discard(pages.address, pages.capacity)) {
            note_locked(runs, home);
            break;
        }
        free_index_remove(&runs->spare, free_place_at(&home->spare, part));
        home->spare_pages -= range_pages(part);
        released += pages.capacity;
    }
    runs->spare_bytes -= released;
    runs->committed -= released;
    return released;
}

static size_t free_empty_chunk(run_state *runs, chunk *home) {
    assert(home->used_pages == 0 && !runs->keeps_empty_chunks);
    const size_t spare = home->spare_pages * PAGE_BYTES;
    enqueue(home, NULL);
    free_index_remove(&runs->spare, (free_place){&home->spare, usable_pages, 0});
    free_index_remove(&runs->free, (free_place){&home->free, usable_pages, 0});
    runs->spare_bytes -= spare;
    runs->committed -= spare + BLOCK_SIZE;
    chunk_free(&runs->chunks, home);
    return spare + BLOCK_SIZE;
}

bool runs_can_free_chunk(const run_state *runs) {
    return runs->empty.last && !runs->keeps_empty_chunks &&
           chunk_of(runs->empty.last)->last_given <= runs->unseen_since &&
           runs->free.block_count >= count_bits(chunk_of(runs->empty.last)->free.blocks) + RESERVED_BLOCKS;
}

void runs_set_clock(run_state *runs, uint64_t now, uint64_t unseen_since) {
    runs->now = now;
    runs->unseen_since = unseen_since;
}

void runs_keep_empty_chunks(run_state *runs, bool keeps) {
    runs->keeps_empty_chunks = keeps;
}

size_t runs_release(run_state *runs, size_t wanted) {
    size_t released = 0;
    while (released < wanted) {
        if (runs_can_free_chunk(runs)) {
            released += free_empty_chunk(runs, chunk_of(runs->empty.last));
            continue;
        }
        if (!runs->releasable.last && !evict_some(runs)) {
            break;
        }
        chunk *const oldest = chunk_of(runs->releasable.last);
        released += discard_spare(runs, oldest, min_size(wanted - released, CHUNK_SIZE));
        if (released < wanted || oldest->spare_pages == 0) {
            enqueue(oldest, oldest->used_pages == 0 ? &runs->empty : NULL);
        }
    }
    return released;
}
