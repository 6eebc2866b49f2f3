/* Decides how much free memory a heap keeps for reuse, and when the rest goes back: free cells from the
 * nursery to their blocks, and spare blocks and large pieces to the system. All of that policy is here. */
#ifndef GENGC_SCHEDULE_RETENTION_H
#define GENGC_SCHEDULE_RETENTION_H

#include "collect/heap.h"

typedef struct {
    gc_heap *heap;
    uint64_t minors;
    /* An epoch is a fixed amount of allocation. Spare memory that a whole epoch did not need is released. */
    uint64_t allocated_at_epoch;
    size_t least_spare;  /* in this epoch so far */
    size_t unused_spare; /* what the last epoch did not need, and is not released yet */
    bool empties_supplies;
    size_class emptied_classes;
} retention_state;

/* `retention` is all zeros. */
void retention_init(retention_state *retention, gc_heap *heap);

/* These two are for a heap that is allocating, after a minor. `nursery_bytes` is what the program may
 * allocate before the next, and `allocated` is the ledger's count of bytes. */
void retention_trim_supplies(retention_state *retention, size_t nursery_bytes, work_units budget);
void retention_release_unused(retention_state *retention, uint64_t allocated, work_units budget);

/* These three are for gc_step. The heap may have gone quiet, so it keeps less. */
void retention_empty_supplies_soon(retention_state *retention);
bool retention_has_surplus(const retention_state *retention);
void retention_release_surplus(retention_state *retention, work_units budget);

/* Gives all free memory back, and returns the bytes. */
size_t retention_release_all(retention_state *retention);

#endif
