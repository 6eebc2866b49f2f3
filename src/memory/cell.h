/* The units of memory, and the 32-bit ids that stand for addresses.
 *
 *   chunk  4 MiB from jemalloc, aligned to its size
 *   page   4 KiB of a chunk, whatever the size of the kernel's pages
 *   block  16 pages, cut into cells of one size
 *   cell   a whole number of 16-byte granules
 *
 * A cell's id is bits 4 to 35 of its address. It takes half the room of a pointer, so three links fit in a
 * 16-byte node. address_map.h turns an id back into an address. */
#ifndef GENGC_MEMORY_CELL_H
#define GENGC_MEMORY_CELL_H

#include "base/compiler.h"

#include <stdbool.h>

enum {
    GRANULE_BITS = 4,
    PAGE_BYTES = 4096,
    BLOCK_BITS = 16,
    CHUNK_BITS = 22,
    GRANULE_SIZE = 1 << GRANULE_BITS,
    BLOCK_SIZE = 1 << BLOCK_BITS,
    CHUNK_SIZE = 1 << CHUNK_BITS,
    ID_BLOCK_SHIFT = BLOCK_BITS - GRANULE_BITS,
    ID_CHUNK_SHIFT = CHUNK_BITS - GRANULE_BITS,
    BLOCK_GRANULES = 1 << ID_BLOCK_SHIFT,
    CHUNK_GRANULES = 1 << ID_CHUNK_SHIFT,
    CHUNK_BLOCKS = CHUNK_SIZE / BLOCK_SIZE,
    CHUNK_PAGES = CHUNK_SIZE / PAGE_BYTES,
    BLOCK_PAGES = BLOCK_SIZE / PAGE_BYTES,
    BLOCK_CELLS_MAX = BLOCK_GRANULES / 2
};

/* The first block of a chunk holds no cells, so no cell has an id below BLOCK_GRANULES. The id 0 means none,
 * and is also what id_of gives for NULL. */
typedef struct {
    uint32_t bits;
} cell_id;

typedef struct {
    void *address;
    size_t capacity;
} extent;

ALWAYS_INLINE bool extent_has(extent range, const void *address) {
    return (uintptr_t)address - (uintptr_t)range.address < range.capacity;
}

ALWAYS_INLINE cell_id id_of(const void *cell) {
    return (cell_id){(uint32_t)((uintptr_t)cell >> GRANULE_BITS)};
}

#endif
