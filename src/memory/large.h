/* Memory that is too big for a cell, straight from jemalloc. Giving a large piece back to the kernel takes
 * time in proportion to its size. So freeing only files it under its size as spare memory, which is either
 * reused or released later, a part at a time. */
#ifndef GENGC_MEMORY_LARGE_H
#define GENGC_MEMORY_LARGE_H

#include "base/compiler.h"
#include "memory/system.h"

#define LARGE_SIZE_MAX ((size_t)1 << 40)

/* Four sizes for each power of two. */
enum { LARGE_BINS = 4 * 48 };

typedef struct {
    arena arena;
    size_t committed;
    size_t spare_bytes;
    char *draining; /* the piece that is being released, from its end towards its start */
    size_t draining_size;
    size_t draining_left;
    void *bins[LARGE_BINS]; /* spare pieces of one size, chained through their first word */
} large_state;

/* `large` is all zeros. */
void large_init(large_state *large, arena from);

/* Rounds a size up to a quarter of a power of two, as jemalloc does. The calls below take such a capacity. */
size_t large_capacity(size_t size);
/* A spare piece, or NULL if there is none of that capacity. */
void *large_reuse(large_state *large, size_t capacity, bool zeroed);
/* A new piece, or NULL without memory. */
void *large_alloc(large_state *large, size_t capacity, bool zeroed);
void large_free(large_state *large, void *piece, size_t capacity);

/* Gives about `wanted` bytes of spare pieces to the system, and returns how many it gave. */
size_t large_release(large_state *large, size_t wanted);

#endif
