#include "memory/pool.h"

#include "memory/chunk.h"

#include <assert.h>
#include <string.h>

/* A full block is used again once this share of it is free, so that cells taken together lie
 * together. It is also the share of a heap that may lie unused for that reason. */
enum { REUSE_DIVISOR = 32 };

static list *pool_of(space *memory, const block *owner) {
    return &memory->pools[owner->kind][owner->size_class];
}

static void unlist(space *memory, block *owner) {
    list_remove(pool_of(memory, owner), &owner->link);
    owner->listed = false;
}

/* The header past the last cell is cleared too, because a pointer check may read it. */
static void clear_headers(char *start, size_t cell_size) {
    for (size_t offset = 0; offset < BLOCK_SIZE; offset += cell_size) {
        memset(start + offset, 0, GRANULE_SIZE);
    }
}

static NEVER_INLINE block *add_block(space *memory, pool_kind kind, size_class class_index, purpose why) {
    block *const fresh = block_take(memory, why);
    if (!fresh) {
        return NULL;
    }
    const size_t cell_size = memory->class_size[class_index];
    const uint16_t cells = (uint16_t)(BLOCK_SIZE / cell_size);
    if (kind == POOL_NODES) {
        if (!fresh->zeroed) {
            clear_headers(block_start(fresh), cell_size);
        }
        memory->node_class[id_of(block_start(fresh)).bits >> ID_BLOCK_SHIFT] = (uint8_t)class_index;
    }
    *fresh = (block){.cell_count = cells,
                     .free_count = cells,
                     .size_class = (uint8_t)class_index,
                     .kind = (uint8_t)kind,
                     .listed = true,
                     .sweep_parity = memory->sweep_parity};
    for (size_t word = 0; word * 64 < cells; word++) {
        fresh->free[word] = block_taken_cells(fresh, word);
    }
    list_push_front(pool_of(memory, fresh), &fresh->link);
    return fresh;
}

ALWAYS_INLINE size_t take(space *memory, pool_kind kind, size_class class_index, purpose why, void **cells,
                          size_t wanted) {
    if (system_injects_failure()) {
        return 0;
    }
    list_link *const first = memory->pools[kind][class_index].first;
    block *const source =
        first ? CONTAINER_OF(first, block, link) : add_block(memory, kind, class_index, why);
    if (!source) {
        return 0;
    }
    char *const start = block_start(source);
    const size_t cell_size = memory->class_size[class_index];
    const size_t count = min_size(wanted, source->free_count);
    size_t word = source->first_free_word;
    uint64_t bits = source->free[word];
    for (size_t i = 0; i < count; i++) {
        while (bits == 0) {
            source->free[word] = 0;
            bits = source->free[++word];
        }
        cells[i] = start + (word * 64 + lowest_bit(bits)) * cell_size;
        bits &= bits - 1;
    }
    source->free[word] = bits;
    source->first_free_word = (uint8_t)word;
    source->free_count = (uint16_t)(source->free_count - count);
    if (source->free_count == 0) {
        unlist(memory, source);
    }
    return count;
}

size_t pool_take_nodes(space *memory, size_class class_index, void **cells, size_t wanted) {
    const size_t count = take(memory, POOL_NODES, class_index, FOR_OBJECT, cells, wanted);
    if (count > 0) {
        const uintptr_t first_payload = (uintptr_t)block_start(block_of(cells[0])) + GRANULE_SIZE;
        const uint64_t factor = UINT64_MAX / memory->class_size[class_index] + 2;
        memory->quick[quick_slot(first_payload)] =
            (quick_check){factor, QUICK_ORIGIN - first_payload * factor};
    }
    return count;
}

void *pool_take_raw(space *memory, size_class class_index, purpose why) {
    void *cell = NULL;
    take(memory, POOL_RAW, class_index, why, &cell, 1);
    return cell;
}

static NEVER_INLINE void relist(space *memory, block *owner) {
    list *const pool = pool_of(memory, owner);
    if (!owner->listed) {
        list_push_back(pool, &owner->link);
        owner->listed = true;
    }
    /* A pool keeps its last block, or one cell taken and given in a loop would format a block each time. */
    if (owner->free_count == owner->cell_count && pool->first != pool->last) {
        unlist(memory, owner);
        block_retire(memory, owner);
    }
}

void pool_give(space *memory, void *cell) {
    block *const owner = block_of(cell);
    const uint64_t granule = id_of(cell).bits % BLOCK_GRANULES;
    const size_t index = (size_t)(granule * memory->class_inverse[owner->size_class] >> 32);
    assert(!(owner->free[index / 64] >> (index % 64) & 1));
    owner->free[index / 64] |= (uint64_t)1 << (index % 64);
    owner->first_free_word = (uint8_t)min_size(owner->first_free_word, index / 64);
    owner->free_count++;
    if (owner->listed ? owner->free_count == owner->cell_count
                      : owner->free_count * REUSE_DIVISOR >= owner->cell_count && !owner->frozen) {
        relist(memory, owner);
    }
}

void pools_trim(space *memory) {
    for (size_t kind = 0; kind < POOL_KINDS; kind++) {
        for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
            list_link *const first = memory->pools[kind][class_index].first;
            block *const owner = first ? CONTAINER_OF(first, block, link) : NULL;
            if (owner && owner->free_count == owner->cell_count) {
                unlist(memory, owner);
                block_retire(memory, owner);
            }
        }
    }
}

void pools_use_every_cell(space *memory) {
    for (list_link *link = memory->chunks.first; link; link = link->next) {
        for (size_t i = 1; i < CHUNK_BLOCKS; i++) {
            block *const owner = &CONTAINER_OF(link, chunk, link)->blocks[i];
            if (owner->size_class != 0 && owner->free_count > 0 && !owner->listed && !owner->frozen) {
                relist(memory, owner);
            }
        }
    }
}

void pools_abandon(space *memory) {
    pools_trim(memory);
    for (size_t kind = 0; kind < POOL_KINDS; kind++) {
        for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
            const list *const pool = &memory->pools[kind][class_index];
            while (pool->first) {
                unlist(memory, CONTAINER_OF(pool->first, block, link));
            }
        }
    }
}
