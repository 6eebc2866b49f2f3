#include "memory/chunk.h"

#include "memory/poison.h"
#include "memory/release.h"

#include <assert.h>

enum {
    USABLE_BLOCKS = CHUNK_BLOCKS - 1,
    /* Objects leave these to bookkeeping, so that links are still recorded when the system says no. */
    RESERVED_BLOCKS = 12,
    COLLISIONS_MAX = 256
};

static_assert(sizeof(chunk) <= BLOCK_SIZE, "a chunk's header fits its first block");

/* Below this a heap touches pages one by one, so that a small heap stays small. */
static const size_t populate_from_bytes = 8 * MIB;

static size_t slot_of(const chunk *home) {
    return id_of(home).bits >> ID_CHUNK_SHIFT;
}

static chunk *alloc_with_free_slot(space *memory) {
    for (int attempt = 0; attempt < COLLISIONS_MAX; attempt++) {
        chunk *const fresh = system_alloc(memory->arena, CHUNK_SIZE, CHUNK_SIZE, true);
        if (!fresh || memory->chunk_bias[slot_of(fresh)] == 0) {
            return fresh;
        }
        list_push_front(&memory->colliding_chunks, &fresh->link);
    }
    return NULL;
}

static bool add_chunk(space *memory) {
    unsigned rank = memory->lowest_free_rank;
    while (rank < CHUNK_SLOTS && (memory->ranks_in_use[rank / 64] >> (rank % 64) & 1)) {
        rank++;
    }
    memory->lowest_free_rank = rank;
    chunk *const fresh = rank < CHUNK_SLOTS ? alloc_with_free_slot(memory) : NULL;
    if (!fresh) {
        return false;
    }
    system_avoid_huge_pages(fresh, CHUNK_SIZE);
    poison_add_leak_root(fresh, CHUNK_SIZE);
    const size_t slot = slot_of(fresh);
    memory->chunk_bias[slot] = (uintptr_t)fresh - (slot << CHUNK_BITS) + 1;
    memory->ranks_in_use[rank / 64] |= (uint64_t)1 << (rank % 64);
    memory->rank_of_slot[slot] = (uint16_t)rank;
    memory->slot_of_rank[rank] = (uint16_t)slot;
    for (size_t i = 1; i < CHUNK_BLOCKS; i++) {
        fresh->blocks[i].zeroed = true;
        list_push_back(&memory->vacant, &fresh->blocks[i].link);
    }
    fresh->vacant_count = USABLE_BLOCKS;
    list_push_front(&memory->vacant_chunks, &fresh->vacant_link);
    list_push_front(&memory->chunks, &fresh->link);
    memory->empty_blocks += USABLE_BLOCKS;
    memory->committed += BLOCK_SIZE;
    /* Otherwise one slice of the next major could fault in the mark bits of every new chunk. */
    if (memory->committed >= populate_from_bytes) {
        system_populate(fresh, sizeof *fresh);
    }
    return true;
}

static void free_chunk(space *memory, chunk *home) {
    if (memory->chunks.cursor == &home->link) {
        memory->walk_index = 0;
    }
    list_remove(&memory->chunks, &home->link);
    poison_remove_leak_root(home, CHUNK_SIZE);
    if (memory->poisoned) {
        poison_allow(home, CHUNK_SIZE);
    }
    system_free(memory->arena, home);
}

static void remove_vacant_chunk(space *memory, chunk *home) {
    for (size_t i = 1; i < CHUNK_BLOCKS; i++) {
        list_remove(&memory->vacant, &home->blocks[i].link);
    }
    list_remove(&memory->vacant_chunks, &home->vacant_link);
    const unsigned rank = memory->rank_of_slot[slot_of(home)];
    memory->ranks_in_use[rank / 64] &= ~((uint64_t)1 << (rank % 64));
    memory->lowest_free_rank = (unsigned)min_size(memory->lowest_free_rank, rank);
    memory->chunk_bias[slot_of(home)] = 0;
    memory->empty_blocks -= USABLE_BLOCKS;
    memory->committed -= BLOCK_SIZE;
    free_chunk(memory, home);
}

