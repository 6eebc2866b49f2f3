#include "store/table.h"

#include "store/hash.h"
#include <gengc/gc.h>
#include <string.h>

enum { SEGMENT_BUCKETS = 256, FIRST_BUCKETS = 4 };

/* A place that points to an entry, with the object that owns the link: a segment or the entry before. */
typedef struct {
    void *owner;
    entry **field;
} slot;

static void slot_set(slot place, entry *now) {
    gc_link(place.owner, *place.field, now);
    *place.field = now;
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
static slot bucket_for(const table *map, uint32_t hash) {
    const size_t half = highest_bit(map->bucket_count);
    const size_t index = hash & (2 * half - 1);
    return bucket_at(map, index < map->bucket_count ? index : index - half);
}

/* The slot of the entry with this key, or else the empty one that ends its bucket. */
static slot locate(const table *map, slice key, uint32_t hash) {
    slot place = bucket_for(map, hash);
    for (entry *each = *place.field; each != NULL; each = each->next) {
        if (each->hash == hash && each->key_length == key.length &&
            memcmp(each->key, key.bytes, key.length) == 0) {
            break;
        }
        place = slot_after(each);
    }
    return place;
}

/* Doubles an array of `count` pointers. Its links, in and out, carry over. */
static void *doubled(void *array, size_t count) {
    const size_t used = count * sizeof(void *);
    char *const grown = gc_realloc(array, 2 * used, NULL);
    if (grown != NULL) {
        memset(grown + used, 0, gc_size(grown) - used);
    }
    return grown;
}

static entry **segment_new(size_t buckets, entry ***directory) {
    return gc_label(gc_calloc(buckets, sizeof(entry *), directory, NULL), "segment");
}

/* The first segment doubles up to its full size, so small tables stay small. Later ones are born whole. */
static bool make_room_for_bucket(table *map) {
    const size_t index = map->bucket_count;
    const size_t segment = index / SEGMENT_BUCKETS;
    const bool doubling = index == highest_bit(index);
    if (doubling && segment == 0) {
        entry **const first = doubled(map->directory[0], index);
        if (first == NULL) {
            return false;
        }
        map->directory[0] = first;
    } else if (doubling) {
        entry ***const directory = doubled(map->directory, segment);
        if (directory == NULL) {
            return false;
        }
        map->directory = directory;
    }
    if (index % SEGMENT_BUCKETS == 0) {
        map->directory[segment] = segment_new(SEGMENT_BUCKETS, map->directory);
    }
    return map->directory[segment] != NULL;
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
            slot_set(from, each->next);
            gc_store(each, next, *to.field);
            slot_set(to, each);
        }
    }
}

static bool make_first_buckets(table *map) {
    entry ***const directory = gc_label(gc_calloc(1, sizeof(entry **), NULL, NULL), "directory");
    if (directory == NULL) {
        return false;
    }
    directory[0] = segment_new(FIRST_BUCKETS, directory);
    if (directory[0] == NULL) {
        return false;
    }
    gc_store(map, directory, directory);
    map->bucket_count = FIRST_BUCKETS;
    return true;
}

table *table_new(value_kind kind, void *parent) {
    table *const map = gc_label(gc_calloc(1, sizeof(table), parent, NULL), kind == KIND_SET ? "set" : "hash");
    if (map != NULL) {
        map->header.kind = kind;
    }
    return map;
}

entry *table_find(const table *map, slice key) {
    return map->count > 0 ? *locate(map, key, (uint32_t)hash_of(key)).field : NULL;
}

entry *table_draft(table *map, slice key) {
    if (map->directory == NULL && !make_first_buckets(map)) {
        return NULL;
    }
    entry *const draft = gc_label(gc_calloc(1, sizeof(entry) + key.length, NULL, NULL), "entry");
    if (draft != NULL) {
        draft->hash = (uint32_t)hash_of(key);
        draft->key_length = (uint32_t)key.length;
        memcpy(draft->key, key.bytes, key.length);
    }
    return draft;
}

bool table_insert(table *map, entry *draft) {
    const slot place = locate(map, (slice){draft->key, draft->key_length}, draft->hash);
    if (*place.field != NULL) {
        gc_store(*place.field, value, draft->value);
        return false;
    }
    slot_set(place, draft);
    map->count++;
    /* Without memory for another bucket, the chains just get longer. */
    if (map->count > map->bucket_count && make_room_for_bucket(map)) {
        split_bucket(map);
    }
    return true;
}

bool table_remove(table *map, slice key) {
    if (map->count == 0) {
        return false;
    }
    const slot place = locate(map, key, (uint32_t)hash_of(key));
    if (*place.field == NULL) {
        return false;
    }
    slot_set(place, (*place.field)->next);
    map->count--;
    return true;
}

void table_clear(table *map) {
    gc_store(map, directory, NULL);
    map->bucket_count = 0;
    map->count = 0;
}
