/* The part of a large link set that needs no hashing: a bitmap for each block that has many members, with a
 * bit for each granule. The bitmaps take a 128th of the blocks that they cover, so they stay in the
 * processor's cache long after a table has left it. NULL stands for no bitmaps. */
#ifndef GENGC_GRAPH_LINK_BITMAPS_H
#define GENGC_GRAPH_LINK_BITMAPS_H

#include "memory/space.h"

enum { LINK_BATCH_MAX = 64, BITMAP_WORDS = BLOCK_GRANULES / 64 };

/* Stands for each of these ids `times` over. A repeated member comes in several batches of a walk. */
typedef struct {
    size_t count;
    uint64_t times;
    cell_id ids[LINK_BATCH_MAX];
} link_batch;

typedef struct {
    size_t members; /* never 0 */
    uint64_t words[BITMAP_WORDS];
} link_bitmap;

typedef struct {
    size_t bytes;    /* of this and all bitmaps */
    uint32_t length; /* no later block has a bitmap */
    uint32_t capacity;
    cell_id by_block[]; /* indexed by the blocks' ranks; 0 for one without a bitmap */
} link_bitmaps;

/* Adds a member whose block has no bitmap yet, unless that would take more than `bytes_max` in all, or there
 * is no memory. */
bool bitmaps_add_first(space_state *space, link_bitmaps **bitmaps, uint32_t rank, size_t bytes_max);
/* False if it is not there. */
bool bitmaps_remove(space_state *space, link_bitmaps *bitmaps, uint32_t rank);
/* Gives the members from the word `*cursor` on, which starts at 0, and moves that on. A batch may be empty,
 * since no call searches far. False at the end. */
bool bitmaps_next(const space_state *space, const link_bitmaps *bitmaps, uint32_t *cursor, link_batch *batch);
/* A member of the last bitmap, or the id 0 if a short search finds none. It frees the index once that has no
 * bitmaps. */
cell_id bitmaps_last(space_state *space, link_bitmaps **bitmaps);
void bitmaps_free(space_state *space, link_bitmaps **bitmaps);

/* NULL if the block of that rank has none. */
ALWAYS_INLINE link_bitmap *bitmap_of(const space_state *space, const link_bitmaps *bitmaps, uint32_t rank) {
    const uint32_t index = rank / BLOCK_GRANULES;
    return bitmaps && index < bitmaps->length && bitmaps->by_block[index].bits
               ? cell_at(&space->map, bitmaps->by_block[index])
               : NULL;
}

ALWAYS_INLINE bool bitmap_has(const link_bitmap *bitmap, uint32_t rank) {
    return bitmap->words[rank / 64 % BITMAP_WORDS] >> rank % 64 & 1;
}

ALWAYS_INLINE void bitmap_add(link_bitmap *bitmap, uint32_t rank) {
    assert(!bitmap_has(bitmap, rank));
    bitmap->words[rank / 64 % BITMAP_WORDS] |= (uint64_t)1 << rank % 64;
    bitmap->members++;
}

/* If it was the last member, the caller has to free the bitmap. */
ALWAYS_INLINE void bitmap_remove(link_bitmap *bitmap, uint32_t rank) {
    assert(bitmap_has(bitmap, rank));
    bitmap->words[rank / 64 % BITMAP_WORDS] &= ~((uint64_t)1 << rank % 64);
    bitmap->members--;
}

#endif
