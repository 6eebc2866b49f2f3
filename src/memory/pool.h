/* The cells of blocks. A free cell of a block of nodes has a header that ends in a zero word. */
#ifndef GENGC_MEMORY_POOL_H
#define GENGC_MEMORY_POOL_H

#include "memory/space.h"

/* Takes up to `wanted` node cells from one block, in address order. Returns how many: 0 without memory. */
size_t pool_take_nodes(space *memory, size_class class_index, void **cells, size_t wanted);
void *pool_take_raw(space *memory, size_class class_index, purpose why);
void pool_give(space *memory, void *cell);

/* Retires the one empty block that each pool may keep. */
void pools_trim(space *memory);
/* A block that is nearly full gives no cells, so that those taken together lie together. This makes all such
 * blocks give theirs, for when there is no other memory. */
void pools_use_every_cell(space *memory);
/* Stops taking cells from every block now in use, so that a forked child does not write to them. */
void pools_abandon(space *memory);

/* The cells 64 * word onward of a block that have been taken, as bits. */
static inline uint64_t block_taken_cells(const block *owner, size_t word) {
    const size_t cells = excess(owner->cell_count, word * 64);
    return ~owner->free[word] & (cells >= 64 ? UINT64_MAX : ((uint64_t)1 << cells) - 1);
}

#endif
