/* A hash table for the key space, hashes and sets. It grows by linear hashing: an insertion splits at most
 * one bucket, so no request pays for rehashing the rest.
 *
 * Declared fields: table -> directory -> segment -> entry -> next entry, and entry -> value.
 *
 * One thread at a time changes a table. With `has_readers`, others may use table_read meanwhile. */
#ifndef KV_STORE_TABLE_H
#define KV_STORE_TABLE_H

#include "store/value.h"

typedef struct entry {
    struct entry *next;
    value *value; /* NULL in a set */
    uint32_t hash;
    uint32_t key_length;
    char key[];
} entry;

typedef struct {
    value header;
    entry ***directory; /* of segments, which are arrays of buckets; NULL while there is no bucket */
    _Atomic size_t bucket_count;
    size_t count;
    uint32_t stores;
    _Atomic uint32_t version; /* odd while keys move, or while several change together */
    uint8_t open_changes;
    bool has_readers;
} table;

table *table_new(value_kind kind);
entry *table_find(const table *map, slice key);
/* The value of a key, or NULL. */
value *table_value_of(const table *map, slice key);
/* The first entry of a bucket, or NULL. */
const entry *table_bucket(const table *map, size_t index);
/* table_value_of for a reader. The value lasts as long as the current scope if the table has readers, and
 * then this takes no lock. */
value *table_read(const table *map, slice key);
/* Readers see all that is changed between these two, or none of it. They nest. */
void table_begin_change(table *map);
void table_end_change(table *map);
/* An entry without a value, held by the current scope. Drafting takes all the memory that table_insert
 * needs, so a command can draft first and then change everything or nothing. */
entry *table_draft(table *map, slice key);
/* Adds a draft and returns true, or gives its value to the entry that already has its key. */
bool table_insert(table *map, entry *draft);
/* Replaces an entry by a copy, which has that value. Without memory it does nothing. */
void table_move(table *map, const entry *known, value *now);
bool table_remove(table *map, slice key);
void table_clear(table *map);

#endif
