/* Checks every invariant of a heap, in any phase. It flushes the link cache and changes nothing else. */
#ifndef GENGC_INSPECT_VERIFY_H
#define GENGC_INSPECT_VERIFY_H

#include "collect/collector.h"

/* Reports each problem under the name `call`, and returns how many there were. */
size_t verify_heap(collector *gc, const char *call);

#endif
