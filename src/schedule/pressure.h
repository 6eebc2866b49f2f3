/* Decides when collecting has failed to get a heap under its soft limit, so that the handler of
 * gc_on_pressure is due. relief.h runs it.
 *
 * The danger here is to take garbage for data that the program has to drop, above all what it has just
 * dropped. So the verdict comes only from a collection that has left no older garbage, and that began after
 * the handler last returned. */
#ifndef GENGC_SCHEDULE_PRESSURE_H
#define GENGC_SCHEDULE_PRESSURE_H

#include "collect/heap.h"

typedef void (*pressure_handler)(size_t excess, void *context);

typedef enum {
    RELIEF_NONE,
    RELIEF_RUNNING,
    RELIEF_SETTLING /* a shared heap has yet to hear of all that the handler has dropped */
} relief_phase;

typedef struct {
    gc_heap *heap;
    pressure_handler handler; /* NULL if there is none */
    void *context;
    pressure_callback errand; /* runs it */

    relief_phase phase;
    bool major_counts;  /* the one under way may give a verdict */
    bool wants_verdict; /* even if the program does nothing more */
    /* What the handler has dropped may have finalizers, and then takes a second collection. */
    bool may_await_finalizers;
    uint64_t awaited_runs; /* of finalizers */
    size_t verdict;        /* the excess, while the handler is due */
} pressure_state;

/* `pressure` is all zeros. */
void pressure_init(pressure_state *pressure, gc_heap *heap);
void pressure_set_handler(pressure_state *pressure, pressure_handler handler, void *context,
                          pressure_callback errand);
void pressure_note_options(pressure_state *pressure);

/* What the limits count, less spare pages and the free cells that new objects can take. */
size_t bytes_needed(gc_heap *heap);

/* After a minor and its early freeing. */
void pressure_after_minor(pressure_state *pressure);
void pressure_major_started(pressure_state *pressure);
/* `doubtful` is the bytes that the major has left, but that may be garbage. */
void pressure_major_ended(pressure_state *pressure, size_t doubtful);

/* Returns the excess to call the handler with, or 0 if that is no longer needed. */
size_t pressure_take_verdict(pressure_state *pressure);
void pressure_enter_phase(pressure_state *pressure, relief_phase phase);
/* For the child of a fork, once the other threads have been dismissed. */
void pressure_note_fork(pressure_state *pressure);

/* Whether a heap in which nothing happens still needs a collection, for its verdict. */
bool pressure_awaits_collection(const pressure_state *pressure);

#endif
