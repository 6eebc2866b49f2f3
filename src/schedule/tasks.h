/* The tasks that a pause is made of. Each runs one kind of collector work, and enters what it has done in the
 * ledger. */
#ifndef GENGC_SCHEDULE_TASKS_H
#define GENGC_SCHEDULE_TASKS_H

#include "collect/major.h"
#include "schedule/cause.h"

/* How much cleanup goes with a minor. */
typedef enum {
    CLEAN_WITHIN_PAUSE,
    CLEAN_WHAT_IS_OWED, /* for a minor that max_pause does not cover: in proportion to the calls before it */
    CLEAN_ALL
} cleanup_extent;

/* A minor, then early freeing and chores. In incremental mode nothing is young, and it does not count as a
 * minor. */
void task_minor(gc_heap *heap, cause why, cleanup_extent how_much);
void task_decrements(gc_heap *heap, work_units budget);

void task_start_major(gc_heap *heap, cause why, major_kind kind);
/* Goes no further than the end of the phase `last`. */
void task_advance_major(gc_heap *heap, major_phase last, work_units budget);
/* Ends the major under way, if there is one. */
void task_finish_major(gc_heap *heap);
/* Does that, and then a whole major from a fresh snapshot. In a shared heap it follows epochs_stop_all. */
void task_whole_major(gc_heap *heap, cause why);

#endif
