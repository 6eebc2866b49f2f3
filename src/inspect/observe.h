/* Calls the handlers of gc_on_collection for shared heaps: outside every lock, one at a time, and in order.
 *
 * Each heap's events wait in a queue that lies outside the heap, since the thread that delivers one need not
 * have that current. A thread that finds another delivering leaves its events to that one. */
#ifndef GENGC_INSPECT_OBSERVE_H
#define GENGC_INSPECT_OBSERVE_H

#include "schedule/observer.h"

#include <gengc/gc.h>

#include <stdbool.h>

typedef void (*collection_handler)(const gc_collection *what, void *context);

typedef struct {
    collection_handler handler;
    void *context;
    gc_collection what;
} collection_event;

/* `source` tells the heaps apart. It is NULL for one that is not shared, whose event is delivered at once. So
 * it is without memory. */
void event_post(const void *source, const collection_event *event);
/* Once the thread holds no lock, it waits until the heap's events so far have been delivered. */
void events_await(const void *source);

/* Comes before any lock is taken for a fork. No handler runs from then until events_after_fork, or the child
 * would find the locks of that handler held for ever. */
void events_hold_for_fork(void);
/* These hold the queue's lock across a fork. The events that are left are the parent's to deliver. */
void events_before_fork(void);
void events_after_fork(bool is_child);

/* The lines that log=on and verify=on print to stderr. Nothing here changes errno. */

/* The largest scope, as the last few collections have seen it. */
typedef struct {
    uintptr_t frame; /* it may be gone, so it is only compared */
    size_t first_entries;
    size_t entries;
    unsigned growths;
    bool warned;
} scope_trend;

/* The finalizers that have been seen waiting since one last ran. */
typedef struct {
    uint64_t runs;
    size_t first_waiting;
    bool warned;
} finalizer_trend;

/* All zeros at first. */
typedef struct {
    scope_trend scope;
    finalizer_trend finalizers;
} log_state;

void log_collection(const gc_heap *heap, const collection_record *record);

/* These two follow each collection, and each warns at most once for a heap: of a scope that never stops
 * growing, and of finalizers that pile up because the program makes no call that runs them. */
void log_growing_scope(log_state *log, const gc_heap *heap);
void log_waiting_finalizers(log_state *log, const gc_heap *heap);

/* What the options verify and log, and the handler of gc_on_collection, do at each collection. */

/* All zeros at first. */
typedef struct {
    log_state log;
    collection_handler handler; /* NULL if there is none */
    void *context;
    bool has_posted; /* events of this heap may be in the queue */
} observation_state;

/* After every change of options. */
void observe_as_options_ask(gc_heap *heap, observation_state *observation);
/* The handler that it replaces is not called once the call has returned. */
void observe_with_handler(gc_heap *heap, observation_state *observation, collection_handler handler,
                          void *context);

/* Has the call return only once the handler has been told of every collection so far. */
void observe_catch_up(const observation_state *observation);
/* For gc_verify: the checks that `verify` makes before a collection. Unlike those, it repeats earlier
 * reports. */
size_t observe_now(gc_heap *heap);

#endif
