/* The chunks of a heap: their headers, where they come from, and walks over their blocks. run.h hands out the
 * pages inside.
 *
 * The header fills a chunk's first block. It has a descriptor for each of the other blocks, and a mark bit
 * for each granule. Keeping these apart from the cells lets a major mark without writing to the pages of
 * objects.
 *
 * Only cells need ids. So a chunk takes its index in the address map when it gets its first block, and chunks
 * that have only runs do not count against the limit that ids put on a heap. */
#ifndef GENGC_MEMORY_CHUNK_H
#define GENGC_MEMORY_CHUNK_H

#include "base/list.h"
#include "memory/address.h"

enum { PAGE_SET_WORDS = CHUNK_PAGES / 64 };

/* A set of the pages of one chunk, as a bit for each. */
typedef struct {
    uint64_t words[PAGE_SET_WORDS];
} page_set;

/* What a free index (run.c) knows of one chunk. All zeros has no pages, and is in no index. */
typedef struct {
    page_set pages;
    uint64_t blocks; /* a bit for each block whose pages are all in the set */
    size_t longest;  /* no row of pages is longer, though all may be shorter */
    list_link in_bin;
    list_link in_blocks;
    bool offers_no_blocks;
} free_pages;

/* A block holds either nodes and medium payloads (graph/payload.h), or raw cells for the collector's records.
 */
typedef enum { POOL_NODES, POOL_RAW, POOL_KINDS } pool_kind;

/* Side metadata is a run of pages with a word for each cell of a block, for a fact that many of its nodes may
 * have. */
typedef enum { METADATA_DESTRUCTORS, METADATA_LABELS, METADATA_STAND_INS, METADATA_KINDS } metadata_kind;

/* A set of the pages of one block, as a bit for each. */
typedef uint16_t page_mask;

/* The lists of a pool (space.h), in the order in which they give cells. */
typedef enum {
    BIN_NONE,  /* the block is full, or nearly so, or is claimed or frozen */
    BIN_DENSE, /* at least half of its cells are taken */
    BIN_HALF,  /* less than half */
    BIN_QUARTER,
    BIN_EIGHTH,
    BIN_VACANT, /* its only free cells, or nearly, are on vacant pages */
    BINS
} pool_bin;

typedef struct {
    /* Written by space.c. */
    list_link link;
    list_link in_unexamined;
    void *metadata[METADATA_KINDS]; /* NULL until needed */
    uint16_t cell_count;
    uint16_t free_count;
    /* Pages that have gone back to the kernel. The cells that touch one count as neither free nor taken. */
    page_mask vacant_pages;
    uint16_t vacant_cells;
    /* It stays in its bin while `free_count` is from the first of these to just below the second. */
    uint16_t least_free;
    uint16_t refiled_at;
    uint8_t size_class; /* 0 while its pages are no block */
    uint8_t kind;
    uint8_t first_free_word;
    uint8_t bin;
    bool is_unexamined;
    bool is_claimed;         /* see pool_take_claimed */
    bool is_frozen;          /* by gc_freeze: its cells are never swept or reused */
    bool sweep_parity;       /* equals that of the pools once the sweep has passed the block */
    uint16_t swept_granules; /* how far the sweep has come, while it is inside the block */

    /* Written by graph/marks.c. */
    bool has_pinned;
    bool needs_rescan;

    bool has_owned; /* ever; written by mutator/owned.h */

    uint64_t free[BLOCK_CELLS_MAX / 64]; /* a bit for each cell, written by space.c */
} block;

typedef struct {
    /* Written by chunk.c. */
    list_link link;
    bool has_index;
    bool is_from_kernel;
    bool uses_huge_pages; /* run.c turns it off from when it discards pages until most are back */

    /* Written by run.c. */
    size_t used_pages;
    size_t spare_pages;
    size_t vacant_in_blocks; /* of the used pages */
    uint64_t last_given;     /* the `now` of the runs when it last got pages back */
    list *queue;             /* the list that `in_queue` is in, or NULL */
    list_link in_queue;
    free_pages spare;
    free_pages free;

    cell_id page_owners[CHUNK_PAGES]; /* written by pages.c */
    block blocks[CHUNK_BLOCKS];
    uint64_t marks[CHUNK_GRANULES / 64]; /* written by graph/marks.h */
} chunk;

/* All zeros has no chunks. */
typedef struct {
    list indexed; /* its cursor and `walk_block` are the place of the walk */
    list unindexed;
    unsigned walk_block;
    bool uses_huge_pages;
    address_map_state map;
} chunk_state;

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

/* These three give a bit for each of the cells 64 * word to 64 * word + 63. */

static inline uint64_t cells_below(size_t end, size_t word) {
    const size_t cells = excess(end, word * 64);
    return cells >= 64 ? UINT64_MAX : ((uint64_t)1 << cells) - 1;
}

/* The cells that have a byte on one of the pages. */
uint64_t block_cells_on(const block *owner, page_mask pages, size_t word);

static inline uint64_t block_taken_cells(const block *owner, size_t word) {
    const uint64_t vacant =
        UNLIKELY(owner->vacant_pages) ? block_cells_on(owner, owner->vacant_pages, word) : 0;
    return ~owner->free[word] & ~vacant & cells_below(owner->cell_count, word);
}

/* The pages that the cells from `first` up to `end` have a byte on, rounded out to the kernel's pages. */
page_mask block_pages_under(const block *owner, size_t first, size_t end);

void chunks_free_all(chunk_state *chunks);
void chunks_use_huge_pages(chunk_state *chunks, bool wanted);

/* A chunk of zeros whose index is free. NULL without memory, or if every index is taken. */
chunk *chunk_new(chunk_state *chunks);
void chunk_free(chunk_state *chunks, chunk *home);
/* Makes sure that the chunk has its index. False if another has taken it meanwhile. */
bool chunk_claim_index(chunk_state *chunks, chunk *home);

/* A walk over the blocks of nodes, or else over the chunks with an index, that can stop and resume while
 * blocks come and go. It may miss those taken since its start. A heap has one such walk at a time. NULL is
 * its end. */
void chunks_start_walk(chunk_state *chunks);
block *chunks_next_block(chunk_state *chunks);
chunk *chunks_next_chunk(chunk_state *chunks);

/* For a walk during which nothing changes: the block of nodes after `previous`, or for NULL the first. */
block *chunks_block_after(const chunk_state *chunks, const block *previous);

#endif
