/* What the options verify and log, and the handler of gc_on_collection, do at each collection. */
#ifndef GENGC_INSPECT_OBSERVE_H
#define GENGC_INSPECT_OBSERVE_H

#include "inspect/log.h"

typedef void (*collection_handler)(const gc_collection *what, void *context);

/* All zeros at first. */
typedef struct {
    log_state log;
    collection_handler handler; /* NULL if there is none */
    void *context;
} observation_state;

/* After every change of options. */
void observe_as_options_ask(gc_heap *heap, observation_state *observation);
void observe_with_handler(gc_heap *heap, observation_state *observation, collection_handler handler,
                          void *context);

/* For gc_verify: the checks that `verify` makes before a collection. Unlike those, it repeats earlier
 * reports. */
size_t observe_now(gc_heap *heap);

#endif
