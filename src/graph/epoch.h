/* The epochs of a shared heap. docs/design.md has the whole argument.
 *
 * Threads tell the graph of their holds late, and in no common order. So a hold is added as soon as the graph
 * hears of it, but one that has gone is kept until the epoch in which the graph heard of that has ended. An
 * epoch is closed by raising one number, and ends when every thread has since told of all its holds. At most
 * one is closed and has not ended.
 *
 *   ... ended | closed | open */
#ifndef GENGC_GRAPH_EPOCH_H
#define GENGC_GRAPH_EPOCH_H

#include "graph/node_vector.h"

#include <stdatomic.h>

/* The first is 1. A heap that is not shared stays at 0. */
typedef uint64_t epoch_number;

typedef struct {
    /* A copy of `open` that every call reads. Nothing else lies in its cache line. */
    _Alignas(CACHE_LINE_SIZE) _Atomic epoch_number announced;
    _Alignas(CACHE_LINE_SIZE) epoch_number open;
    epoch_number ended;
    epoch_number unrecorded; /* the last in which a hold could not be kept, for want of memory */
    /* Both for all epochs so far. The scheduler takes them as measures of how much garbage may be waiting. */
    uint64_t promoted_bytes;
    uint64_t postponed_holds;
    node_vector *published; /* of the thread for which the lock's holder is acting, or NULL */
} epoch_state;

ALWAYS_INLINE bool epochs_are_on(const epoch_state *epochs) {
    return epochs->open != 0;
}

static inline bool epoch_is_closed(const epoch_state *epochs) {
    return epochs->ended + 1 < epochs->open;
}

/* Otherwise some hold is missing from the graph, and nothing may be judged dead by a count or a new major. */
static inline bool epochs_have_every_hold(const epoch_state *epochs) {
    return epochs->unrecorded <= epochs->ended;
}

/* A thread takes the new number only under the lock, which orders all else. So the store is relaxed. */
static inline void epoch_open_next(epoch_state *epochs) {
    assert(!epoch_is_closed(epochs));
    atomic_store_explicit(&epochs->announced, ++epochs->open, memory_order_relaxed);
}

static inline void epoch_end(epoch_state *epochs) {
    assert(epoch_is_closed(epochs));
    epochs->ended++;
}

/* For the end of the heap, when it has one user again. */
static inline void epochs_turn_off(epoch_state *epochs) {
    epochs->open = epochs->ended = epochs->unrecorded = 0;
}

static inline void epoch_note_unrecorded(epoch_state *epochs) {
    epochs->unrecorded = epochs->open;
}

ALWAYS_INLINE void epoch_note_promoted(epoch_state *epochs, size_t bytes) {
    epochs->promoted_bytes += bytes;
}

ALWAYS_INLINE void epoch_note_postponed(epoch_state *epochs, size_t holds) {
    epochs->postponed_holds += holds;
}

static inline void epochs_act_for(epoch_state *epochs, node_vector *published) {
    epochs->published = published;
}

#endif
