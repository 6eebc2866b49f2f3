#include "memory/chunk.h"

#include "memory/poison.h"

#include <assert.h>

enum {
    USABLE_BLOCKS = CHUNK_BLOCKS - 1,
    /* Colliding chunks take address space, so the search for a free slot has to end somewhere. */
    COLLISIONS_MAX = 256
};

static_assert(sizeof(chunk) <= BLOCK_SIZE, "a chunk's header fits its first block");

void chunks_init(chunk_state *chunks, address_map_state *map, arena from) {
    chunks->map = map;
    chunks->arena = from;
}

static chunk *alloc_with_free_slot(chunk_state *chunks) {
    for (int attempt = 0; attempt < COLLISIONS_MAX; attempt++) {
        chunk *const fresh = system_alloc(chunks->arena, CHUNK_SIZE, CHUNK_SIZE, true);
        if (!fresh || address_map_has_slot_for(chunks->map, fresh)) {
            return fresh;
        }
        list_push_front(&chunks->colliding, &fresh->link);
    }
    return NULL;
}

static bool add_chunk(chunk_state *chunks, bool populates) {
    chunk *const fresh = address_map_is_full(chunks->map) ? NULL : alloc_with_free_slot(chunks);
    if (!fresh) {
        return false;
    }
    system_avoid_huge_pages(fresh, CHUNK_SIZE);
    poison_add_leak_root(fresh, CHUNK_SIZE);
    address_map_add_chunk(chunks->map, fresh);
    for (size_t i = 1; i < CHUNK_BLOCKS; i++) {
        fresh->blocks[i].is_zeroed = true;
        list_push_back(&chunks->vacant, &fresh->blocks[i].link);
    }
    fresh->vacant_count = USABLE_BLOCKS;
    list_push_front(&chunks->vacant_chunks, &fresh->vacant_link);
    list_push_front(&chunks->all, &fresh->link);
    chunks->empty_blocks += USABLE_BLOCKS;
    chunks->committed += BLOCK_SIZE;
    /* Otherwise one slice of the next major could take a page fault for the mark bits of every new chunk. */
    if (populates) {
        system_populate(fresh, sizeof *fresh);
    }
    return true;
}

static void free_chunk(chunk_state *chunks, chunk *home) {
    if (chunks->all.cursor == &home->link) {
        chunks->walk_index = 0;
    }
    list_remove(&chunks->all, &home->link);
    poison_remove_leak_root(home, CHUNK_SIZE);
    poison_allow(home, CHUNK_SIZE);
    system_free(chunks->arena, home);
}

static void remove_vacant_chunk(chunk_state *chunks, chunk *home) {
    assert(home->vacant_count == USABLE_BLOCKS && !chunks->keeps_vacant_chunks);
    for (size_t i = 1; i < CHUNK_BLOCKS; i++) {
        list_remove(&chunks->vacant, &home->blocks[i].link);
    }
    list_remove(&chunks->vacant_chunks, &home->vacant_link);
    address_map_remove_chunk(chunks->map, home);
    chunks->empty_blocks -= USABLE_BLOCKS;
    chunks->committed -= BLOCK_SIZE;
    free_chunk(chunks, home);
}

static block *take_vacant(chunk_state *chunks, bool populates) {
    block *const taken = CONTAINER_OF(chunks->vacant.first, block, link);
    chunk *const home = chunk_of(taken);
    list_remove(&chunks->vacant, &taken->link);
    if (home->vacant_count-- == USABLE_BLOCKS) {
        list_remove(&chunks->vacant_chunks, &home->vacant_link);
    }
    chunks->committed += BLOCK_SIZE;
    if (populates) {
        system_populate(block_start(taken), BLOCK_SIZE);
    }
    return taken;
}

block *chunks_take_block(chunk_state *chunks, size_t reserved, bool populates) {
    if (chunks->empty_blocks <= reserved && !add_chunk(chunks, populates)) {
        return NULL;
    }
    chunks->empty_blocks--;
    if (!chunks->spare.first) {
        return take_vacant(chunks, populates);
    }
    block *const taken = CONTAINER_OF(chunks->spare.first, block, link);
    list_remove(&chunks->spare, &taken->link);
    chunks->spare_bytes -= BLOCK_SIZE;
    return taken;
}

void chunks_retire_block(chunk_state *chunks, block *empty) {
    assert(empty->free_count == empty->cell_count && !empty->is_in_pool);
    address_map_remove_nodes(chunks->map, block_start(empty));
    empty->size_class = 0;
    empty->is_zeroed = false;
    poison_allow(block_start(empty), BLOCK_SIZE);
    list_push_front(&chunks->spare, &empty->link);
    chunks->spare_bytes += BLOCK_SIZE;
    chunks->empty_blocks++;
}

static void discard_oldest_spare(chunk_state *chunks) {
    block *const oldest = CONTAINER_OF(chunks->spare.last, block, link);
    chunk *const home = chunk_of(oldest);
    list_remove(&chunks->spare, &oldest->link);
    oldest->is_zeroed = system_discard(block_start(oldest), BLOCK_SIZE);
    list_push_back(&chunks->vacant, &oldest->link);
    if (++home->vacant_count == USABLE_BLOCKS) {
        list_push_front(&chunks->vacant_chunks, &home->vacant_link);
    }
    chunks->spare_bytes -= BLOCK_SIZE;
    chunks->committed -= BLOCK_SIZE;
}

bool chunks_can_release_vacant(const chunk_state *chunks) {
    return chunks->vacant_chunks.first && !chunks->keeps_vacant_chunks &&
           chunks->empty_blocks > USABLE_BLOCKS + RESERVED_BLOCKS;
}

void chunks_keep_vacant(chunk_state *chunks, bool keeps) {
    chunks->keeps_vacant_chunks = keeps;
}

size_t chunks_release(chunk_state *chunks, size_t wanted) {
    size_t released = 0;
    for (; released < wanted; released += BLOCK_SIZE) {
        if (chunks_can_release_vacant(chunks)) {
            remove_vacant_chunk(chunks, CONTAINER_OF(chunks->vacant_chunks.first, chunk, vacant_link));
        } else if (chunks->spare.last) {
            discard_oldest_spare(chunks);
        } else {
            break;
        }
    }
    return released;
}

void chunks_free_all(chunk_state *chunks) {
    while (chunks->all.first) {
        free_chunk(chunks, CONTAINER_OF(chunks->all.first, chunk, link));
    }
    while (chunks->colliding.first) {
        list_link *const link = chunks->colliding.first;
        list_remove(&chunks->colliding, link);
        system_free(chunks->arena, CONTAINER_OF(link, chunk, link));
    }
}

void chunks_start_walk(chunk_state *chunks) {
    list_rewind(&chunks->all);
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
    return find_node_block(&chunks->all.cursor, &chunks->walk_index);
}

chunk *chunks_next_chunk(chunk_state *chunks) {
    list_link *const link = list_advance(&chunks->all);
    return link ? CONTAINER_OF(link, chunk, link) : NULL;
}

block *node_block_after(const chunk_state *chunks, const block *previous) {
    list_link *place = previous ? &chunk_of(previous)->link : chunks->all.first;
    unsigned index = previous ? (unsigned)(previous - chunk_of(previous)->blocks) + 1 : 0;
    return find_node_block(&place, &index);
}
