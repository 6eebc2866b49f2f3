/* A table of 200,000 entries that all threads read and replace, for `cache` and `writes`. */
#ifndef BENCH_TABLE_H
#define BENCH_TABLE_H

#include "shared_peer.h"
#include "team.h"

#include <stdatomic.h>

enum { ENTRIES = 200000, READS = 8, STRIPES = 1024 };

typedef struct {
    char *value;
    uint32_t length;
    uint32_t key;
#if defined(PEER_COUNTS)
    atomic_size_t users;
#elif defined(PEER_RCU)
    struct rcu_head retired;
#endif
} entry;
PEER_TYPE(entry, value);

static entry **table;

static entry *entry_new(uint32_t key, dice *random) {
    entry *const made = PEER_NEW(entry, NULL);
    made->key = key;
    made->length = dice_between(random, 16, 256);
    PEER_TEXT_IN(made, value, made->length, key);
    return made;
}

/* table_get gives an entry that lasts until entry_done, and table_put takes a new one over. */
#if defined(PEER_GENGC)

static entry *table_get(uint32_t key) {
    return gc_load(&table[key]);
}

static void table_put(entry *added) {
    gc_exchange(table, &table[added->key], added);
}

#define entry_done(used) (void)(used)

#elif defined(PEER_COUNTS)

static struct { _Alignas(64) pthread_mutex_t lock; } stripes[STRIPES];

static void entry_done(entry *used) {
    if (atomic_fetch_sub_explicit(&used->users, 1, memory_order_acq_rel) == 1) {
        free(used->value);
        free(used);
    }
}

static entry *table_get(uint32_t key) {
    pthread_mutex_lock(&stripes[key % STRIPES].lock);
    entry *const found = table[key];
    atomic_fetch_add_explicit(&found->users, 1, memory_order_relaxed);
    pthread_mutex_unlock(&stripes[key % STRIPES].lock);
    return found;
}

static void table_put(entry *added) {
    const uint32_t key = added->key;
    atomic_init(&added->users, 1);
    pthread_mutex_lock(&stripes[key % STRIPES].lock);
    entry *const replaced = table[key];
    table[key] = added;
    pthread_mutex_unlock(&stripes[key % STRIPES].lock);
    if (replaced != NULL) {
        entry_done(replaced);
    }
}

#else

static entry *table_get(uint32_t key) {
    return __atomic_load_n(&table[key], __ATOMIC_ACQUIRE);
}

#define entry_done(used) (void)(used)

#ifdef PEER_RCU
static void entry_free(struct rcu_head *retired) {
    entry *const freed = caa_container_of(retired, entry, retired);
    free(freed->value);
    free(freed);
}

static void table_put(entry *added) {
    entry *const replaced = __atomic_exchange_n(&table[added->key], added, __ATOMIC_ACQ_REL);
    if (replaced != NULL) {
        urcu_qsbr_call_rcu(&replaced->retired, entry_free);
    }
}
#else
static void table_put(entry *added) {
    __atomic_store_n(&table[added->key], added, __ATOMIC_RELEASE);
}
#endif

#endif

void team_prepare(size_t threads) {
    (void)threads;
    table = peer_new_table(ENTRIES, PEER_ROOT);
    dice random = {0};
    for (uint32_t key = 0; key < ENTRIES; key++) {
        request_begin();
        table_put(entry_new(key, &random));
#ifdef PEER_GENGC
        request_end();
#endif
    }
}

/* The product of three even choices: half of all reads go to 7% of the keys. */
static uint32_t skewed_key(dice *random) {
    return dice_below(random, 1 + dice_below(random, 1 + dice_below(random, ENTRIES)));
}

/* An entry's length depends on who replaced it last, so it stays out of the digest. */
static uint64_t serve(dice *random, size_t replacements) {
    entry *found[READS];
    for (size_t i = 0; i < READS; i++) {
        found[i] = table_get(skewed_key(random));
    }
    char *const reply = peer_new_bytes(READS * 16, NULL);
    uint64_t digest = 0;
    for (size_t i = 0; i < READS; i++) {
        memcpy(reply + i * 16, found[i]->value, 16);
        digest += found[i]->key + (uint64_t)reply[i * 16];
    }
    for (size_t i = 0; i < replacements; i++) {
        table_put(entry_new(dice_below(random, ENTRIES), random));
    }
    for (size_t i = 0; i < READS; i++) {
        digest += (uint64_t)found[i]->value[found[i]->length - 1];
        entry_done(found[i]);
    }
    peer_free(reply);
    return digest;
}

/* One request in `period` replaces entries. */
static uint64_t serve_all(team_part part, uint64_t period, size_t replacements) {
    uint64_t sum = 0;
    for (uint64_t id = part.first; id < part.end; id++) {
        dice random = dice_of_operation(id);
        request_begin();
        sum += serve(&random, id % period == 0 ? replacements : 0);
        request_end();
    }
    return sum;
}

#endif
