/* The two buffers that a change to the links of an old parent passes on its way to the graph.
 *
 *   gc_store --> store buffer --check--> link cache --flush--> links and counts
 *   gc_link, gc_assign ------------------^
 *
 * Applying such a change means changing counts, which may fill the remembered set or need the barrier. So a
 * call only appends it to the link cache, and until that is flushed the graph does not know of it. Whoever is
 * about to read counts or old links has to call mutator_flush_links first.
 *
 * The store buffer is room that the library lends to the program's own code. gc_store appends its three
 * pointers there, in line and unchecked. That takes so few instructions that the processor can overlap the
 * cache misses of one operation with those of the next. calls/store.c checks and applies them later, in
 * order. Until then the heap is as if the stores had not been made, so they have to be applied before any
 * call that depends on them: one that collects, removes a link, moves an object or opens a scope. No buffer
 * is lent while a finalizer runs, so the library's own code never finds one that has been filled since its
 * call began. Nor is one lent in a shared heap.
 *
 * A buffered store takes more instructions than gc_link, and is faster only if its nodes are not in the
 * processor's cache. Young nodes usually are. So the buffer is first lent when changes to old parents fill
 * the link cache, and is taken back unless most stores go to old parents. */
#ifndef GENGC_MUTATOR_LINK_CACHE_H
#define GENGC_MUTATOR_LINK_CACHE_H

#include "graph/hold.h"

#include <gengc/gc.h>

enum {
    LINK_CACHE_LENGTH = 256,
    /* A thread of a shared heap needs the lock for each flush, so it uses this much of the link cache. */
    LINK_CACHE_CAPACITY = 1024,
    STORE_BUFFER_CAPACITY = 128,
    /* The gain says whether lending pays. A store to an old parent adds one, any other takes one off, and
     * each batch takes off this. */
    STORE_BATCH_LOSS = 3,
    /* So a few poor batches in a row do not end a long run of good ones. */
    STORE_GAIN_MAX = 64
};

typedef struct {
    link_change *next;
    const link_change *end; /* of the part that may be filled outside the checked tier */
    link_change changes[LINK_CACHE_CAPACITY];
} link_cache_state;

typedef struct {
    gengc_store_room lent; /* programs advance `next`, so its layout is part of the ABI */
    /* The stores from here on were made in the current scope, which is to hold what they replaced. The scopes
     * of earlier ones have ended. */
    const gengc_store_entry *in_scope;
    size_t allowed; /* the entries that may be lent */
    size_t gain;    /* of recent batches; with 0, nothing is lent */
    gengc_store_entry entries[STORE_BUFFER_CAPACITY];
} store_buffer_state;

/* Stores that wait to be applied, oldest first. */
typedef struct {
    const gengc_store_entry *begin;
    const gengc_store_entry *in_scope;
    const gengc_store_entry *end;
} store_batch;

static inline void link_cache_init(link_cache_state *cache, store_buffer_state *stores) {
    cache->end = cache->next = cache->changes;
    stores->in_scope = stores->lent.end = stores->lent.next = stores->entries;
}

/* Lets calls append until there are `length` changes. With 0, every change takes the checked tier. */
static inline void link_cache_allow(link_cache_state *cache, size_t length) {
    assert(length <= LINK_CACHE_CAPACITY);
    cache->end = cache->changes + length;
}

static inline size_t link_cache_length(const link_cache_state *cache) {
    return (size_t)(cache->next - cache->changes);
}

ALWAYS_INLINE bool link_cache_has_room(const link_cache_state *cache) {
    return cache->next < cache->end;
}

ALWAYS_INLINE void link_cache_append(link_cache_state *cache, node *parent, node *prev, node *now) {
    assert(node_is_old(parent) && link_cache_length(cache) < LINK_CACHE_CAPACITY);
    *cache->next++ = (link_change){parent, prev, now};
}

/* Gives up the changes, which stay readable until the next is appended. The cache is empty at once, so an
 * error handler that inspects the heap while they are being applied does not apply them again. */
static inline link_log link_cache_hand_over(link_cache_state *cache) {
    const link_log log = {cache->changes, cache->next};
    cache->next = cache->changes;
    return log;
}

static inline void store_buffer_set_gain(store_buffer_state *stores, size_t gain) {
    stores->gain = min_size(gain, STORE_GAIN_MAX);
    stores->lent.end = stores->entries + (gain > 0 ? stores->allowed : 0);
}

/* Lets gc_store append until there are `length` stores. With 0, it calls gc_link instead. */
static inline void store_buffer_allow(store_buffer_state *stores, size_t length) {
    assert(length <= STORE_BUFFER_CAPACITY);
    stores->allowed = length;
    store_buffer_set_gain(stores, stores->gain);
}

/* Lends it for a trial of one batch, unless it is lent already. */
static inline void store_buffer_offer(store_buffer_state *stores) {
    store_buffer_set_gain(stores, max_size(stores->gain, 1));
}

/* Enters a batch that has been applied in the gain. */
static inline void store_buffer_judge(store_buffer_state *stores, size_t batch_length, size_t old_parents) {
    store_buffer_set_gain(stores,
                          excess(stores->gain + old_parents, batch_length - old_parents + STORE_BATCH_LOSS));
}

ALWAYS_INLINE bool stores_are_waiting(const store_buffer_state *stores) {
    return (uintptr_t)stores->lent.next > (uintptr_t)stores->entries;
}

ALWAYS_INLINE bool stores_wait_in_scope(const store_buffer_state *stores) {
    return stores->lent.next != stores->in_scope;
}

/* The current scope has dropped all that it held. */
ALWAYS_INLINE void stores_note_scope_end(store_buffer_state *stores) {
    stores->in_scope = stores->lent.next;
}

/* The buffer is empty at once, so the calls that apply the batch do not apply it again. */
static inline store_batch store_buffer_hand_over(store_buffer_state *stores) {
    const store_batch batch = {stores->entries, stores->in_scope, stores->lent.next};
    stores->in_scope = stores->lent.next = stores->entries;
    return batch;
}

#endif
