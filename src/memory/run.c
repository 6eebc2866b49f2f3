#include "memory/run.h"

#include <assert.h>

/* Sets of pages. */

/* The pages from `first` up to, but not including, `end`. */
typedef struct {
    size_t first;
    size_t end;
} page_range;

static size_t range_pages(page_range range) {
    return range.end - range.first;
}

/* The first page from `from` on that is, or is not, in the set. CHUNK_PAGES if there is none. */
ALWAYS_INLINE size_t page_set_next(const page_set *set, size_t from, bool is_member) {
    const uint64_t flip = is_member ? 0 : UINT64_MAX;
    uint64_t wanted = UINT64_MAX << (from % 64);
    for (size_t word = from / 64; word < PAGE_SET_WORDS; word++, wanted = UINT64_MAX) {
        const uint64_t bits = (set->words[word] ^ flip) & wanted;
        if (bits) {
            return word * 64 + lowest_bit(bits);
        }
    }
    return CHUNK_PAGES;
}

/* One past the last page below `before` that is, or is not, in the set. 0 if there is none. */
ALWAYS_INLINE size_t page_set_previous(const page_set *set, size_t before, bool is_member) {
    const uint64_t flip = is_member ? 0 : UINT64_MAX;
    uint64_t wanted = UINT64_MAX >> (-before % 64);
    for (size_t word = (before + 63) / 64; word-- > 0; wanted = UINT64_MAX) {
        const uint64_t bits = (set->words[word] ^ flip) & wanted;
        if (bits) {
            return word * 64 + highest_bit(bits) + 1;
        }
    }
    return 0;
}

/* The first members in a row from `from` on. It is empty if there are none. */
ALWAYS_INLINE page_range page_set_next_range(const page_set *set, size_t from) {
    const size_t first = page_set_next(set, from, true);
    return (page_range){first, page_set_next(set, first, false)};
}

/* The range is not empty. */
ALWAYS_INLINE void page_set_assign(page_set *set, page_range range, bool is_member) {
    const size_t last = (range.end - 1) / 64;
    uint64_t bits = UINT64_MAX << (range.first % 64);
    for (size_t word = range.first / 64; word <= last; word++, bits = UINT64_MAX) {
        bits &= word == last ? UINT64_MAX >> (-range.end % 64) : UINT64_MAX;
        set->words[word] = is_member ? set->words[word] | bits : set->words[word] & ~bits;
    }
}

/* A bit for each block that has a page in the range, which is not empty. */
ALWAYS_INLINE uint64_t blocks_touching(page_range range) {
    return UINT64_MAX << (range.first / BLOCK_PAGES) & UINT64_MAX >> (63 - (range.end - 1) / BLOCK_PAGES);
}

/* A bit for each block that has all its pages in the range. */
ALWAYS_INLINE uint64_t blocks_within(page_range range) {
    const page_range whole = {round_up(range.first, BLOCK_PAGES), round_down(range.end, BLOCK_PAGES)};
    return whole.first < whole.end ? blocks_touching(whole) : 0;
}

/* The free index. Each chunk has a set of its free pages, so neighbours join by themselves when they are
 * freed. The index keeps chunks in bins by their longest row, and in a list if they have a whole block free.
 * A search takes the chunk whose longest row is the shortest that fits, and then the best fit within it. That
 * fills chunks one by one, and lets the others become empty. */

/* `home` is NULL if nothing was found. */
typedef struct {
    free_pages *home;
    page_range range;
    size_t longest_left; /* what `longest` will be once the range is removed, or more */
} free_place;

/* The place of a range that no search has found. */
static free_place free_place_at(free_pages *home, page_range range) {
    return (free_place){home, range, home->longest};
}

/* The bin of the wanted length also has chunks whose rows are a little too short. A search passes over this
 * many. */
enum { MISSES_MAX = 4 };

static size_t bin_of(size_t pages) {
    const size_t shift = highest_bit(pages | 8) - 3;
    return shift * 8 + (pages >> shift);
}

/* A chunk without free pages is in no bin. */
static void set_longest(free_index_state *index, free_pages *home, size_t longest) {
    const size_t before = bin_of(home->longest);
    const size_t after = bin_of(longest);
    home->longest = longest;
    if (before != after && before > 0) {
        list_remove(&index->bins[before], &home->in_bin);
        index->used_bins &= ~((uint64_t)(index->bins[before].first == NULL) << before);
    }
    if (before != after && after > 0) {
        list_push_front(&index->bins[after], &home->in_bin);
        index->used_bins |= (uint64_t)1 << after;
    }
}

