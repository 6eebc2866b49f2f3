/* Checks the invariants of a heap, in any phase, by working out again from scratch what the modules keep up
 * to date. It flushes the link cache and changes nothing else. */
#ifndef GENGC_INSPECT_VERIFY_H
#define GENGC_INSPECT_VERIFY_H

#include "collect/heap.h"

/* Reports each problem under the name `call`, and returns how many there were. */
size_t verify_heap(gc_heap *heap, const char *call);

#endif
