#include "memory/chunk.h"

#include <assert.h>

static_assert(sizeof(chunk) <= BLOCK_SIZE, "a chunk's header fits its first block");

/* Addresses that are 64 GiB apart share an index. So this tries the places of one free index after another,
 * further and further below `near`. */
static chunk *map_at_free_index(address_map_state *map, uintptr_t near) {
    enum { ATTEMPTS_MAX = 256 };
    const uintptr_t period = (uintptr_t)CHUNK_INDEXES * CHUNK_SIZE;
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

/* jemalloc cannot be asked for a place. In a heap that spans over 64 GiB its chunk may have an index that is
 * taken, and then the kernel is asked instead. */
static chunk *alloc_with_free_index(address_map_state *map) {
    chunk *const offered = address_map_is_full(map) ? NULL : source_alloc(CHUNK_SIZE, CHUNK_SIZE);
    if (!offered || address_map_has_room_for(map, offered)) {
        return offered;
    }
    const uintptr_t near = (uintptr_t)offered;
    source_free(offered, CHUNK_SIZE);
    return map_at_free_index(map, near);
}

chunk *chunk_new(chunk_state *chunks) {
    chunk *const fresh = alloc_with_free_index(&chunks->map);
    if (!fresh) {
        return NULL;
    }
    if (!page_map_prepare(fresh, CHUNK_SIZE)) {
        give_back(fresh);
        return NULL;
    }
    system_use_huge_pages(fresh, CHUNK_SIZE, chunks->uses_huge_pages);
    fresh->uses_huge_pages = chunks->uses_huge_pages;
    page_map_set(fresh, CHUNK_SIZE, &chunks->map, NULL);
    address_map_lower_floor(&chunks->map, fresh);
    poison_add_leak_root(fresh, CHUNK_SIZE);
    list_push_front(&chunks->unindexed, &fresh->link);
    return fresh;
}

bool chunk_claim_index(chunk_state *chunks, chunk *home) {
    if (!home->has_index && address_map_has_room_for(&chunks->map, home)) {
        address_map_add_chunk(&chunks->map, home);
        list_remove(&chunks->unindexed, &home->link);
        list_push_front(&chunks->indexed, &home->link);
        home->has_index = true;
    }
    return home->has_index;
}

void chunk_free(chunk_state *chunks, chunk *home) {
    if (chunks->indexed.cursor == &home->link) {
        chunks->walk_block = 0;
    }
    if (home->has_index) {
        address_map_remove_chunk(&chunks->map, home);
    }
    list_remove(home->has_index ? &chunks->indexed : &chunks->unindexed, &home->link);
    page_map_shrink(home, CHUNK_SIZE, 0);
    poison_remove_leak_root(home, CHUNK_SIZE);
    poison_allow(home, CHUNK_SIZE);
    give_back(home);
}

void chunks_free_all(chunk_state *chunks) {
    for (list_link *link; (link = chunks->indexed.first ? chunks->indexed.first : chunks->unindexed.first);) {
        chunk_free(chunks, CONTAINER_OF(link, chunk, link));
    }
}

static void advise_all(const list *chunks, bool wanted) {
    for (list_link *link = chunks->first; link; link = link->next) {
        chunk *const home = CONTAINER_OF(link, chunk, link);
        system_use_huge_pages(home, CHUNK_SIZE, wanted);
        home->uses_huge_pages = wanted;
    }
}

void chunks_use_huge_pages(chunk_state *chunks, bool wanted) {
    chunks->uses_huge_pages = wanted;
    advise_all(&chunks->indexed, wanted);
    advise_all(&chunks->unindexed, wanted);
}

page_mask block_pages_under(const block *owner, size_t first, size_t end) {
    const size_t cell_size = class_size[owner->size_class];
    const size_t unit = system_page_size();
    const size_t from = (first * cell_size & -unit) / PAGE_BYTES;
    const size_t to = ((min_size(end * cell_size, BLOCK_SIZE) + unit - 1) & -unit) / PAGE_BYTES;
    return (page_mask)((1U << to) - (1U << from));
}

static size_t cell_at_offset(const block *owner, size_t offset) {
    return cell_index((cell_id){(uint32_t)(offset / GRANULE_SIZE)}, owner->size_class);
}

uint64_t block_cells_on(const block *owner, page_mask pages, size_t word) {
    uint64_t cells = 0;
    for (unsigned left = pages & block_pages_under(owner, word * 64, word * 64 + 64); left;
         left &= left - 1) {
        const size_t start = (size_t)lowest_bit(left) * PAGE_BYTES;
        cells |= cells_below(cell_at_offset(owner, start + PAGE_BYTES - 1) + 1, word) &
                 ~cells_below(cell_at_offset(owner, start), word);
    }
    return cells & cells_below(owner->cell_count, word);
}

void chunks_start_walk(chunk_state *chunks) {
    list_rewind(&chunks->indexed);
    chunks->walk_block = 0;
}

/* Searches from the block `*number` of the chunk `*place`, and leaves the two just past what it finds. */
static block *find_node_block(list_link **place, unsigned *number) {
    for (; *place; *place = (*place)->next, *number = 0) {
        while (*number < CHUNK_BLOCKS) {
            block *const candidate = &CONTAINER_OF(*place, chunk, link)->blocks[(*number)++];
            if (block_holds_nodes(candidate)) {
                return candidate;
            }
        }
    }
    return NULL;
}

block *chunks_next_block(chunk_state *chunks) {
    return find_node_block(&chunks->indexed.cursor, &chunks->walk_block);
}

chunk *chunks_next_chunk(chunk_state *chunks) {
    list_link *const link = list_advance(&chunks->indexed);
    return link ? CONTAINER_OF(link, chunk, link) : NULL;
}

block *chunks_block_after(const chunk_state *chunks, const block *previous) {
    list_link *place = previous ? &chunk_of(previous)->link : chunks->indexed.first;
    unsigned number = previous ? (unsigned)(previous - chunk_of(previous)->blocks) + 1 : 0;
    return find_node_block(&place, &number);
}
