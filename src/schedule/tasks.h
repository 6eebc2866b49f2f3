/* The pieces of work that a pause is made of. Each enters what it has done in the ledger. */
#ifndef GENGC_SCHEDULE_TASKS_H
#define GENGC_SCHEDULE_TASKS_H

#include "collect/collector.h"
#include "schedule/cause.h"

/* Before a minor, this share of a slice goes to chores, so that what a released handle held can die young. */
enum { EARLY_CHORES_DIVISOR = 8 };

/* How much cleanup goes with a minor. */
typedef enum {
    CLEAN_WITHIN_PAUSE,
    CLEAN_WHAT_IS_OWED, /* for a minor that max_pause does not cover: in proportion to the calls before it */
    CLEAN_ALL
} cleanup_extent;

/* A minor, then early freeing and chores. In incremental mode nothing is young, and it does not count as a
 * minor. */
void task_minor(collector *gc, cause why, cleanup_extent extent);
void task_chores(collector *gc, work_units budget);

void task_start_major(collector *gc, cause why, major_kind kind);
/* Goes no further than the end of the phase `last`. */
void task_advance_major(collector *gc, major_phase last, work_units budget);
void task_finish_major(collector *gc);
/* Ends any major under way, then does one from a fresh snapshot. */
void task_whole_major(collector *gc, cause why);

#endif
