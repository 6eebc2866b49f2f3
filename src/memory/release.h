/* When freed memory may be used again, and when it goes back to the system. */
#ifndef GENGC_MEMORY_RELEASE_H
#define GENGC_MEMORY_RELEASE_H

#include "memory/space.h"

/* Gives about `wanted` spare bytes to the system, and returns how many. */
size_t space_release(space *memory, size_t wanted);
/* Before new memory is committed, releases as much spare memory of sizes that did not fit, so that the peak
 * follows what is in use. */
void space_release_for_growth(space *memory, size_t growth);

/* Delays the reuse of raw memory, or with size 0 of a node's cell, so that a stale pointer finds it dead. */
void quarantine_add(space *memory, void *freed, size_t size);
void quarantine_drain(space *memory);

#endif
