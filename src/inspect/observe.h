/* What happens at each collection for those who watch a heap: the checks of verify=on, the lines that log=on
 * and verify=on print to stderr, and the calls of the handler of gc_on_collection. Nothing here changes
 * errno. */
#ifndef GENGC_INSPECT_OBSERVE_H
#define GENGC_INSPECT_OBSERVE_H

#include "collect/statistics.h"
#include "inspect/verify.h"

typedef void (*collection_handler)(const gc_collection *what, void *context);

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

/* Comes before any lock is taken for a fork. No handler runs from then until events_after_fork, or the child
 * would find the locks of that handler held for ever. */
void events_hold_for_fork(void);
/* The lock of the queues is held from events_before_fork until events_after_fork. The events that are left
 * are the parent's to deliver. */
void events_before_fork(void);
void events_after_fork(bool is_child);

#endif