static block *take_vacant(space *memory) {
    block *const taken = CONTAINER_OF(memory->vacant.first, block, link);
    chunk *const home = chunk_of(taken);
    list_remove(&memory->vacant, &taken->link);
    if (home->vacant_count-- == USABLE_BLOCKS) {
        list_remove(&memory->vacant_chunks, &home->vacant_link);
    }
    memory->committed += BLOCK_SIZE;
    if (memory->committed >= populate_from_bytes) {
        system_populate(block_start(taken), BLOCK_SIZE);
    }
    return taken;
}

block *block_take(space *memory, purpose why) {
    if (why == FOR_OBJECT && !space_admits(memory, BLOCK_SIZE)) {
        return NULL;
    }
    if (!memory->spare.first) {
        space_release_for_growth(memory, BLOCK_SIZE);
    }
    if (memory->empty_blocks <= (why == FOR_OBJECT ? RESERVED_BLOCKS : 0) && !add_chunk(memory)) {
        return NULL;
    }
    memory->empty_blocks--;
    if (!memory->spare.first) {
        return take_vacant(memory);
    }
    block *const taken = CONTAINER_OF(memory->spare.first, block, link);
    list_remove(&memory->spare, &taken->link);
    memory->spare_blocks_bytes -= BLOCK_SIZE;
    return taken;
}

void block_retire(space *memory, block *empty) {
    memory->node_class[id_of(block_start(empty)).bits >> ID_BLOCK_SHIFT] = 0;
    memory->quick[quick_slot((uintptr_t)block_start(empty))] = (quick_check){0};
    empty->size_class = 0;
    empty->zeroed = false;
    if (memory->poisoned) {
        poison_allow(block_start(empty), BLOCK_SIZE);
    }
    list_push_front(&memory->spare, &empty->link);
    memory->spare_blocks_bytes += BLOCK_SIZE;
    memory->empty_blocks++;
}

static void discard_oldest_spare(space *memory) {
    block *const oldest = CONTAINER_OF(memory->spare.last, block, link);
    chunk *const home = chunk_of(oldest);
    list_remove(&memory->spare, &oldest->link);
    oldest->zeroed = system_discard(block_start(oldest), BLOCK_SIZE);
    list_push_back(&memory->vacant, &oldest->link);
    if (++home->vacant_count == USABLE_BLOCKS) {
        list_push_front(&memory->vacant_chunks, &home->vacant_link);
    }
    memory->spare_blocks_bytes -= BLOCK_SIZE;
    memory->committed -= BLOCK_SIZE;
}

bool chunks_can_release_vacant(const space *memory) {
    return memory->vacant_chunks.first && !memory->keeps_chunks &&
           memory->empty_blocks > USABLE_BLOCKS + RESERVED_BLOCKS;
}

size_t chunks_release(space *memory, size_t wanted) {
    size_t released = 0;
    for (; released < wanted; released += BLOCK_SIZE) {
        if (chunks_can_release_vacant(memory)) {
            remove_vacant_chunk(memory, CONTAINER_OF(memory->vacant_chunks.first, chunk, vacant_link));
        } else if (memory->spare.last) {
            discard_oldest_spare(memory);
        } else {
            break;
        }
    }
    return released;
}

void chunks_free_all(space *memory) {
    while (memory->chunks.first) {
        free_chunk(memory, CONTAINER_OF(memory->chunks.first, chunk, link));
    }
    while (memory->colliding_chunks.first) {
        list_link *const link = memory->colliding_chunks.first;
        list_remove(&memory->colliding_chunks, link);
        system_free(memory->arena, CONTAINER_OF(link, chunk, link));
    }
}

void block_walk_start(space *memory) {
    list_rewind(&memory->chunks);
    memory->walk_index = 0;
}

/* The first block of nodes from `*index` in the chunk `*place` onward. It leaves the two just past it. */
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

block *block_walk_next(space *memory) {
    return find_node_block(&memory->chunks.cursor, &memory->walk_index);
}

block *node_block_after(const space *memory, const block *previous) {
    list_link *place = previous ? &chunk_of(previous)->link : memory->chunks.first;
    unsigned index = previous ? (unsigned)(previous - chunk_of(previous)->blocks) + 1 : 0;
    return find_node_block(&place, &index);
}
