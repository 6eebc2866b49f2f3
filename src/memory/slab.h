/* Cells of one cache line that lie outside a heap's chunks, and so can outlive the heap. They are cut from
 * slabs, and a slab goes back to its source when it is empty, except for one. */
#ifndef GENGC_MEMORY_SLAB_H
#define GENGC_MEMORY_SLAB_H

#include "base/list.h"

#include <stddef.h>

enum { SLAB_CELL_SIZE = 64 };

/* All zeros has no slabs. */
typedef struct {
    list with_room;
    list full;
    struct slab *empty; /* kept, so that a cell that comes and goes causes no system call */
    size_t bytes;       /* of all slabs */
} slab_state;

/* NULL without memory. */
void *slab_take(slab_state *slabs);
void slab_give(slab_state *slabs, void *cell);
/* Frees every slab, with any cells that are still in use. */
void slabs_free_all(slab_state *slabs);

#endif
