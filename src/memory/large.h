/* Memory too big for a cell. Freeing only files it by size: it is reused, or released later in pieces, so
 * that no free takes time in proportion to its size. */
#ifndef GENGC_MEMORY_LARGE_H
#define GENGC_MEMORY_LARGE_H

#include "memory/space.h"

/* Rounds up to a quarter of a power of two, as jemalloc's size classes do. */
size_t large_capacity(size_t size);
void *large_alloc(space *memory, size_t size, purpose why, bool zeroed);
void large_free(space *memory, void *large, size_t size);
void large_free_all(space *memory);
/* Gives about `wanted` bytes of freed large memory to the system, and returns how many. */
size_t large_release(space *memory, size_t wanted);

#endif
