/* A set of the pages of one chunk, as a bit for each. */
#ifndef GENGC_MEMORY_CHUNK_H
#define GENGC_MEMORY_CHUNK_H

#include "base/list.h"
#include "memory/address.h"

#include <stdbool.h>
#include <stddef.h>

enum { PAGE_SET_WORDS = CHUNK_PAGES / 64 };

typedef struct {
    uint64_t words[PAGE_SET_WORDS];
} page_set;

/* The pages from `first` up to, but not including, `end`. */
typedef struct {
    size_t first;
    size_t end;
} page_range;

static inline size_t range_pages(page_range range) {
    return range.end - range.first;
}

/* The first page from `from` on that is, or is not, in the set. CHUNK_PAGES if there is none. */
ALWAYS_INLINE size_t page_set_next(const page_set *set, size_t from, bool is_member) {
    const uint64_t flip = is_member ? 0 : UINT64_MAX;
    uint64_t wanted = UINT64_MAX << (from % 64);
    for (size_t word = from / 64; word < PAGE_SET_WORDS; word++, wanted = UINT64_MAX) {
        const uint64_t bits = (set->words[word] ^ flip) & wanted;
        if (bits) {
            return word * 64 + lowest_bit(bits);
        }
    }
    return CHUNK_PAGES;
}

/* One past the last page below `before` that is, or is not, in the set. 0 if there is none. */
ALWAYS_INLINE size_t page_set_previous(const page_set *set, size_t before, bool is_member) {
    const uint64_t flip = is_member ? 0 : UINT64_MAX;
    uint64_t wanted = UINT64_MAX >> (-before % 64);
    for (size_t word = (before + 63) / 64; word-- > 0; wanted = UINT64_MAX) {
        const uint64_t bits = (set->words[word] ^ flip) & wanted;
        if (bits) {
            return word * 64 + highest_bit(bits) + 1;
        }
    }
    return 0;
}

/* The first members in a row from `from` on. It is empty if there are none. */
ALWAYS_INLINE page_range page_set_next_range(const page_set *set, size_t from) {
    const size_t first = page_set_next(set, from, true);
    return (page_range){first, page_set_next(set, first, false)};
}

/* The range is not empty. */
ALWAYS_INLINE void page_set_assign(page_set *set, page_range range, bool is_member) {
    const size_t last = (range.end - 1) / 64;
    uint64_t bits = UINT64_MAX << (range.first % 64);
    for (size_t word = range.first / 64; word <= last; word++, bits = UINT64_MAX) {
        bits &= word == last ? UINT64_MAX >> (-range.end % 64) : UINT64_MAX;
        set->words[word] = is_member ? set->words[word] | bits : set->words[word] & ~bits;
    }
}

/* A bit for each block that has a page in the range, which is not empty. */
ALWAYS_INLINE uint64_t blocks_touching(page_range range) {
    return UINT64_MAX << (range.first / BLOCK_PAGES) & UINT64_MAX >> (63 - (range.end - 1) / BLOCK_PAGES);
}

/* A bit for each block that has all its pages in the range. */
ALWAYS_INLINE uint64_t blocks_within(page_range range) {
    const page_range whole = {round_up(range.first, BLOCK_PAGES), round_down(range.end, BLOCK_PAGES)};
    return whole.first < whole.end ? blocks_touching(whole) : 0;
}

/* Finds free pages in a row, among all the chunks of a heap.
 *
 * Each chunk has a set of its free pages, so neighbours join by themselves when they are freed. The index
 * keeps chunks in bins by their longest row, and in a list if they have a whole block free. A search takes
 * the chunk whose longest row is the shortest that fits, and then the best fit within it. That fills chunks
 * one by one, and lets the others become empty. */

/* Eight bins for each power of two. */
enum { FREE_BINS = 64 };

/* What one index knows of one chunk. All zeros has no pages, and is in no index. */
typedef struct {
    page_set pages;
    uint64_t blocks; /* a bit for each block whose pages are all in the set */
    size_t longest;  /* no row of pages is longer, though all may be shorter */
    list_link in_bin;
    list_link in_blocks;
    bool offers_no_blocks;
} free_pages;

