/* Destructors. A node that has one dies like any other, and loses its links, weak entries and notes at once.
 * Only its payload stays, in a queue, until the destructor has run. So it keeps nothing alive, and no
 * collection looks at it again.
 *
 * The function lies in its block's side metadata, which has a word for each cell, and the queue runs through
 * the dead nodes' first links. So neither needs a table, and a collection needs no memory for them. */
#ifndef GENGC_WEAK_DESTRUCTOR_H
#define GENGC_WEAK_DESTRUCTOR_H

#include "mutator/mutator.h"

/* A shared heap gives up its lock once for this many. */
enum { DESTRUCTOR_BATCH_MAX = 128 };

typedef struct {
    node *dead;
    gc_finalizer function;
    extent payload;
} destructor_call;

typedef struct {
    node *first; /* of the queue, if any is waiting */
    size_t waiting;
    size_t reported; /* armings that threads made without the lock, and that the scheduler has yet to count */
    node *running;   /* NULL also while that of a living object runs, at the end of the heap */

    /* In a shared heap these take the place of `running`. Only the thread that runs them changes them, and it
     * needs the lock for the length. */
    size_t batch_length;
    size_t batch_started;
    _Atomic uint64_t finished; /* ever; other threads watch it to see that those of a batch are ending */
    destructor_call batch[DESTRUCTOR_BATCH_MAX];
} destructor_state;

/* Sets, replaces or with NULL clears one. False, with nothing changed, without memory. */
bool destructor_set(space_state *space, node *object, gc_finalizer function);

static inline void destructors_report_armings(destructor_state *destructors, size_t count) {
    destructors->reported += count;
}

static inline size_t destructors_take_reported(destructor_state *destructors) {
    const size_t count = destructors->reported;
    destructors->reported = 0;
    return count;
}

/* For a node that has lost all else. */
ALWAYS_INLINE void destructor_enqueue(destructor_state *destructors, node *dead) {
    node_make_dead(dead, id_of(destructors->first));
    destructors->first = dead;
    destructors->waiting++;
}

/* Under a sanitizer a payload has an exact size, whose note goes when the node dies. So the node
 * keeps the difference from its capacity. */
enum { DEAD_SLACK_LINK = 1 };

static inline void destructor_note_slack(node *dead, size_t slack) {
    dead->links[DEAD_SLACK_LINK].bits = (uint32_t)slack;
}

/* Runs up to `most` that wait, frees their objects, and returns how many. The caller has opened a scope for
 * them. */
size_t destructors_run(destructor_state *destructors, mutator_state *mutator, bool marks_slots, size_t most);
/* The running one has returned, or has been left by an exception or longjmp. It does nothing if there is
 * none. */
void destructor_stop_running(destructor_state *destructors, mutator_state *mutator);

/* For the end of the heap: runs those of the objects that still live, which stay. Returns how many. */
size_t destructors_run_living(mutator_state *mutator, bool marks_slots);

static inline uint64_t destructors_finished(const destructor_state *destructors) {
    return atomic_load_explicit(&destructors->finished, memory_order_relaxed);
}

/* Where the destructor of the node in this cell is kept. NULL if its block has no side metadata for those
 * yet. */
ALWAYS_INLINE gc_finalizer *destructor_place_of(const node *cell) {
    const block *const home = block_of(cell);
    gc_finalizer *const functions = __atomic_load_n(&home->metadata[METADATA_DESTRUCTORS], __ATOMIC_ACQUIRE);
    return LIKELY(functions) ? functions + cell_index(id_of(cell), home->size_class) : NULL;
}

ALWAYS_INLINE void destructor_set_at(gc_finalizer *place, node *object, gc_finalizer function) {
    *place = function;
    node_set(object, NODE_DESTRUCTOR);
}

#endif
