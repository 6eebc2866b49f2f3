#include "graph/link_bitmaps.h"

#include <string.h>

/* One call looks at this many places of the index, or words of a bitmap. */
enum { SEARCH_MAX = 64, INDEX_FIRST_CAPACITY = 2 * CHUNK_BLOCKS };

static size_t index_size(size_t capacity) {
    return sizeof(link_bitmaps) + capacity * sizeof(cell_id);
}

static bool grow_index(space_state *space, link_bitmaps **bitmaps, uint32_t capacity) {
    link_bitmaps *const before = *bitmaps;
    link_bitmaps *const grown = space_alloc(space, index_size(capacity));
    if (!grown) {
        return false;
    }
    memset(grown, 0, index_size(capacity));
    if (before) {
        memcpy(grown, before, index_size(before->length));
        grown->bytes -= index_size(before->capacity);
        space_free(space, before, index_size(before->capacity));
    }
    grown->capacity = capacity;
    grown->bytes += index_size(capacity);
    *bitmaps = grown;
    return true;
}

bool bitmaps_add_first(space_state *space, link_bitmaps **bitmaps, uint32_t rank, size_t bytes_max) {
    assert(!bitmap_of(space, *bitmaps, rank));
    const uint32_t index = rank / BLOCK_GRANULES;
    const uint32_t capacity = *bitmaps ? (*bitmaps)->capacity : 0;
    const uint32_t needed =
        index < capacity ? capacity : 2U << highest_bit(index | (INDEX_FIRST_CAPACITY - 1));
    const size_t bytes = (*bitmaps ? (*bitmaps)->bytes : 0) + (needed - capacity) * sizeof(cell_id);
    if (bytes + sizeof(link_bitmap) > bytes_max ||
        (index >= capacity && !grow_index(space, bitmaps, needed))) {
        return false;
    }
    link_bitmap *const fresh = space_alloc(space, sizeof *fresh);
    if (!fresh) {
        return false;
    }
    *fresh = (link_bitmap){0};
    bitmap_add(fresh, rank);
    (*bitmaps)->by_block[index] = id_of(fresh);
    (*bitmaps)->length = (uint32_t)max_size((*bitmaps)->length, index + 1);
    (*bitmaps)->bytes += sizeof *fresh;
    return true;
}

bool bitmaps_remove(space_state *space, link_bitmaps *bitmaps, uint32_t rank) {
    link_bitmap *const bitmap = bitmap_of(space, bitmaps, rank);
    if (!bitmap || !bitmap_has(bitmap, rank)) {
        return false;
    }
    bitmap_remove(bitmap, rank);
    if (bitmap->members == 0) {
        space_free(space, bitmap, sizeof *bitmap);
        bitmaps->by_block[rank / BLOCK_GRANULES].bits = 0;
        bitmaps->bytes -= sizeof *bitmap;
    }
    return true;
}

bool bitmaps_next(const space_state *space, const link_bitmaps *bitmaps, uint32_t *cursor,
                  link_batch *batch) {
    if (!bitmaps || *cursor / BITMAP_WORDS >= bitmaps->length) {
        return false;
    }
    size_t count = 0;
    uint32_t word = *cursor;
    for (size_t step = 0; step < SEARCH_MAX && word / BITMAP_WORDS < bitmaps->length; step++) {
        const link_bitmap *const bitmap = bitmap_of(space, bitmaps, word * 64);
        const size_t before = count;
        uint64_t bits = bitmap ? bitmap->words[word % BITMAP_WORDS] : 0;
        for (const cell_id first = id_of_rank(&space->map, word * 64); bits && count < LINK_BATCH_MAX;
             bits &= bits - 1) {
            batch->ids[count++] = (cell_id){first.bits + lowest_bit(bits)};
        }
        /* A word that does not fit is left whole for the next batch. */
        if (bits) {
            count = before;
            break;
        }
        word += bitmap ? 1 : BITMAP_WORDS - word % BITMAP_WORDS;
    }
    *cursor = word;
    batch->count = count;
    batch->times = 1;
    return true;
}

cell_id bitmaps_last(space_state *space, link_bitmaps **bitmaps) {
    link_bitmaps *const index = *bitmaps;
    for (size_t step = 0; step < SEARCH_MAX && index->length > 0; step++, index->length--) {
        const uint32_t start = (index->length - 1) * BLOCK_GRANULES;
        const link_bitmap *const bitmap = bitmap_of(space, index, start);
        for (uint32_t word = 0; bitmap && word < BITMAP_WORDS; word++) {
            if (bitmap->words[word]) {
                return id_of_rank(&space->map, start + word * 64 + lowest_bit(bitmap->words[word]));
            }
        }
    }
    if (index->bytes == index_size(index->capacity)) {
        bitmaps_free(space, bitmaps);
    }
    return id_of(NULL);
}

void bitmaps_free(space_state *space, link_bitmaps **bitmaps) {
    link_bitmaps *const index = *bitmaps;
    if (!index) {
        return;
    }
    for (uint32_t at = 0; at < index->length && index->bytes > index_size(index->capacity); at++) {
        space_free(space, bitmap_of(space, index, at * BLOCK_GRANULES), sizeof(link_bitmap));
    }
    space_free(space, index, index_size(index->capacity));
    *bitmaps = NULL;
}
