#include "store/table.h"

#include "store/hash.h"
#include <gengc/gc.h>
#include <sched.h>
#include <string.h>

enum { SEGMENT_BUCKETS = 256, FIRST_BUCKETS = 4 };

GC_TYPE(entry, next, value);
GC_TYPE(table, directory);

/* A place that points to an entry, with the object that it lies in: a segment or the entry before. */
typedef struct {
    void *owner;
    entry **field;
} slot;

/* For each pointer that table_read follows. */
static void point(const table *map, void *owner, void *field, void *now) {
    if (map->has_readers) {
        gc_exchange(owner, (void **)field, now);
    } else {
        gc_assign((void **)field, now);
    }
}

static void slot_set(const table *map, slot place, entry *now) {
    point(map, place.owner, (void *)place.field, now);
}

void table_begin_change(table *map) {
    if (map->has_readers && map->open_changes++ == 0) {
        map->version++;
    }
}

void table_end_change(table *map) {
    if (map->has_readers && --map->open_changes == 0) {
        map->version++;
    }
}

static slot slot_after(entry *before) {
    return (slot){before, &before->next};
}

static slot bucket_at(const table *map, size_t index) {
    entry **const segment = map->directory[index / SEGMENT_BUCKETS];
    return (slot){segment, &segment[index % SEGMENT_BUCKETS]};
}

static size_t highest_bit(size_t number) {
    return (size_t)1 << (63 - __builtin_clzll(number));
}

/* A hash whose bucket does not exist yet belongs to the one that it will be split from. */
static size_t bucket_index(size_t bucket_count, uint32_t hash) {
    const size_t half = highest_bit(bucket_count);
    const size_t index = hash & (2 * half - 1);
    return index < bucket_count ? index : index - half;
}

static bool has_key(const entry *each, slice key, uint32_t hash) {
    return each->hash == hash && each->key_length == key.length &&
           memcmp(each->key, key.bytes, key.length) == 0;
}

/* The slot of the entry with this key, or else the empty one that ends its bucket. */
static slot locate(const table *map, slice key, uint32_t hash) {
    slot place = bucket_at(map, bucket_index(map->bucket_count, hash));
    for (entry *each = *place.field; each != NULL; each = each->next) {
        if (has_key(each, key, hash)) {
            break;
        }
        place = slot_after(each);
    }
    return place;
}

/* Doubles the array of `count` pointers that `field` points to. False without memory. A reader may be in the
 * old one, which gc_realloc would not keep. */
static bool double_array(const table *map, void *owner, void *field, size_t count) {
    void *const array = *(void **)field;
    const size_t size = 2 * count * sizeof(void *);
    void *const grown = map->has_readers ? gc_clone(array, size) : gc_realloc(array, size, NULL);
    if (grown != NULL) {
        point(map, owner, field, grown);
    }
    return grown != NULL;
}

static bool add_segment(entry ***place, size_t buckets) {
    gc_assign(place, gc_label(gc_array(entry *, buckets), "segment"));
    return *place != NULL;
}

/* The first segment doubles up to its full size, so small tables stay small. Later ones are born whole. */
static bool make_room_for_bucket(table *map) {
    const size_t index = map->bucket_count;
    const size_t segment = index / SEGMENT_BUCKETS;
    const bool doubling = index == highest_bit(index);
    if (doubling &&
        !(segment == 0 ? double_array(map, (void *)map->directory, (void *)&map->directory[0], index)
                       : double_array(map, map, (void *)&map->directory, segment))) {
        return false;
    }
    return index % SEGMENT_BUCKETS != 0 || add_segment(&map->directory[segment], SEGMENT_BUCKETS);
}

static void split_bucket(table *map) {
    const size_t half = highest_bit(map->bucket_count);
    slot from = bucket_at(map, map->bucket_count - half);
    const slot to = bucket_at(map, map->bucket_count);
    map->bucket_count++;
    for (entry *each = *from.field; each != NULL; each = *from.field) {
        if ((each->hash & half) == 0) {
            from = slot_after(each);
        } else {
            slot_set(map, from, each->next);
            slot_set(map, slot_after(each), *to.field);
            slot_set(map, to, each);
        }
    }
}

