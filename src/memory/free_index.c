#include "memory/free_index.h"

#include <assert.h>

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

void free_index_add(free_index_state *index, free_pages *home, page_range range) {
    assert(page_set_next(&home->pages, range.first, true) >= range.end);
    page_set_assign(&home->pages, range, true);
    const page_range joined = {page_set_previous(&home->pages, range.first, false),
                               page_set_next(&home->pages, range.end, false)};
    set_longest(index, home, max_size(home->longest, range_pages(joined)));
    if (!home->offers_no_blocks) {
        set_blocks(index, home, home->blocks | blocks_within(joined));
    }
}

void free_index_remove(free_index_state *index, free_place place) {
    page_set_assign(&place.home->pages, place.range, false);
    set_longest(index, place.home, place.longest_left);
    set_blocks(index, place.home, place.home->blocks & ~blocks_touching(place.range));
}

void free_index_withdraw_blocks(free_index_state *index, free_pages *home) {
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

free_place free_index_find_run(free_index_state *index, size_t pages, size_t alignment) {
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

free_place free_index_find_block(const free_index_state *index) {
    if (!index->with_blocks.first) {
        return (free_place){0};
    }
    free_pages *const home = CONTAINER_OF(index->with_blocks.first, free_pages, in_blocks);
    const size_t first = (size_t)lowest_bit(home->blocks) * BLOCK_PAGES;
    return free_place_at(home, (page_range){first, first + BLOCK_PAGES});
}
