/* A link set is a set of ids of any size, in which an id may be more than once. All zeros is an empty set.
 *
 * It is a table whose values are 64 bits, one for each of 64 ids in a row. Objects that are made together lie
 * together, so many members usually share one entry. A member that is there more than once has a second
 * entry, with the number of its repeats.
 *
 * A large set also has bitmaps, as many as its members can pay for, and puts a new member there if it can.
 * When the set shrinks, they are emptied into the table. Nothing moves the other way, so a walk that takes
 * the bitmaps first meets every member that stays.
 *
 * There is a bitmap for each block that has many members, with a bit for each granule. The bitmaps take a
 * 128th of the blocks that they cover, so they stay in the processor's cache long after a table has left it.
 */
#ifndef GENGC_GRAPH_LINK_SET_H
#define GENGC_GRAPH_LINK_SET_H

#include "base/units.h"
#include "memory/table.h"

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

enum {
    /* Lowering the count of a member whose neighbour has just been released, and making it a candidate. */
    COST_RELEASED_MEMBER = 2 * COST_WARM,
    /* All that releasing one member costs at worst, which is when it has an entry to itself. */
    COST_SET_MEMBER = COST_TABLE + COST_COLD + COST_RELEASED_MEMBER,
    /* Bitmaps are added while they take at most BITMAP_BYTES_TO_ADD for each member. They are emptied once
       they take more than BITMAP_BYTES_TO_KEEP, which is the most that a member takes in the table. */
    BITMAP_BYTES_TO_ADD = TABLE_KEY_BYTES / 4,
    BITMAP_BYTES_TO_KEEP = TABLE_KEY_BYTES
};

typedef struct {
    table entries;
    link_bitmaps *bitmaps; /* NULL if there are none */
    size_t members;        /* each counted once for the table, and once for the bitmaps */
    size_t repeated_members;
} link_set;

/* The place of a walk. All zeros is the start. */
typedef struct {
    table_key key;
    uint32_t bitmap_word;
} link_set_cursor;

typedef enum { SET_ADDED, SET_WAS_MEMBER, SET_NO_MEMORY } set_outcome;

/* Adds the member only if it is not there. The set has never been given to link_set_add. */
set_outcome link_set_add_once(space_state *space, link_set *set, cell_id member);
/* False without memory. */
bool link_set_add(space_state *space, link_set *set, cell_id member);
void link_set_prefetch(const space_state *space, const link_set *set, cell_id member);
/* Removes it once. False if it is not there. */
bool link_set_remove(space_state *space, link_set *set, cell_id member);
void link_set_clear(space_state *space, link_set *set);

/* Gives the next batch, which may be empty, or false at the end. The set may change between two calls. The
 * walk still meets every member that stays, though perhaps twice. */
bool link_set_next(const space_state *space, const link_set *set, link_set_cursor *cursor, link_batch *batch);
/* Gives the next batch as link_set_next does, and removes it. Nothing else may change the set from then on.
 */
bool link_set_take_next(space_state *space, link_set *set, link_set_cursor *cursor, link_batch *batch);

/* NULL if the block of that rank has none. */
ALWAYS_INLINE link_bitmap *bitmap_of(const space_state *space, const link_bitmaps *bitmaps, uint32_t rank) {
    const uint32_t index = rank / BLOCK_GRANULES;
    return bitmaps && index < bitmaps->length && bitmaps->by_block[index].bits
               ? cell_at(space_map(space), bitmaps->by_block[index])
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

static inline size_t link_set_bytes(const link_set *set) {
    return set->entries.count * TABLE_KEY_BYTES + (set->bitmaps ? set->bitmaps->bytes : 0);
}

static inline bool link_set_has_too_many_bitmaps(const link_set *set) {
    return set->bitmaps && set->bitmaps->bytes > set->members * BITMAP_BYTES_TO_KEEP;
}

/* Removes `prev` and adds `now`, either of which may be 0, if that only takes a bit for each. Otherwise it
 * changes nothing and returns false. */
ALWAYS_INLINE bool link_set_change_bits(const space_state *space, link_set *set, cell_id prev, cell_id now) {
    if (!set->bitmaps || link_set_has_too_many_bitmaps(set)) {
        return false;
    }
    const uint32_t leaving = rank_of(space_map(space), prev);
    const uint32_t joining = rank_of(space_map(space), now);
    link_bitmap *const from = prev.bits ? bitmap_of(space, set->bitmaps, leaving) : NULL;
    link_bitmap *const to = now.bits ? bitmap_of(space, set->bitmaps, joining) : NULL;
    if ((prev.bits && !(from && from->members > 1 && bitmap_has(from, leaving))) ||
        (now.bits && !(to && !bitmap_has(to, joining)))) {
        return false;
    }
    if (from) {
        bitmap_remove(from, leaving);
        set->members--;
    }
    if (to) {
        bitmap_add(to, joining);
        set->members++;
    }
    return true;
}

#endif
