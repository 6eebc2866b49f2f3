#include "memory/chunk.h"

#include "memory/address.h"
#include "memory/system.h"

#include <assert.h>
#include <string.h>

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

static_assert(sizeof(chunk) <= BLOCK_SIZE, "a chunk's header fits its first block");

void chunks_init(chunk_state *chunks, address_map_state *map) {
    chunks->map = map;
}

/* Addresses that are 64 GiB apart share a slot. So this tries the places of one free slot after another,
 * further and further below `near`. */
static chunk *map_at_free_slot(address_map_state *map, uintptr_t near) {
    enum { ATTEMPTS_MAX = 256 };
    const uintptr_t period = (uintptr_t)CHUNK_SLOTS * CHUNK_SIZE;
    uintptr_t place = address_map_free_place_below(map, near);
    for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
        chunk *const fresh = system_map_at(place, CHUNK_SIZE, true);
        if (fresh) {
            fresh->is_from_kernel = true;
            return fresh;
        }
        place =
            address_map_free_place_below(map, place > 2 * period ? place - period : near - place % period);
    }
    return NULL;
}

static void give_back(chunk *home) {
    (home->is_from_kernel ? system_unmap : source_free)(home, CHUNK_SIZE);
}

/* jemalloc cannot be asked for a place. In a heap that spans over 64 GiB its chunk may have a slot that is
 * taken, and then the kernel is asked instead. */
static chunk *alloc_with_free_slot(address_map_state *map) {
    chunk *const offered = address_map_is_full(map) ? NULL : source_alloc(CHUNK_SIZE, CHUNK_SIZE);
    if (!offered || address_map_has_slot_for(map, offered)) {
        return offered;
    }
    const uintptr_t near = (uintptr_t)offered;
    source_free(offered, CHUNK_SIZE);
    return map_at_free_slot(map, near);
}

chunk *chunk_new(chunk_state *chunks) {
    chunk *const fresh = alloc_with_free_slot(chunks->map);
    if (!fresh) {
        return NULL;
    }
    if (!page_map_prepare(fresh, CHUNK_SIZE)) {
        give_back(fresh);
        return NULL;
    }
    system_use_huge_pages(fresh, CHUNK_SIZE, chunks->uses_huge_pages);
    fresh->uses_huge_pages = chunks->uses_huge_pages;
    page_map_set(fresh, CHUNK_SIZE, tenant_of(chunks->map), NULL);
    poison_add_leak_root(fresh, CHUNK_SIZE);
    list_push_front(&chunks->without_slot, &fresh->link);
    return fresh;
}

bool chunk_claim_slot(chunk_state *chunks, chunk *home) {
    if (!home->has_slot && address_map_has_slot_for(chunks->map, home)) {
        address_map_add_chunk(chunks->map, home);
        list_remove(&chunks->without_slot, &home->link);
        list_push_front(&chunks->with_slot, &home->link);
        home->has_slot = true;
    }
    return home->has_slot;
}

void chunk_free(chunk_state *chunks, chunk *home) {
    if (chunks->with_slot.cursor == &home->link) {
        chunks->walk_index = 0;
    }
    if (home->has_slot) {
        address_map_remove_chunk(chunks->map, home);
    }
    list_remove(home->has_slot ? &chunks->with_slot : &chunks->without_slot, &home->link);
    page_map_shrink(home, CHUNK_SIZE, 0);
    poison_remove_leak_root(home, CHUNK_SIZE);
    poison_allow(home, CHUNK_SIZE);
    give_back(home);
}

void chunks_free_all(chunk_state *chunks) {
    for (list_link *link;
         (link = chunks->with_slot.first ? chunks->with_slot.first : chunks->without_slot.first);) {
        chunk_free(chunks, CONTAINER_OF(link, chunk, link));
    }
}

static void advise_all(const list *members, bool wanted) {
    for (list_link *link = members->first; link; link = link->next) {
        chunk *const home = CONTAINER_OF(link, chunk, link);
        system_use_huge_pages(home, CHUNK_SIZE, wanted);
        home->uses_huge_pages = wanted;
    }
}

void chunks_use_huge_pages(chunk_state *chunks, bool wanted) {
    if (wanted != chunks->uses_huge_pages) {
        chunks->uses_huge_pages = wanted;
        advise_all(&chunks->with_slot, wanted);
        advise_all(&chunks->without_slot, wanted);
    }
}

void chunks_start_walk(chunk_state *chunks) {
    list_rewind(&chunks->with_slot);
    chunks->walk_index = 0;
}

/* Searches from the block `*index` of the chunk `*place`, and leaves the two just past what it finds. */
static block *find_node_block(list_link **place, unsigned *index) {
    for (; *place; *place = (*place)->next, *index = 0) {
        while (*index < CHUNK_BLOCKS) {
            block *const candidate = &CONTAINER_OF(*place, chunk, link)->blocks[(*index)++];
            if (block_holds_nodes(candidate)) {
                return candidate;
            }
        }
    }
    return NULL;
}

block *chunks_next_block(chunk_state *chunks) {
    return find_node_block(&chunks->with_slot.cursor, &chunks->walk_index);
}

chunk *chunks_next_chunk(chunk_state *chunks) {
    list_link *const link = list_advance(&chunks->with_slot);
    return link ? CONTAINER_OF(link, chunk, link) : NULL;
}

block *node_block_after(const chunk_state *chunks, const block *previous) {
    list_link *place = previous ? &chunk_of(previous)->link : chunks->with_slot.first;
    unsigned index = previous ? (unsigned)(previous - chunk_of(previous)->blocks) + 1 : 0;
    return find_node_block(&place, &index);
}

/* Fewer pages in a row than this are not worth a system call. */
enum { DISCARDED_PAGES_MIN = 16 };

/* Reading a page that was never touched leaves it without memory of its own. */
static bool clear_if_written(char *page) {
    if (page[0] == 0 && memcmp(page, page + 1, PAGE_BYTES - 1) == 0) {
        return false;
    }
    memset(page, 0, PAGE_BYTES);
    return true;
}

/* Pages that the last user wrote to will probably be written again, so they stay. But reading an untouched
 * page costs a fault. So after a stretch of those, a longer one is discarded unread, and each is twice the
 * last. */
void clear_pages(char *start, size_t size) {
    poison_allow(start, size);
    const size_t page_size = system_page_size();
    const size_t least = DISCARDED_PAGES_MIN * page_size;
    const char *const end = start + size;
    size_t unwritten = 0;
    for (char *at = start; at < end;) {
        const size_t skipped = min_size(unwritten, round_down((size_t)(end - at), page_size));
        if (skipped >= least && (uintptr_t)at % page_size == 0) {
            const bool is_discarded = system_discard(at, skipped);
            at += is_discarded ? skipped : 0;
            unwritten = is_discarded ? unwritten + skipped : 0;
        }
        if (at < end) {
            unwritten = clear_if_written(at) ? 0 : unwritten + PAGE_BYTES;
            at += PAGE_BYTES;
        }
    }
}
