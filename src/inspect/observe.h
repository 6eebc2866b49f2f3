/* What the options verify and log do at each collection. */
#ifndef GENGC_INSPECT_OBSERVE_H
#define GENGC_INSPECT_OBSERVE_H

#include "inspect/log.h"

/* After every change of options. */
void observe_as_options_ask(gc_heap *heap, log_state *log);

/* For gc_verify: the checks that `verify` makes before a collection. Unlike those, it repeats earlier
 * reports. */
size_t observe_now(gc_heap *heap);

#endif
