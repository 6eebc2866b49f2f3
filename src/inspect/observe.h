/* What the options verify and log, and the handler of gc_on_collection, do at each collection. */
#ifndef GENGC_INSPECT_OBSERVE_H
#define GENGC_INSPECT_OBSERVE_H

#include "inspect/events.h"
#include "inspect/log.h"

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