static bool make_first_buckets(table *map) {
    entry ***const directory = gc_label(gc_array(entry **, 1), "directory");
    if (directory == NULL || !add_segment(directory, FIRST_BUCKETS)) {
        return false;
    }
    table_begin_change(map);
    point(map, map, (void *)&map->directory, (void *)directory);
    map->bucket_count = FIRST_BUCKETS;
    table_end_change(map);
    return true;
}

table *table_new(value_kind kind) {
    table *const map = gc_label(gc_make(table), kind == KIND_SET ? "set" : "hash");
    if (map != NULL) {
        value_set(&map->header, kind, 0);
    }
    return map;
}

entry *table_find(const table *map, slice key) {
    return map->count > 0 ? *locate(map, key, (uint32_t)hash_of(key)).field : NULL;
}

value *table_value_of(const table *map, slice key) {
    const entry *const known = table_find(map, key);
    return known != NULL ? known->value : NULL;
}

const entry *table_bucket(const table *map, size_t index) {
    return *bucket_at(map, index).field;
}

static value *search(entry **const *directory, size_t bucket_count, slice key, uint32_t hash) {
    const size_t index = bucket_index(bucket_count, hash);
    entry **const segment = gc_load(&directory[index / SEGMENT_BUCKETS]);
    entry *each = gc_load(&segment[index % SEGMENT_BUCKETS]);
    while (each != NULL && !has_key(each, key, hash)) {
        each = gc_load(&each->next);
    }
    return each != NULL ? gc_load(&each->value) : NULL;
}

/* Whatever it has loaded stays intact, so a search that crosses a change does no harm. It is only made
 * once more. */
value *table_read(const table *map, slice key) {
    if (!map->has_readers) {
        return table_value_of(map, key);
    }
    const uint32_t hash = (uint32_t)hash_of(key);
    for (;; sched_yield()) {
        const uint32_t version = map->version;
        const size_t bucket_count = map->bucket_count;
        entry **const *const directory = gc_load(&map->directory);
        if (version % 2 == 0 && version == map->version) {
            value *const found = directory != NULL ? search(directory, bucket_count, key, hash) : NULL;
            if (version == map->version) {
                return found;
            }
        }
    }
}

entry *table_draft(table *map, slice key) {
    if (map->directory == NULL && !make_first_buckets(map)) {
        return NULL;
    }
    entry *const draft = gc_make_with_bytes(entry, key.length);
    if (draft != NULL) {
        draft->hash = (uint32_t)hash_of(key);
        draft->key_length = (uint32_t)key.length;
        memcpy(draft->key, key.bytes, key.length);
    }
    return draft;
}

bool table_insert(table *map, entry *draft) {
    const slot place = locate(map, (slice){draft->key, draft->key_length}, draft->hash);
    if (draft->value != NULL) {
        value_set(draft->value, kind_of(draft->value), map->stores++);
    }
    if (*place.field != NULL) {
        point(map, *place.field, (void *)&(*place.field)->value, draft->value);
        return false;
    }
    slot_set(map, place, draft);
    map->count++;
    /* Without memory for another bucket, the chains just get longer. */
    if (map->count > map->bucket_count && make_room_for_bucket(map)) {
        table_begin_change(map);
        split_bucket(map);
        table_end_change(map);
    }
    return true;
}

/* A reader that has passed the old entry, or is at it, still finds all that follows. */
void table_move(table *map, const entry *known, value *now) {
    const slice key = {known->key, known->key_length};
    entry *const draft = table_draft(map, key);
    if (draft != NULL) {
        gc_store(draft, value, now);
        gc_store(draft, next, known->next);
        slot_set(map, locate(map, key, known->hash), draft);
    }
}

bool table_remove(table *map, slice key) {
    if (map->count == 0) {
        return false;
    }
    const slot place = locate(map, key, (uint32_t)hash_of(key));
    if (*place.field == NULL) {
        return false;
    }
    slot_set(map, place, (*place.field)->next);
    map->count--;
    return true;
}

void table_clear(table *map) {
    table_begin_change(map);
    point(map, map, (void *)&map->directory, NULL);
    map->bucket_count = 0;
    map->count = 0;
    table_end_change(map);
}
