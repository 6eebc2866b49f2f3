/* Makes heaps, changes their options, and frees them. */
#ifndef GENGC_API_HEAPS_H
#define GENGC_API_HEAPS_H

#include "collect/heap.h"

/* Failures are reported. The heap is current, and the call has begun with LOCK_IF_SHARED. */
gc_error heap_configure(gc_heap *heap, const char *call, settings options);

#endif