/* All zeros is an empty index. */
typedef struct {
    size_t block_count;
    uint64_t used_bins;
    list with_blocks;
    list bins[FREE_BINS];
} free_index_state;

/* `home` is NULL if nothing was found. */
typedef struct {
    free_pages *home;
    page_range range;
    size_t longest_left; /* what `longest` will be once the range is removed, or more */
} free_place;

/* The pages are not in the set. */
void free_index_add(free_index_state *index, free_pages *home, page_range range);
/* Some of the pages may not be in the set. */
void free_index_remove(free_index_state *index, free_place place);
/* For a chunk that is of use only for runs. */
void free_index_withdraw_blocks(free_index_state *index, free_pages *home);

/* These change no set. The first page is a multiple of `alignment`, which is a power of two. */
free_place free_index_find_run(free_index_state *index, size_t pages, size_t alignment);
free_place free_index_find_block(const free_index_state *index);

/* The place of a range that no search has found. */
static inline free_place free_place_at(free_pages *home, page_range range) {
    return (free_place){home, range, home->longest};
}

/* The header of a chunk, which fills its first block. It has a descriptor for each of the other blocks, and a
 * mark bit for each granule. Keeping these apart from the cells lets a major mark without writing to the
 * pages of objects. */

/* A block holds either nodes and bodies (graph/payload.h), or raw cells for the collector's records. */
typedef enum { POOL_NODES, POOL_RAW, POOL_KINDS } pool_kind;

/* An annex is a run of pages with a word for each cell of a block, for a fact that many of its nodes may
 * have. */
typedef enum { METADATA_DESTRUCTORS, METADATA_LABELS, METADATA_KINDS } metadata_kind;

typedef struct {
    /* Written by pool.c. */
    list_link link;
    void *metadata[METADATA_KINDS]; /* NULL until needed */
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

/* The chunks of a heap: where they come from, which of them have ids, and walks over their blocks. run.h
 * deals with the pages inside.
 *
 * Only cells need ids. So a chunk takes its slot in the address map when it gets its first block, and chunks
 * that have only runs do not count against the limit that ids put on a heap. */

typedef struct {
    address_map_state *map;
    list with_slot; /* its cursor and `walk_index` are the place of the walk */
    list without_slot;
    unsigned walk_index;
    bool uses_huge_pages;
} chunk_state;

/* `chunks` is all zeros. */
void chunks_init(chunk_state *chunks, address_map_state *map);
void chunks_free_all(chunk_state *chunks);
void chunks_use_huge_pages(chunk_state *chunks, bool wanted);

/* A chunk of zeros whose slot is free. NULL without memory, or if no slot is. */
chunk *chunk_new(chunk_state *chunks);
void chunk_free(chunk_state *chunks, chunk *home);
/* Makes sure that the chunk has its slot. False if another has taken it meanwhile. */
bool chunk_claim_slot(chunk_state *chunks, chunk *home);

/* A walk over the blocks of nodes, or else over the chunks with slots, that can stop and resume while blocks
 * come and go. It may miss those taken since its start. A heap has one such walk at a time. The last two
 * return NULL at the end. */
void chunks_start_walk(chunk_state *chunks);
block *chunks_next_block(chunk_state *chunks);
chunk *chunks_next_chunk(chunk_state *chunks);

/* For a walk during which nothing changes: the block of nodes after `previous`, or for NULL the first. */
block *node_block_after(const chunk_state *chunks, const block *previous);

/* What stands for a heap in the page map. */
ALWAYS_INLINE tenant_id tenant_of(const address_map_state *map) {
    return (tenant_id){map};
}

/* Zeroes memory that has been used before, without making any more of it resident. A program that takes a
 * large zeroed object and touches little of it thus pays only for what it touches. */

/* Takes whole pages of PAGE_BYTES. */
void clear_pages(char *start, size_t size);

#endif
