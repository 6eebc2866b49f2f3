/* What the options verify and log do at each collection. */
#ifndef GENGC_INSPECT_OBSERVE_H
#define GENGC_INSPECT_OBSERVE_H

#include "collect/collector.h"

/* After every change of options. */
void observers_install(collector *gc);

/* For gc_verify: the checks that precede a collection, but that it repeats what was reported before. */
size_t observe_now(collector *gc);

#endif
