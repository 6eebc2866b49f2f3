/* Finds free pages in a row, among all the chunks of a heap.
 *
 * Each chunk has a set of its free pages, so neighbours join by themselves when they are freed. The index
 * keeps chunks in bins by their longest row, and in a list if they have a whole block free. A search takes
 * the chunk whose longest row is the shortest that fits, and then the best fit within it. That fills chunks
 * one by one, and lets the others become empty. */
#ifndef GENGC_MEMORY_FREE_INDEX_H
#define GENGC_MEMORY_FREE_INDEX_H

#include "base/list.h"
#include "memory/page_set.h"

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

#endif
