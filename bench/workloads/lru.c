/* Rewiring old objects: a cache whose hits move to the front of a doubly linked list. */
#include "peer.h"

/* When 0, the pointers of the list hold nothing, since the index holds each entry. */
#ifndef LIST_HOLDS
#define LIST_HOLDS 1
#endif

enum { CAPACITY = 400000, LOOKUPS = 6000000, HOT_KEYS = 200000, KEYS = 1600000, HOT_PERCENT = 80 };

typedef struct entry {
    struct entry *newer;
    struct entry *older;
    char *value;
    uint32_t key;
    uint32_t length;
} entry;

#if LIST_HOLDS
PEER_TYPE(entry, newer, older, value);
#define LIST_STORE PEER_STORE
#else
PEER_TYPE(entry, value);
#define LIST_STORE(owner, field, value) ((owner)->field = (value))
#endif

_Static_assert(sizeof(entry) == 32, "the workload defines an entry as 32 bytes");

typedef struct {
    entry **index; /* one slot for each key */
    entry *ends;   /* closes the list into a ring: its older is the newest entry, its newer the oldest */
    size_t count;
    size_t capacity;
} cache;

static void set_newer(entry *owner, entry *newer) {
    LIST_STORE(owner, newer, newer);
}

static void set_older(entry *owner, entry *older) {
    LIST_STORE(owner, older, older);
}

static void list_bypass(const entry *skipped) {
    set_older(skipped->newer, skipped->older);
    set_newer(skipped->older, skipped->newer);
}

static void list_push(entry *ends, entry *newest) {
    set_older(newest, ends->older);
    set_newer(newest, ends);
    set_newer(ends->older, newest);
    set_older(ends, newest);
}

static void cache_evict(cache *lru) {
    entry *const oldest = lru->ends->newer;
    list_bypass(oldest);
    peer_unlink((void *)lru->index, oldest);
    PEER_SET_EMPTY(&lru->index[oldest->key]);
    lru->count--;
    /* Or one stray pointer to a dead entry makes a conservative collector keep all later ones. */
    PEER_CUT_LOOSE(&oldest->newer);
    peer_free(oldest->value);
    peer_free(oldest);
}

static const entry *cache_get(cache *lru, uint32_t key, dice *random) {
    entry *found = lru->index[key];
    if (found == NULL) {
        if (lru->count == lru->capacity) {
            cache_evict(lru);
        }
        found = PEER_NEW_AT(lru->index, key, entry);
        PEER_CLEAR(found);
        found->key = key;
        found->length = dice_between(random, 64, 256);
        PEER_TEXT_IN(found, value, found->length, key);
        lru->count++;
        list_push(lru->ends, found);
    } else if (found != lru->ends->older) {
        list_bypass(found);
        list_push(lru->ends, found);
    }
    return found;
}

outcome workload_run(meter *run) {
    peer_start();
    const size_t lookups = meter_scaled(run, LOOKUPS);
    const size_t hot_keys = meter_scaled(run, HOT_KEYS);
    const size_t keys = meter_scaled(run, KEYS);
    cache lru = {.index = peer_new_table(keys, PEER_ROOT), .capacity = meter_scaled(run, CAPACITY)};
    lru.ends = PEER_NEW(entry, PEER_ROOT);
    PEER_CLEAR(lru.ends);
    set_newer(lru.ends, lru.ends);
    set_older(lru.ends, lru.ends);
    dice random = {0};
    meter_skip(run);

    uint64_t checksum = 0;
    for (size_t lookup = 0; lookup < lookups; lookup++) {
        operation_begin();
        const size_t among = dice_below(&random, 100) < HOT_PERCENT ? hot_keys : keys;
        const entry *const found = cache_get(&lru, dice_below(&random, among), &random);
        checksum = checksum_add(checksum, found->length + (uint64_t)found->value[0]);
        operation_end(run);
    }
    meter_stop(run);
    for (const entry *held = lru.ends->older; held != lru.ends; held = held->older) {
        checksum = checksum_add(checksum, held->key + text_digest(held->value, held->length));
    }
    return (outcome){.checksum = checksum, .live_objects = 2 * lru.count};
}
