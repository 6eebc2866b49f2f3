/* Every heap of the process, for the metrics. No collection takes its lock. */
#ifndef GENGC_API_REGISTRY_H
#define GENGC_API_REGISTRY_H

#include "api/heap.h"

/* Gives the heap its serial number. */
void registry_add(gc_heap *heap);
void registry_remove(gc_heap *heap);
void registry_rename(gc_heap *heap, const char *name);

/* The heaps, oldest first, which stay while the lock is held. */
const list *registry_lock(void);
void registry_unlock(void);

#endif
