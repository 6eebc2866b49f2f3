/* The header of a chunk, which fills its first block. It has a descriptor for each of the other blocks, and a
 * mark bit for each granule. Keeping these apart from the cells lets a major mark without writing to the
 * pages of objects. */
#ifndef GENGC_MEMORY_BLOCK_H
#define GENGC_MEMORY_BLOCK_H

#include "memory/free_index.h"

#include <stdbool.h>

/* A block holds either nodes and bodies (graph/payload.h), or raw cells for the collector's records. */
typedef enum { POOL_NODES, POOL_RAW, POOL_KINDS } pool_kind;

/* An annex is a run of pages with a word for each cell of a block, for a fact that many of its nodes may
 * have. */
typedef enum { ANNEX_DESTRUCTORS, ANNEX_LABELS, ANNEX_KINDS } annex_kind;

typedef struct {
    /* Written by pool.c. */
    list_link link;
    void *annexes[ANNEX_KINDS]; /* NULL until needed */
    uint16_t cell_count;
    uint16_t free_count;
    uint8_t size_class; /* 0 while its pages are no block */
    uint8_t kind;
    uint8_t first_free_word;
    bool is_in_pool;
    bool is_claimed;         /* see pool_take_claimed */
    bool is_frozen;          /* by gc_freeze: its cells are never swept or reused */
    bool sweep_parity;       /* equals that of the pools once the sweep has passed the block */
    uint16_t swept_granules; /* how far the sweep has come, while it is inside the block */

    /* Written by graph/marks.c. */
    bool has_pinned;
    bool needs_rescan;

    uint64_t free[BLOCK_CELLS_MAX / 64]; /* a bit for each cell, written by pool.c */
} block;

typedef struct {
    /* Written by chunk.c. */
    list_link link;
    bool has_slot;
    bool is_from_kernel;
    bool uses_huge_pages; /* run.c turns it off from when it discards pages until most are back */

    /* Written by run.c. */
    size_t used_pages;
    size_t spare_pages;
    uint64_t last_given; /* the `now` of the runs when it last got pages back */
    list *queue;         /* the list that `in_queue` is in, or NULL */
    list_link in_queue;
    free_pages spare;
    free_pages free;

    cell_id page_owners[CHUNK_PAGES]; /* written by pages.c */
    block blocks[CHUNK_BLOCKS];
    uint64_t marks[CHUNK_GRANULES / 64]; /* written by graph/marks.h */
} chunk;

ALWAYS_INLINE chunk *chunk_of(const void *inside) {
    return (chunk *)((uintptr_t)inside & ~(uintptr_t)(CHUNK_SIZE - 1));
}

ALWAYS_INLINE size_t page_in_chunk(const void *inside) {
    return (uintptr_t)inside % CHUNK_SIZE / PAGE_BYTES;
}

ALWAYS_INLINE block *block_of(const void *cell) {
    return &chunk_of(cell)->blocks[((uintptr_t)cell >> BLOCK_BITS) % CHUNK_BLOCKS];
}

static inline char *block_start(const block *owner) {
    chunk *const home = chunk_of(owner);
    return (char *)home + (size_t)(owner - home->blocks) * BLOCK_SIZE;
}

static inline bool block_holds_nodes(const block *owner) {
    return owner->size_class != 0 && owner->kind == POOL_NODES;
}

/* A bit for each of the cells 64 * word to 64 * word + 63, set if the cell exists and is not free. */
static inline uint64_t block_taken_cells(const block *owner, size_t word) {
    const size_t cells = excess(owner->cell_count, word * 64);
    return ~owner->free[word] & (cells >= 64 ? UINT64_MAX : ((uint64_t)1 << cells) - 1);
}

#endif