static void set_blocks(free_index_state *index, free_pages *home, uint64_t blocks) {
    if (blocks == home->blocks) {
        return;
    }
    if (home->blocks == 0) {
        list_push_front(&index->with_blocks, &home->in_blocks);
    } else if (blocks == 0) {
        list_remove(&index->with_blocks, &home->in_blocks);
    }
    const size_t changed = count_bits(blocks ^ home->blocks);
    index->block_count += blocks > home->blocks ? changed : -changed;
    home->blocks = blocks;
}

/* The pages are not in the set. */
static void free_index_add(free_index_state *index, free_pages *home, page_range range) {
    assert(page_set_next(&home->pages, range.first, true) >= range.end);
    page_set_assign(&home->pages, range, true);
    const page_range joined = {page_set_previous(&home->pages, range.first, false),
                               page_set_next(&home->pages, range.end, false)};
    set_longest(index, home, max_size(home->longest, range_pages(joined)));
    if (!home->offers_no_blocks) {
        set_blocks(index, home, home->blocks | blocks_within(joined));
    }
}

/* Some of the pages may not be in the set. */
static void free_index_remove(free_index_state *index, free_place place) {
    page_set_assign(&place.home->pages, place.range, false);
    set_longest(index, place.home, place.longest_left);
    set_blocks(index, place.home, place.home->blocks & ~blocks_touching(place.range));
}

/* For a chunk that is of use only for runs. */
static void free_index_withdraw_blocks(free_index_state *index, free_pages *home) {
    home->offers_no_blocks = true;
    set_blocks(index, home, 0);
}

/* Finds the shortest row of at least `needed` pages. If there is none, it corrects the chunk's `longest`. */
static free_place best_row(free_index_state *index, free_pages *home, size_t needed) {
    page_range best = {0, SIZE_MAX};
    size_t longest = 0;
    size_t second = 0;
    for (page_range row = page_set_next_range(&home->pages, 0); row.first < CHUNK_PAGES;
         row = page_set_next_range(&home->pages, row.end)) {
        const size_t length = range_pages(row);
        best = length >= needed && length < range_pages(best) ? row : best;
        second = max_size(second, min_size(length, longest));
        longest = max_size(longest, length);
    }
    if (longest < needed) {
        set_longest(index, home, longest);
        return (free_place){0};
    }
    return (free_place){home, best, range_pages(best) == longest ? second : longest};
}

/* It changes no set. The first page is a multiple of `alignment`, which is a power of two. */
static free_place free_index_find_run(free_index_state *index, size_t pages, size_t alignment) {
    const size_t needed = pages + alignment - 1;
    assert(pages > 0 && needed < CHUNK_PAGES);
    uint64_t wanted_bins = UINT64_MAX << bin_of(needed);
    for (size_t misses = 0; index->used_bins & wanted_bins;) {
        list *const bin = &index->bins[lowest_bit(index->used_bins & wanted_bins)];
        free_pages *const home = CONTAINER_OF(bin->first, free_pages, in_bin);
        if (home->longest < needed) {
            list_remove(bin, &home->in_bin);
            list_push_back(bin, &home->in_bin);
            wanted_bins <<= ++misses == MISSES_MAX || bin->first == bin->last;
            continue;
        }
        free_place found = best_row(index, home, needed);
        if (found.home) {
            const page_range row = found.range;
            found.range.first = round_up(row.first, alignment);
            found.range.end = found.range.first + pages;
            found.longest_left = max_size(found.longest_left,
                                          max_size(found.range.first - row.first, row.end - found.range.end));
            return found;
        }
    }
    return (free_place){0};
}

static free_place free_index_find_block(const free_index_state *index) {
    if (!index->with_blocks.first) {
        return (free_place){0};
    }
    free_pages *const home = CONTAINER_OF(index->with_blocks.first, free_pages, in_blocks);
    const size_t first = (size_t)lowest_bit(home->blocks) * BLOCK_PAGES;
    return free_place_at(home, (page_range){first, first + BLOCK_PAGES});
}

/* The run cache. */

