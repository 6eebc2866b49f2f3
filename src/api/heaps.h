/* Makes heaps, changes their options, and frees them. */
#ifndef GENGC_API_HEAPS_H
#define GENGC_API_HEAPS_H

#include "collect/heap.h"

void heap_configure(gc_heap *heap, const settings *options);

#endif
