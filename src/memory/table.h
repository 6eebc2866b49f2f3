/* A hash table in pages, so that no call copies or rehashes more than one page, and ordered by key, so that a
 * walk can stop and resume while it changes. */
#ifndef GENGC_MEMORY_TABLE_H
#define GENGC_MEMORY_TABLE_H

#include "memory/space.h"

/* Already hashed: the high bits must be well spread. Never 0, which is the start of a walk. */
typedef uint64_t table_key;

typedef union {
    uint64_t number;
    void *pointer;
} table_value;

typedef struct {
    table_key key;
    table_value value;
} table_entry;

/* What a key takes in a page that is half full, as is usual. */
enum { TABLE_KEY_BYTES = 2 * sizeof(table_entry) };

/* What these return is valid until the table changes. */
table_value *table_find(const table *entries, table_key key);
/* The value of `key`, which is 0 if it is new. NULL without memory. */
table_value *table_insert(space *memory, table *entries, table_key key);
/* The entry with the smallest key above `after`, or NULL. */
const table_entry *table_next(const table *entries, table_key after);

/* Stamps let a walk pass over most of a table whose entries are nearly all of no interest. This raises the
 * stamp of the page that holds `key`, which is in the table. A page starts with the stamp 0. */
typedef uint64_t table_stamp;
void table_raise_stamp(table *entries, table_key key, table_stamp stamp);
/* For a key that is about to be removed, and was given `stamp`, than which only UINT64_MAX may be higher. */
void table_return_stamp(table *entries, table_key key, table_stamp stamp);
/* As table_next, but it may skip any entry whose key was not given a stamp of at least `least`. */
const table_entry *table_next_stamped(const table *entries, table_key after, table_stamp least);

/* Starts to fetch what a search for `key` will read. */
void table_prefetch(const table *entries, table_key key);

/* Returns the value that `key` had, or 0. Never allocates. */
table_value table_remove(space *memory, table *entries, table_key key);

/* Moves a table that removals have left small to a smaller page, if there is memory for one. */
void table_shrink(space *memory, table *entries);
void table_clear(space *memory, table *entries);

/* Multiplying by an odd number is a bijection; these two undo each other. */
static inline table_key key_of_number(uint64_t nonzero) {
    return nonzero * 0x9e3779b97f4a7c15U;
}

static inline uint64_t number_of_key(table_key key) {
    return key * 0xf1de83e19937733dU;
}

/* Only the high half is used, so the place of a walk fits an int. A few cells in a row get keys in a row, and
 * so share a cache line, since they are often looked up one after another. Longer rows would lengthen probes.
 */
static inline table_key key_of_cell(const space *memory, const void *cell) {
    enum { NEIGHBOURS = 8 };
    const uint32_t rank = rank_of(memory, id_of(cell));
    return (table_key)((rank - rank % NEIGHBOURS) * (0x9e3779b1U / NEIGHBOURS | 1) + rank % NEIGHBOURS) << 32;
}

static inline table_value table_get(const table *entries, table_key key) {
    const table_value *const value = table_find(entries, key);
    return value ? *value : (table_value){0};
}

#endif
