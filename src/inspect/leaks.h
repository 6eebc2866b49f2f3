/* For `verify`: names the cycles of owned objects that pass through memory from malloc, and so are never
 * collected. */
#ifndef GENGC_INSPECT_LEAKS_H
#define GENGC_INSPECT_LEAKS_H

#include "collect/heap.h"

/* Reports each such cycle, or with `only_new` those that it has not reported before. Returns how many. */
size_t leaks_report(gc_heap *heap, const char *call, bool only_new);

#endif
