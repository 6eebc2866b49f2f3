#include "memory/pool.h"

#include "memory/system.h"

#include <assert.h>
#include <string.h>

/* A full block returns to its pool only once this share of it is free, so that cells which are taken together
 * lie together. The price is that this share of a heap may lie unused. */
enum { REUSE_DIVISOR = 32 };

void pools_init(pool_state *pools, pages_state *pages, address_map_state *map) {
    pools->pages = pages;
    pools->map = map;
}

static list *pool_of(pool_state *pools, const block *owner) {
    return &pools->blocks[owner->kind][owner->size_class];
}

static size_t free_bytes_of(const block *owner) {
    return (size_t)owner->free_count * class_size[owner->size_class];
}

static void leave_pool(pool_state *pools, block *owner) {
    pools->free_bytes -= free_bytes_of(owner);
    list_remove(pool_of(pools, owner), &owner->link);
    owner->is_in_pool = false;
}

static size_t metadata_size(const block *owner) {
    return round_up(owner->cell_count * sizeof(void *), PAGE_BYTES);
}

void *block_metadata(pool_state *pools, block *owner, metadata_kind kind, urgency need) {
    if (!owner->metadata[kind]) {
        const extent annex = pages_take(
            pools->pages, (page_request){.size = metadata_size(owner), .need = need, .zeroed = true});
        /* A thread of a shared heap may read this without the lock, and then writes to the pages. */
        __atomic_store_n(&owner->metadata[kind], annex.address, __ATOMIC_RELEASE);
    }
    return owner->metadata[kind];
}

static void retire(pool_state *pools, block *empty) {
    for (metadata_kind kind = 0; kind < METADATA_KINDS; kind++) {
        if (empty->metadata[kind]) {
            pages_give(pools->pages, (extent){empty->metadata[kind], metadata_size(empty)});
        }
    }
    leave_pool(pools, empty);
    address_map_remove_nodes(pools->map, block_start(empty));
    empty->size_class = 0;
    run_give(&pools->pages->runs, (extent){block_start(empty), BLOCK_SIZE});
}

/* Where the next cell would start after the last is cleared too, because a pointer check may read there. */
static void clear_headers(char *start, size_t cell_size) {
    for (size_t offset = 0; offset < BLOCK_SIZE; offset += cell_size) {
        memset(start + offset, 0, GRANULE_SIZE);
    }
}

static NEVER_INLINE block *add_block(pool_state *pools, pool_kind kind, size_class class_index,
                                     urgency need) {
    bool is_zeroed = false;
    block *const fresh = pages_take_block(pools->pages, need, &is_zeroed);
    if (!fresh) {
        return NULL;
    }
    if (kind == POOL_NODES) {
        if (!is_zeroed) {
            clear_headers(block_start(fresh), class_size[class_index]);
        }
        address_map_add_nodes(pools->map, block_start(fresh), class_index);
    }
    const uint16_t cells = (uint16_t)(BLOCK_SIZE / class_size[class_index]);
    *fresh = (block){.cell_count = cells,
                     .free_count = cells,
                     .size_class = (uint8_t)class_index,
                     .kind = (uint8_t)kind,
                     .is_in_pool = true};
    block_note_swept(pools, fresh);
    for (size_t word = 0; word * 64 < cells; word++) {
        fresh->free[word] = block_taken_cells(fresh, word);
    }
    list_push_front(pool_of(pools, fresh), &fresh->link);
    pools->free_bytes += free_bytes_of(fresh);
    return fresh;
}

/* NULL without memory. */
ALWAYS_INLINE block *first_block(pool_state *pools, pool_kind kind, size_class class_index, urgency need) {
    if (system_injects_failure()) {
        return NULL;
    }
    list_link *const first = pools->blocks[kind][class_index].first;
    return first ? CONTAINER_OF(first, block, link) : add_block(pools, kind, class_index, need);
}

ALWAYS_INLINE size_t take_cells(pool_state *pools, block *source, void **cells, size_t wanted) {
    if (!source) {
        return 0;
    }
    assert(source->free_count > 0 && !source->is_frozen);
    char *const start = block_start(source);
    const size_t cell_size = class_size[source->size_class];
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
    pools->free_bytes -= source->is_in_pool ? count * cell_size : 0;
    if (source->free_count == 0 && source->is_in_pool) {
        leave_pool(pools, source);
    }
    return count;
}

size_t pool_take_nodes(pool_state *pools, size_class class_index, void **cells, size_t wanted) {
    const size_t count =
        take_cells(pools, first_block(pools, POOL_NODES, class_index, REFUSABLE), cells, wanted);
    /* New objects are the ones that calls are about to name, so their block gets the quick check. */
    if (count > 0) {
        address_map_make_quick(pools->map, block_start(block_of(cells[0])), class_index);
    }
    return count;
}

void *pool_take_raw(pool_state *pools, size_class class_index, urgency need) {
    void *cell = NULL;
    take_cells(pools, first_block(pools, POOL_RAW, class_index, need), &cell, 1);
    return cell;
}