void run_cache_put(run_cache_state *cache, extent run) {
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

void *run_cache_take(run_cache_state *cache, size_t pages) {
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

extent run_cache_evict(run_cache_state *cache) {
    assert(cache->lengths != 0);
    const uint64_t longer = cache->lengths & (UINT64_MAX - 1) << cache->last_evicted;
    cache->last_evicted = lowest_bit(longer ? longer : cache->lengths);
    const size_t pages = cache->last_evicted + (size_t)1;
    return (extent){run_cache_take(cache, pages), pages * PAGE_BYTES};
}

/* Taking, giving and releasing. */

static const page_range usable_pages = {BLOCK_PAGES, CHUNK_PAGES};

static extent extent_of(chunk *home, page_range range) {
    return (extent){(char *)home + range.first * PAGE_BYTES, range_pages(range) * PAGE_BYTES};
}

static page_range range_of(extent pages) {
    const size_t first = page_in_chunk(pages.address);
    return (page_range){first, first + pages.capacity / PAGE_BYTES};
}

/* Moves a chunk to the front of `releasable` or `empty`, or with NULL out of both. */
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
static size_t count_spare(chunk *home, page_range range, bool clears) {
    size_t pages = 0;
    for (size_t at = range.first;
         at < range.end && (at = page_set_next(&home->spare.pages, at, true)) < range.end;) {
        const page_range spare = {at, min_size(page_set_next(&home->spare.pages, at, false), range.end)};
        if (clears) {
            system_clear(extent_of(home, spare).address, extent_of(home, spare).capacity);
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
    const size_t spare = is_all_spare && !clears ? pages : count_spare(home, found.range, clears);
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
        home->used_pages - home->vacant_in_blocks + home->spare_pages > range_pages(usable_pages) / 8 * 7) {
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
        system_clear(cached, request.size);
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
        if (chunk_claim_index(&runs->chunks, home)) {
            *is_zeroed = take(runs, found, false) == 0;
            runs->block_bytes += BLOCK_SIZE;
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

/* The pages are free afterwards, and vacant unless the caller makes them spare. */
static void add_free(run_state *runs, extent pages) {
    chunk *const home = chunk_of(pages.address);
    const page_range range = range_of(pages);
    assert(range.first >= usable_pages.first && range.end <= usable_pages.end && range.first < range.end);
    poison_forbid(pages.address, pages.capacity);
    free_index_add(&runs->free, &home->free, range);
    home->used_pages -= range_pages(range);
    home->last_given = runs->now;
    enqueue(home, &runs->releasable);
}

void run_give(run_state *runs, extent pages) {
    add_free(runs, pages);
    add_spare(runs, chunk_of(pages.address), range_of(pages));
}

/* The first pages of the mask that lie in a row. It is not empty. */
static page_mask first_row(page_mask pages) {
    return pages & (page_mask) ~(pages + (pages & -pages));
}

static extent extent_of_row(const block *owner, page_mask row) {
    return (extent){block_start(owner) + (size_t)lowest_bit(row) * PAGE_BYTES,
                    (size_t)count_bits(row) * PAGE_BYTES};
}

void run_give_block(run_state *runs, const block *owner, page_mask vacant) {
    chunk_of(owner)->vacant_in_blocks -= count_bits(vacant);
    runs->block_bytes -= BLOCK_SIZE;
    add_free(runs, (extent){block_start(owner), BLOCK_SIZE});
    for (page_mask left = (page_mask)~vacant; left; left ^= first_row(left)) {
        add_spare(runs, chunk_of(owner), range_of(extent_of_row(owner, first_row(left))));
    }
}

/* With huge pages the kernel would soon fill the gap again. */
static bool discard(chunk *home, extent pages) {
    if (home->uses_huge_pages) {
        system_use_huge_pages(home, CHUNK_SIZE, home->uses_huge_pages = false);
    }
    return system_discard(pages.address, pages.capacity);
}

page_mask run_vacate_in_block(run_state *runs, const block *owner, page_mask pages) {
    page_mask left = pages;
    while (left && discard(chunk_of(owner), extent_of_row(owner, first_row(left)))) {
        left ^= first_row(left);
    }
    chunk_of(owner)->vacant_in_blocks += count_bits(pages ^ left);
    runs->committed -= (size_t)count_bits(pages ^ left) * PAGE_BYTES;
    return pages ^ left;
}

void run_commit_in_block(run_state *runs, const block *owner, page_mask vacant) {
    chunk_of(owner)->vacant_in_blocks -= count_bits(vacant);
    runs->committed += (size_t)count_bits(vacant) * PAGE_BYTES;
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
        if (!discard(home, pages)) {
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
