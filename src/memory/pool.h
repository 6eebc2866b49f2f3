/* Cuts blocks into cells. A pool is the list of the blocks of one kind and size class that have cells to
 * give.
 *
 * In a block of nodes, the header of every free cell ends in a zero word. That is how a stale pointer is told
 * from a live one, and whoever gives a node's cell back has to keep it so. */
#ifndef GENGC_MEMORY_POOL_H
#define GENGC_MEMORY_POOL_H

#include "memory/pages.h"

typedef struct {
    pages_state *pages;
    address_map_state *map;
    bool sweep_parity; /* flips when a sweep starts, which makes every block unswept in one step */
    bool has_frozen_blocks;
    size_t free_bytes; /* of the cells that the blocks in all pools have to give */
    list blocks[POOL_KINDS][CLASS_COUNT];
} pool_state;

/* `pools` is all zeros. */
void pools_init(pool_state *pools, pages_state *pages, address_map_state *map);

/* Takes up to `wanted` cells for nodes from one block, in address order. Returns how many, or 0 without
 * memory. */
size_t pool_take_nodes(pool_state *pools, size_class class_index, void **cells, size_t wanted);
/* The same for a thread of a shared heap, from the block `*claim`, which is replaced when it is NULL or full.
 * No other thread gets cells from a claimed block. Otherwise the cells that two threads keep reusing would
 * come to lie among each other, and they would write to the same cache lines. */
size_t pool_take_claimed(pool_state *pools, size_class class_index, block **claim, void **cells,
                         size_t wanted);
void pool_end_claim(pool_state *pools, block **claim);
void *pool_take_raw(pool_state *pools, size_class class_index, urgency need);
void pool_give(pool_state *pools, void *cell);
/* Faster where neighbours in the array are of one block. */
void pool_give_all(pool_state *pools, void *const *cells, size_t count);

/* Makes the annex if the block has none. NULL without memory. Its words start as 0. */
void *block_metadata(pool_state *pools, block *owner, metadata_kind kind, urgency need);

/* Retires the one empty block that each pool may keep. */
void pools_trim(pool_state *pools);
/* A block that is nearly full is in no pool. This puts all such blocks back, for when there is no other
 * memory. */
void pools_use_every_cell(pool_state *pools);
/* Stops using the free cells of all present blocks, so that a forked child does not write to their pages. */
void pools_abandon(pool_state *pools);
void block_freeze(pool_state *pools, block *owner);

/* The sweep's progress is kept here because a block that is formatted during a sweep must count as swept. */
void pools_start_sweep(pool_state *pools);

static inline void block_note_swept_to(block *owner, size_t granules) {
    owner->swept_granules = (uint16_t)granules;
}

static inline void block_note_swept(const pool_state *pools, block *owner) {
    owner->sweep_parity = pools->sweep_parity;
    owner->swept_granules = 0;
}

ALWAYS_INLINE bool block_is_swept(const pool_state *pools, const block *owner) {
    return owner->sweep_parity == pools->sweep_parity;
}

/* Whether the sweep under way has yet to reach this cell. */
ALWAYS_INLINE bool is_unswept(const pool_state *pools, const void *cell) {
    const block *const owner = block_of(cell);
    return !block_is_swept(pools, owner) && id_of(cell).bits % BLOCK_GRANULES >= owner->swept_granules;
}

#endif
