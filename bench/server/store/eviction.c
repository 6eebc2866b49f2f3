#include "store/eviction.h"

#include "store/list.h"
#include <gengc/gc.h>
#include <stdatomic.h>

enum {

    /* The search goes round the table, and takes only keys in the oldest part of this size. What was stored
     * together then goes together, and leaves whole blocks free for objects of any size. */
    OLDEST_DIVISOR = 16,
    /* Passing a bucket counts as dropping this much, which bounds the search of a sparse table. */
    BYTES_PER_BUCKET = 2,
    HEADER_BYTES = 16
};

static _Atomic size_t owed_bytes;
static size_t next_bucket;
static size_t dropped_ahead; /* the last key may have been far larger than what was asked for */
static uint64_t evicted;

/* With only a hard limit the store is no cache, and a refusal stands. */
static void on_pressure(size_t excess, void *unused) {
    (void)unused;
    owed_bytes = gc_room() == PTRDIFF_MAX ? 0 : excess;
}

void eviction_start(void) {
    gc_on_pressure(on_pressure, NULL);
}

bool eviction_is_due(void) {
    return gc_room() < 0 || eviction_is_owed();
}

bool eviction_is_owed(void) {
    return owed_bytes > 0;
}

uint64_t evicted_keys(void) {
    return evicted;
}

static size_t object_bytes(const void *object) {
    return object != NULL ? HEADER_BYTES + gc_size(object) : 0;
}

/* A container's members are taken to be as large as one of them. */
static size_t members_bytes(const value *held) {
    if (kind_of(held) == KIND_STRING) {
        return 0;
    }
    if (kind_of(held) == KIND_LIST) {
        const item_list *const items = (const item_list *)held;
        return items->count * (object_bytes(items->head) + object_bytes(items->head->text));
    }
    const table *const map = (const table *)held;
    const entry *member = NULL;
    for (size_t bucket = 0; member == NULL; bucket++) {
        member = table_bucket(map, bucket);
    }
    return map->count * (sizeof(entry *) + object_bytes(member) + object_bytes(member->value));
}

/* No two keys have the same stamp, so at least that share of them are this old. */
static bool is_among_oldest(const table *keys, const entry *each) {
    return ((keys->stores - (value_bits(each->value) >> STAMP_SHIFT)) & STAMP_MASK) >=
           keys->count - keys->count / OLDEST_DIVISOR;
}

/* One survivor would keep a page of small cells from larger values. */
static void move_if_stranded(table *keys, const entry *each) {
    value *now = each->value;
    if (kind_of(now) == KIND_STRING && gc_should_move(now)) {
        now = (value *)string_new(string_text((const string *)now));
        if (now != NULL) {
            value_set(now, KIND_STRING, value_bits(each->value) >> STAMP_SHIFT);
            atomic_fetch_or(&now->bits, value_bits(each->value) & WAS_READ);
        }
    }
    if (now != NULL && (now != each->value || gc_should_move(each))) {
        table_move(keys, each, now);
    }
}

static size_t evict_from(table *keys, size_t bucket) {
    size_t bytes = 0;
    for (const entry *each = table_bucket(keys, bucket); each != NULL; each = each->next) {
        const bool is_old = is_among_oldest(keys, each);
        if (is_old && !(value_bits(each->value) & WAS_READ)) {
            bytes += object_bytes(each) + object_bytes(each->value) + members_bytes(each->value);
            table_remove(keys, (slice){each->key, each->key_length});
            evicted++;
            continue;
        }
        if (is_old) {
            value_set(each->value, kind_of(each->value), keys->stores++);
        }
        move_if_stranded(keys, each);
    }
    return bytes;
}

void evict(table *keys, size_t bytes) {
    GC_SCOPE;
    size_t owed = owed_bytes;
    size_t dropped = dropped_ahead;
    for (size_t searched = 0; dropped + searched < bytes && keys->count > 0; searched += BYTES_PER_BUCKET) {
        next_bucket = (next_bucket + 1) % keys->bucket_count;
        dropped += evict_from(keys, next_bucket);
    }
    dropped_ahead = dropped > bytes ? dropped - bytes : 0;
    dropped -= dropped_ahead;
    /* If the handler has run meanwhile, its figure stands. */
    atomic_compare_exchange_strong(&owed_bytes, &owed,
                                   dropped < owed && keys->count > 0 ? owed - dropped : 0);
}
