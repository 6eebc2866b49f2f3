/* Where chunks and the other fixed parts of a heap come from: jemalloc, or in the library for plugins the
 * kernel. Any thread may call these, and they do not change errno. */
#ifndef GENGC_MEMORY_SOURCE_H
#define GENGC_MEMORY_SOURCE_H

#include <stddef.h>

/* Zeros, or NULL without memory. `alignment` is a power of two. Whole pages take no resident memory until
 * they are used, and give back their address space when they are freed. */
void *source_alloc(size_t size, size_t alignment);
void source_free(void *memory, size_t size);
/* Has jemalloc set its handlers for fork now. Those that are set later prepare before it, and so may wait for
 * a thread that is allocating. */
void source_start(void);

#endif
