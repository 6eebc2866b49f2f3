#include "store/eviction.h"

#include "store/list.h"
#include <gengc/gc.h>
#include <stdatomic.h>

enum {
    /* Each call of the handler may cost a major. So it makes room for this share of the limit too. */
    HEADROOM_DIVISOR = 10,
    /* The search goes round the table, and takes only keys in the oldest part of this size. What was stored
     * together then goes together, and leaves whole blocks free for objects of any size. */
    OLDEST_DIVISOR = 8,
    /* Passing a bucket counts as dropping this much, which bounds the search of a sparse table. */
    BYTES_PER_BUCKET = 4,
    HEADER_BYTES = 16
};

static _Atomic size_t due_bytes;
static size_t next_bucket;
static uint64_t evicted;

static void on_pressure(size_t excess, void *unused) {
    (void)unused;
    due_bytes = excess + (size_t)gc_get_option(GC_OPT_SOFT_LIMIT) / HEADROOM_DIVISOR;
}

void eviction_start(void) {
    gc_on_pressure(on_pressure, NULL);
}

bool eviction_is_due(void) {
    return due_bytes > 0;
}

uint64_t evicted_keys(void) {
    return evicted;
}

static size_t object_bytes(const void *object) {
    return object != NULL ? HEADER_BYTES + gc_size(object) : 0;
}

/* A container's members are taken to be as large as one of them. */
static size_t members_bytes(const value *held) {
    if (held->kind == KIND_STRING) {
        return 0;
    }
    if (held->kind == KIND_LIST) {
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
    return ((keys->stores - each->value->stamp) & STAMP_MASK) >= keys->count - keys->count / OLDEST_DIVISOR;
}

static size_t evict_from(table *keys, size_t bucket) {
    size_t bytes = 0;
    for (const entry *each = table_bucket(keys, bucket); each != NULL; each = each->next) {
        if (is_among_oldest(keys, each)) {
            bytes += object_bytes(each) + object_bytes(each->value) + members_bytes(each->value);
            table_remove(keys, (slice){each->key, each->key_length});
            evicted++;
        }
    }
    return bytes;
}

void evict(table *keys, size_t bytes) {
    GC_SCOPE;
    size_t due = due_bytes;
    size_t dropped = 0;
    for (size_t searched = 0; dropped < due && dropped + searched < bytes && keys->count > 0;
         searched += BYTES_PER_BUCKET) {
        next_bucket = (next_bucket + 1) % keys->bucket_count;
        dropped += evict_from(keys, next_bucket);
    }
    /* If the handler has run meanwhile, its figure stands. */
    atomic_compare_exchange_strong(&due_bytes, &due, dropped < due && keys->count > 0 ? due - dropped : 0);
}
