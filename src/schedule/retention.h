/* How much free memory a heap keeps for reuse, and when the rest goes back: free cells to their blocks, and
 * spare blocks and large memory to the system. */
#ifndef GENGC_SCHEDULE_RETENTION_H
#define GENGC_SCHEDULE_RETENTION_H

#include "collect/collector.h"

typedef struct {
    uint64_t minors;
    uint64_t allocated_at_epoch;
    size_t least_spare;  /* in this epoch */
    size_t unused_spare; /* lay unused through the last one */
    bool empties_supplies;
    size_class emptied_classes;
} retention;

/* After each minor. `nursery_bytes` is what the program may allocate before the next. */
void retention_trim_supplies(retention *state, collector *gc, size_t nursery_bytes, work_units budget);
/* For a heap that is allocating. `allocated` is the ledger's count of bytes. */
void retention_release_unused(retention *state, collector *gc, uint64_t allocated, work_units budget);

/* For gc_step, where the heap may have gone quiet, and keeps less. */
void retention_empty_supplies_soon(retention *state);
bool retention_has_surplus(const retention *state, const collector *gc);
void retention_release_surplus(retention *state, collector *gc, work_units budget);

/* Gives all free memory back, and returns the bytes. */
size_t retention_release_all(collector *gc);

#endif
