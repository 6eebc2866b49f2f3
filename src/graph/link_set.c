#include "graph/link_set.h"

#include <string.h>

/* One call looks at this many places of the index, or words of a bitmap. */
enum { SEARCH_MAX = 64, INDEX_FIRST_CAPACITY = 2 * CHUNK_BLOCKS };

static size_t index_size(size_t capacity) {
    return sizeof(link_bitmaps) + capacity * sizeof(cell_id);
}

static void bitmaps_free(space_state *space, link_bitmaps **bitmaps) {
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

/* Adds a member whose block has no bitmap yet, unless that would take more than `bytes_max` in all, or there
 * is no memory. */
static bool bitmaps_add_first(space_state *space, link_bitmaps **bitmaps, uint32_t rank, size_t bytes_max) {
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

/* False if the member is not there. */
static bool bitmaps_remove(space_state *space, link_bitmaps *bitmaps, uint32_t rank) {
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

/* Gives the members from the word `*cursor` on, which starts at 0, and moves that on. A batch may be empty,
 * since no call searches far. False at the end. */
static bool bitmaps_next(const space_state *space, const link_bitmaps *bitmaps, uint32_t *cursor,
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
        for (const cell_id first = id_of_rank(space_map(space), word * 64); bits && count < LINK_BATCH_MAX;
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

/* A member of the last bitmap, or the id 0 if a short search finds none. It frees the index once that has no
 * bitmaps. */
static cell_id bitmaps_last(space_state *space, link_bitmaps **bitmaps) {
    link_bitmaps *const index = *bitmaps;
    for (size_t step = 0; step < SEARCH_MAX && index->length > 0; step++, index->length--) {
        const uint32_t start = (index->length - 1) * BLOCK_GRANULES;
        const link_bitmap *const bitmap = bitmap_of(space, index, start);
        for (uint32_t word = 0; bitmap && word < BITMAP_WORDS; word++) {
            if (bitmap->words[word]) {
                return id_of_rank(space_map(space), start + word * 64 + lowest_bit(bitmap->words[word]));
            }
        }
    }
    if (index->bytes == index_size(index->capacity)) {
        bitmaps_free(space, bitmaps);
    }
    return id_of(NULL);
}

enum {
    /* A table with fewer members than this is small and fast enough. */
    MEMBERS_FOR_BITMAPS = 512,
    /* So the bitmaps are emptied faster than the set shrinks. */
    MOVES_PER_REMOVAL = 2
};

/* Sets the keys of repeats apart from those of words of bits. */
static const uint64_t repeats_tag = (uint64_t)1 << 32;

static table_key word_key(uint32_t rank) {
    return key_of_number(rank / 64);
}

static table_key repeats_key(uint32_t rank) {
    return key_of_number(repeats_tag | rank);
}

static set_outcome add_to_word(space_state *space, link_set *set, cell_id member) {
    const uint32_t rank = rank_of(space_map(space), member);
    const uint64_t bit = (uint64_t)1 << (rank % 64);
    table_value *const word = table_insert(space, &set->entries, word_key(rank));
    if (!word) {
        return SET_NO_MEMORY;
    }
    if (word->number & bit) {
        return SET_WAS_MEMBER;
    }
    word->number |= bit;
    set->members++;
    return SET_ADDED;
}

set_outcome link_set_add_once(space_state *space, link_set *set, cell_id member) {
    assert(!set->bitmaps);
    return add_to_word(space, set, member);
}

static bool add_to_table(space_state *space, link_set *set, cell_id member) {
    const set_outcome outcome = add_to_word(space, set, member);
    if (outcome != SET_WAS_MEMBER) {
        return outcome == SET_ADDED;
    }
    table_value *const repeats =
        table_insert(space, &set->entries, repeats_key(rank_of(space_map(space), member)));
    if (repeats) {
        set->repeated_members += repeats->number++ == 0;
    }
    return repeats != NULL;
}

static bool add_to_bitmap(space_state *space, link_set *set, uint32_t rank) {
    link_bitmap *const bitmap = bitmap_of(space, set->bitmaps, rank);
    if (!bitmap) {
        return set->members >= MEMBERS_FOR_BITMAPS &&
               bitmaps_add_first(space, &set->bitmaps, rank, set->members * BITMAP_BYTES_TO_ADD);
    }
    if (bitmap_has(bitmap, rank)) {
        return false;
    }
    bitmap_add(bitmap, rank);
    return true;
}

bool link_set_add(space_state *space, link_set *set, cell_id member) {
    if (add_to_bitmap(space, set, rank_of(space_map(space), member))) {
        set->members++;
        return true;
    }
    return add_to_table(space, set, member);
}

void link_set_prefetch(const space_state *space, const link_set *set, cell_id member) {
    table_prefetch(&set->entries, word_key(rank_of(space_map(space), member)));
}

static bool remove_from_table(space_state *space, link_set *set, uint32_t rank) {
    table_value *const repeats = set->repeated_members ? table_find(&set->entries, repeats_key(rank)) : NULL;
    if (repeats) {
        if (--repeats->number == 0) {
            table_remove(space, &set->entries, repeats_key(rank));
            table_shrink(space, &set->entries);
            set->repeated_members--;
        }
        return true;
    }
    const uint64_t bit = (uint64_t)1 << (rank % 64);
    table_value *const word = table_find(&set->entries, word_key(rank));
    if (!word || !(word->number & bit)) {
        return false;
    }
    set->members--;
    word->number &= ~bit;
    if (word->number == 0) {
        table_remove(space, &set->entries, word_key(rank));
        table_shrink(space, &set->entries);
    }
    return true;
}

static bool remove_from_bitmap(space_state *space, link_set *set, cell_id member) {
    const bool was_there = bitmaps_remove(space, set->bitmaps, rank_of(space_map(space), member));
    set->members -= was_there;
    return was_there;
}

bool link_set_remove(space_state *space, link_set *set, cell_id member) {
    if (!remove_from_bitmap(space, set, member) &&
        !remove_from_table(space, set, rank_of(space_map(space), member))) {
        return false;
    }
    for (size_t step = 0; step < MOVES_PER_REMOVAL && link_set_has_too_many_bitmaps(set); step++) {
        const cell_id moved = bitmaps_last(space, &set->bitmaps);
        if (moved.bits && add_to_table(space, set, moved)) {
            remove_from_bitmap(space, set, moved);
        }
    }
    return true;
}

void link_set_clear(space_state *space, link_set *set) {
    table_clear(space, &set->entries);
    bitmaps_free(space, &set->bitmaps);
    *set = (link_set){0};
}

static bool next_in_table(const space_state *space, const link_set *set, table_key *cursor,
                          link_batch *batch) {
    const table_entry *const entry = table_next(&set->entries, *cursor);
    if (!entry) {
        return false;
    }
    *cursor = entry->key;
    const uint64_t number = number_of_key(entry->key);
    if (number & repeats_tag) {
        batch->count = 1;
        batch->times = entry->value.number;
        batch->ids[0] = id_of_rank(space_map(space), (uint32_t)number);
        return true;
    }
    const cell_id first = id_of_rank(space_map(space), (uint32_t)number * 64);
    size_t count = 0;
    for (uint64_t bits = entry->value.number; bits; bits &= bits - 1) {
        batch->ids[count++] = (cell_id){first.bits + lowest_bit(bits)};
    }
    batch->count = count;
    batch->times = 1;
    return true;
}

bool link_set_next(const space_state *space, const link_set *set, link_set_cursor *cursor,
                   link_batch *batch) {
    return (cursor->key == 0 && bitmaps_next(space, set->bitmaps, &cursor->bitmap_word, batch)) ||
           next_in_table(space, set, &cursor->key, batch);
}

bool link_set_take_next(space_state *space, link_set *set, link_set_cursor *cursor, link_batch *batch) {
    if (bitmaps_next(space, set->bitmaps, &cursor->bitmap_word, batch)) {
        for (size_t i = 0; i < batch->count; i++) {
            remove_from_bitmap(space, set, batch->ids[i]);
        }
        return true;
    }
    bitmaps_free(space, &set->bitmaps);
    if (!next_in_table(space, set, &cursor->key, batch)) {
        return false;
    }
    *(number_of_key(cursor->key) & repeats_tag ? &set->repeated_members : &set->members) -= batch->count;
    table_remove(space, &set->entries, cursor->key);
    return true;
}
