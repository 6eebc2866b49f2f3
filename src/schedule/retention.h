/* Decides how much free memory a heap keeps for reuse, and when the rest goes back: free cells from the
 * nursery to their blocks, and spare pages to the system. All of that policy is here.
 *
 * Spare memory decays. What a whole epoch has not needed is released, where an epoch is an amount of
 * allocation or the time of `idle`, whichever ends first. If the heap then has to take it anew, that is a
 * regret, and it keeps as much more for a while. So a busy heap comes to reuse its pages without faults, and
 * a quiet one returns them. */
#ifndef GENGC_SCHEDULE_RETENTION_H
#define GENGC_SCHEDULE_RETENTION_H

#include "schedule/trigger.h"

typedef struct {
    gc_heap *heap;
    const trigger_state *trigger;
    uint64_t minors;

    uint64_t allocated_at_epoch;
    nanoseconds epoch_began;
    size_t least_spare;  /* in this epoch so far */
    size_t unused_spare; /* what the last epoch did not need, and is not released yet */
    size_t peak_live;    /* lately */
    size_t peak_live_in_epoch;
    size_t regret;
    uint64_t retaken_bytes; /* when the regret was last brought up to date */

    bool is_quiet;
    bool empties_supplies;
    size_class emptied_classes;
} retention_state;

/* `retention` is all zeros. */
void retention_init(retention_state *retention, gc_heap *heap, const trigger_state *trigger);

/* These two are for a heap that is allocating, after a minor. `nursery_bytes` is what the program may
 * allocate before the next. */
void retention_trim_supplies(retention_state *retention, size_t nursery_bytes, work_units budget);
void retention_release_unused(retention_state *retention, work_units budget);

/* The program has been idle, or has asked for a whole collection. Until it allocates enough for a minor,
 * gc_step releases nearly all that is free. */
void retention_note_quiet(retention_state *retention);

/* These three are for gc_step. The heap may have gone quiet, so it keeps less. */
void retention_empty_supplies_soon(retention_state *retention);
bool retention_has_surplus(const retention_state *retention);
void retention_release_surplus(retention_state *retention, work_units budget);

/* Gives all free memory back, and returns the bytes. */
size_t retention_release_all(retention_state *retention);

#endif