static NEVER_INLINE void rejoin_pool_or_retire(pool_state *pools, block *owner) {
    list *const pool = pool_of(pools, owner);
    if (!owner->is_in_pool) {
        list_push_back(pool, &owner->link);
        owner->is_in_pool = true;
        pools->free_bytes += free_bytes_of(owner);
    }
    /* A pool keeps its last block. Otherwise a loop that takes and gives one cell would format a block each
     * time. */
    if (owner->free_count == owner->cell_count && pool->first != pool->last) {
        retire(pools, owner);
    }
}

void pool_end_claim(pool_state *pools, block **claim) {
    if (*claim) {
        (*claim)->is_claimed = false;
        if ((*claim)->free_count > 0) {
            rejoin_pool_or_retire(pools, *claim);
        }
        *claim = NULL;
    }
}

size_t pool_take_claimed(pool_state *pools, size_class class_index, block **claim, void **cells,
                         size_t wanted) {
    if (!*claim || (*claim)->free_count == 0) {
        pool_end_claim(pools, claim);
        if (!(*claim = first_block(pools, POOL_NODES, class_index, REFUSABLE))) {
            return 0;
        }
        leave_pool(pools, *claim);
        (*claim)->is_claimed = true;
        address_map_make_quick(pools->map, block_start(*claim), class_index);
    }
    return take_cells(pools, *claim, cells, wanted);
}

/* Whether a block that is in no pool may join one. */
ALWAYS_INLINE bool may_rejoin(const block *owner) {
    return !owner->is_frozen && !owner->is_claimed;
}

/* Returns the word of the block's bitmap that it has changed. */
ALWAYS_INLINE size_t mark_free(block *owner, size_class class_index, const void *cell) {
    const size_t index = cell_index(id_of(cell), class_index);
    assert(block_taken_cells(owner, index / 64) >> (index % 64) & 1);
    owner->free[index / 64] |= (uint64_t)1 << (index % 64);
    return index / 64;
}

ALWAYS_INLINE void count_free(pool_state *pools, block *owner, size_t cells, size_t first_word) {
    owner->first_free_word = (uint8_t)min_size(owner->first_free_word, first_word);
    owner->free_count = (uint16_t)(owner->free_count + cells);
    pools->free_bytes += owner->is_in_pool ? cells * class_size[owner->size_class] : 0;
    if (owner->is_in_pool ? owner->free_count == owner->cell_count
                          : owner->free_count * REUSE_DIVISOR >= owner->cell_count && may_rejoin(owner)) {
        rejoin_pool_or_retire(pools, owner);
    }
}

void pool_give(pool_state *pools, void *cell) {
    block *const owner = block_of(cell);
    count_free(pools, owner, 1, mark_free(owner, owner->size_class, cell));
}

void pool_give_all(pool_state *pools, void *const *cells, size_t count) {
    while (count > 0) {
        const uintptr_t in_block = (uintptr_t)cells[count - 1];
        block *const owner = block_of(cells[count - 1]);
        const size_class class_index = owner->size_class;
        const size_t before = count;
        size_t first_word = SIZE_MAX;
        do {
            first_word = min_size(first_word, mark_free(owner, class_index, cells[--count]));
        } while (count > 0 && ((uintptr_t)cells[count - 1] ^ in_block) < BLOCK_SIZE);
        count_free(pools, owner, before - count, first_word);
    }
}

void pools_trim(pool_state *pools) {
    for (size_t kind = 0; kind < POOL_KINDS; kind++) {
        for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
            list_link *const first = pools->blocks[kind][class_index].first;
            block *const owner = first ? CONTAINER_OF(first, block, link) : NULL;
            if (owner && owner->free_count == owner->cell_count) {
                retire(pools, owner);
            }
        }
    }
}

void pools_use_every_cell(pool_state *pools) {
    for (list_link *link = pools->pages->runs.chunks.with_slot.first; link; link = link->next) {
        for (size_t i = 1; i < CHUNK_BLOCKS; i++) {
            block *const owner = &CONTAINER_OF(link, chunk, link)->blocks[i];
            if (owner->size_class != 0 && owner->free_count > 0 && !owner->is_in_pool && may_rejoin(owner)) {
                rejoin_pool_or_retire(pools, owner);
            }
        }
    }
}

void pools_abandon(pool_state *pools) {
    pools_trim(pools);
    for (size_t kind = 0; kind < POOL_KINDS; kind++) {
        for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
            const list *const pool = &pools->blocks[kind][class_index];
            while (pool->first) {
                leave_pool(pools, CONTAINER_OF(pool->first, block, link));
            }
        }
    }
}

void block_freeze(pool_state *pools, block *owner) {
    assert(!owner->is_in_pool && !owner->is_claimed);
    owner->is_frozen = true;
    pools->has_frozen_blocks = true;
}

void pools_start_sweep(pool_state *pools) {
    pools->sweep_parity = !pools->sweep_parity;
}
