/* The two buffers that a change to what an old object holds passes on its way to the graph.
 *
 *   a store, inline --> store buffer --check--> link cache --flush--> links and counts
 *   other calls --------------------------------^
 *
 * Applying such a change means changing counts, which may fill the remembered set or need the barrier. So a
 * call only appends it to the link cache, and until that is flushed the graph does not know of it. Whoever is
 * about to read counts, old links or old declared fields has to call mutator_flush_links first.
 *
 * The store buffer is room that the library lends to the program's own code, which appends the values there
 * unchecked. calls/store.c checks and applies them later, in order. Until then the heap is as if the stores
 * had not been made, so they have to be applied before any call that depends on them: one that collects,
 * ends a hold that may still wait there, moves an object or opens a scope. No buffer is lent while a
 * finalizer runs, so the library's own code never finds one that has been filled since its call began. Nor is
 * one lent in a shared heap.
 *
 * A blind store, which looks at no header, takes more instructions in all than one that does, and is faster
 * only if its nodes are not in the processor's cache. Young nodes usually are. So blind stores are first
 * allowed when changes to old objects fill a buffer, and end unless most of them go to old objects. */
#ifndef GENGC_MUTATOR_LINK_CACHE_H
#define GENGC_MUTATOR_LINK_CACHE_H

#include "graph/hold.h"

#include <gengc/gc.h>

enum {
    LINK_CACHE_LENGTH = 256,
    /* A thread of a shared heap needs the lock for each flush, so it uses this much of the link cache. */
    LINK_CACHE_CAPACITY = 1024,
    STORE_BUFFER_CAPACITY = 128,
    /* The gain says whether blind stores pay. One to an old object adds one, any other takes one off, and
     * each batch takes off this. */
    STORE_BATCH_LOSS = 3,
    /* So a few poor batches in a row do not end a long run of good ones. */
    STORE_GAIN_MAX = 64,
    /* Once they have ended, so many offers pass before the next trial. */
    OFFERS_PASSED = 64
};

typedef struct {
    link_change *next;
    const link_change *end;    /* of the part that may be filled outside the checked tier */
    const node *latest_parent; /* in the last change that was handed over; it may have died since */
    link_change changes[LINK_CACHE_CAPACITY];
} link_cache_state;

typedef struct {
    gengc_store_buffer *lent; /* which the mutator exposes */
    size_t offers_to_pass;
    gengc_store_entry entries[STORE_BUFFER_CAPACITY];
} store_buffer_state;

/* Stores that wait to be applied, oldest first. */
typedef struct {
    const gengc_store_entry *begin;
    const gengc_store_entry *in_scope;
    const gengc_store_entry *end;
} store_batch;

static inline void link_cache_init(link_cache_state *cache, store_buffer_state *stores,
                                   gengc_store_buffer *lent) {
    cache->end = cache->next = cache->changes;
    stores->lent = lent;
    lent->in_scope = lent->blind_end = lent->end = lent->next = stores->entries;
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
    assert((!parent || node_is_old(parent)) && link_cache_length(cache) < LINK_CACHE_CAPACITY);
    *cache->next++ = (link_change){parent, prev, now};
}

/* Gives up the changes, which stay readable until the next is appended. The cache is empty at once, so an
 * error handler that inspects the heap while they are being applied does not apply them again. */
static inline link_log link_cache_hand_over(link_cache_state *cache) {
    assert(link_cache_length(cache) > 0);
    const link_log log = {cache->changes, cache->next};
    cache->latest_parent = cache->next[-1].parent;
    cache->next = cache->changes;
    return log;
}

static inline void store_buffer_set_gain(store_buffer_state *stores, size_t gain) {
    stores->lent->gain = min_size(gain, STORE_GAIN_MAX);
    stores->lent->blind_end = gain > 0 ? stores->lent->end : stores->entries;
}

/* Allows blind stores for a trial of one batch, unless they are allowed already or have just failed one. */
static inline void store_buffer_offer(store_buffer_state *stores) {
    store_buffer_set_gain(stores, max_size(stores->lent->gain, stores->offers_to_pass == 0));
    stores->offers_to_pass = excess(stores->offers_to_pass, 1);
}

/* Enters the blind stores of a batch that has been applied in the gain. */
static inline void store_buffer_judge(store_buffer_state *stores, size_t to_old, size_t to_young) {
    store_buffer_set_gain(stores, excess(stores->lent->gain + to_old, to_young + STORE_BATCH_LOSS));
    stores->offers_to_pass = stores->lent->gain == 0 ? OFFERS_PASSED : 0;
}

/* Lets stores be appended until there are `length`. With 0, each takes a call. */
static inline void store_buffer_allow(store_buffer_state *stores, size_t length) {
    assert(length <= STORE_BUFFER_CAPACITY);
    stores->lent->end = stores->entries + length;
    store_buffer_set_gain(stores, stores->lent->gain);
}

ALWAYS_INLINE bool store_buffer_is_lent(const store_buffer_state *stores) {
    return stores->lent->end > stores->entries;
}

/* The object has to stay as it is until this is called again. Each grant does that, with no bytes. */
ALWAYS_INLINE void store_buffer_note_tail(store_buffer_state *stores, extent tail) {
    stores->lent->tail_start = (uintptr_t)tail.address;
    stores->lent->tail_bytes = tail.capacity;
}

ALWAYS_INLINE bool stores_are_waiting(const store_buffer_state *stores) {
    return (uintptr_t)stores->lent->next > (uintptr_t)stores->entries;
}

ALWAYS_INLINE bool blind_stores_may_wait(const store_buffer_state *stores) {
    return stores->lent->gain > 0 && stores_are_waiting(stores);
}

/* The current scope has dropped all that it held. */
ALWAYS_INLINE void stores_note_scope_end(store_buffer_state *stores) {
    stores->lent->in_scope = stores->lent->next;
}

/* The buffer is empty at once, so the calls that apply the batch do not apply it again. */
static inline store_batch store_buffer_hand_over(store_buffer_state *stores) {
    const store_batch batch = {stores->entries, stores->lent->in_scope, stores->lent->next};
    stores->lent->in_scope = stores->lent->next = stores->entries;
    return batch;
}

#endif
