/* Finds pointers from live payloads to objects that a collection would free. */
#ifndef GENGC_INSPECT_MISSED_LINKS_H
#define GENGC_INSPECT_MISSED_LINKS_H

#include "collect/heap.h"

/* An old target can outlast many minors. MISSED_NEW keeps it from being reported before each. */
typedef enum { MISSED_ALL, MISSED_NEW } missed_filter;

/* Reports each under the name `call`, and returns how many it reported. */
size_t missed_links_report(gc_heap *heap, const char *call, missed_filter filter);

#endif
