/* verify=strict: compares the links of an object with the pointers in its payload. */
#ifndef GENGC_INSPECT_VERIFY_H
#define GENGC_INSPECT_VERIFY_H

#include "collect/heap.h"
#include "inspect/walk.h"

/* Reports each child for which the two differ in number, and returns how many. Pointers to unreachable
 * objects are left to missed_links.h. Unless it `repeats`, it passes over an object that has differed since
 * its last report. */
size_t strict_check(heap_walk *walk, metadata_state *notes, node *source, const char *call, bool repeats);

/* Finds pointers from live payloads to objects that a collection would free. */

/* An old target can outlast many minors. MISSED_NEW keeps it from being reported before each. */
typedef enum { MISSED_ALL, MISSED_NEW } missed_filter;

/* Reports each under the name `call`, and returns how many it reported. */
size_t missed_links_report(gc_heap *heap, const char *call, missed_filter filter);

/* Checks the invariants of a heap, in any phase, by working out again from scratch what the modules keep up
 * to date. It flushes the link cache and changes nothing else. */

/* Reports each problem under the name `call`, and returns how many there were. */
size_t verify_heap(gc_heap *heap, const char *call);

#endif
