/* The checks of gc_verify and of the option verify.
 *
 * The audit checks the invariants of a heap, in any phase, by working out again from scratch what the modules
 * keep up to date. The search for missed links finds pointers from live payloads to objects that a collection
 * would free. With verify=strict it also compares the links of each object with the pointers in its payload.
 * verify=surplus makes only that comparison, and reports only links that are too many. */
#ifndef GENGC_INSPECT_VERIFY_H
#define GENGC_INSPECT_VERIFY_H

#include "collect/heap.h"

/* An old target can outlast many minors. MISSED_NEW keeps it from being reported before each. */
typedef enum { MISSED_ALL, MISSED_NEW } missed_filter;

/* Audits the heap and, if the option verify is on, searches for missed links. Reports each problem under the
 * name `call`, and returns how many it reported. */
size_t verify_all(gc_heap *heap, const char *call, missed_filter filter);

#endif
