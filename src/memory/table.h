/* A hash table for a collector with short pauses. It is made of 4 KiB pages, and no call copies or rehashes
 * more than one. It is also ordered by key, so a walk needs to remember only the last key, and can resume
 * after any change. */
#ifndef GENGC_MEMORY_TABLE_H
#define GENGC_MEMORY_TABLE_H

#include "memory/space.h"

/* One table. All zeros is an empty one. */
typedef struct {
    struct table_page *root;
    size_t count;
} table;

/* A key is already hashed, so its high bits must be well spread. It is never 0, which stands for the start of
 * a walk. */
typedef uint64_t table_key;

typedef union {
    uint64_t number;
    void *pointer;
} table_value;

typedef struct {
    table_key key;
    table_value value;
} table_entry;

/* A stamp is a number that marks a key as being of interest since some time. Each page knows the highest
 * stamp among its keys, so a walk can skip the pages with none that is recent. */
typedef uint64_t table_stamp;

enum { TABLE_DIRECTORY_SIZE = 64 };

/* Only table.c uses this, and a debugger. */
typedef struct table_page {
    uint8_t bucket_bits; /* 0 in a directory */
    uint8_t depth;
    uint8_t count;
    uint8_t count_max;
    uint32_t stamped_keys; /* how many keys here or below have `stamp`; it may be too high */
    table_stamp stamp;     /* at least the highest stamp of those keys */
    table_entry buckets[];
} table_page;

/* What a key takes in a page that is half full, as is usual. */
enum { TABLE_KEY_BYTES = 2 * sizeof(table_entry) };

/* A pointer into a table is valid until the table changes. */
table_value *table_find(const table *entries, table_key key);
/* The value of `key`, which is 0 if it is new. NULL without memory. */
table_value *table_insert(space_state *space, table *entries, table_key key);
/* The entry with the smallest key above `after`, or NULL. */
const table_entry *table_next(const table *entries, table_key after);

/* Gives a stamp to `key`, which is in the table. */
void table_stamp_key(table *entries, table_key key, table_stamp stamp);
/* Takes the stamp back from a key that is about to be removed. No key of the table has a higher one, except
 * UINT64_MAX. */
void table_unstamp_key(table *entries, table_key key, table_stamp stamp);
/* As table_next, but it may skip any entry whose key was not given a stamp of at least `least`. */
const table_entry *table_next_stamped(const table *entries, table_key after, table_stamp least);

/* Starts to fetch what a search for `key` will read. */
void table_prefetch(const table *entries, table_key key);

/* Returns the value that `key` had, or 0. Never allocates. */
table_value table_remove(space_state *space, table *entries, table_key key);

/* These two touch nothing but the table, so the caller has to see to the side bytes. They fail, with nothing
 * changed, where a page would have to be made or freed. A key that is to be removed is in the table. */
table_value *table_insert_in_place(table *entries, table_key key);
bool table_remove_in_place(table *entries, table_key key);

/* Moves a table that removals have left small to a smaller page, if there is memory for one. */
void table_shrink(space_state *space, table *entries);
void table_clear(space_state *space, table *entries);

/* Multiplying by an odd number can be undone, so number_of_key is the inverse of key_of_number. */
static inline table_key key_of_number(uint64_t nonzero) {
    return nonzero * 0x9e3779b97f4a7c15U;
}

static inline uint64_t number_of_key(table_key key) {
    return key * 0xf1de83e19937733dU;
}

/* The key uses only its high 32 bits, because gc_weak_next keeps the place of a walk in an int. Neighbouring
 * cells are often looked up one after another, so a few in a row get keys in a row, and share a cache line.
 * Longer rows would make longer probes. */
static inline table_key key_of_cell(const address_map_state *map, const void *cell) {
    enum { NEIGHBOURS = 8 };
    const uint32_t rank = rank_of(map, id_of(cell));
    return (table_key)((rank - rank % NEIGHBOURS) * (0x9e3779b1U / NEIGHBOURS | 1) + rank % NEIGHBOURS) << 32;
}

static inline table_value table_get(const table *entries, table_key key) {
    const table_value *const value = table_find(entries, key);
    return value ? *value : (table_value){0};
}

/* SipHash-1-3 (Aumasson and Bernstein) is a keyed hash, for keys that a client may choose. */
typedef struct {
    uint64_t low;
    uint64_t high;
} siphash_key;

uint64_t siphash(siphash_key key, const void *bytes, size_t length);

#endif
