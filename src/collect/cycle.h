/* The pieces of work that the pacer, gc_step and the explicit collections put together, each with the
 * counters and observers that go with it. */
#ifndef GENGC_COLLECT_CYCLE_H
#define GENGC_COLLECT_CYCLE_H

#include "collect/collector.h"

#define WORK_UNBOUNDED (SIZE_MAX / 4)

/* The cause of a major that comes because so much was allocated since the last, though none of it stayed. */
extern const char cause_stale[];

/* A minor, then early freeing. In incremental mode nothing is young, and it does not count as a minor. Up to
 * `chore_budget` goes to each of the chores around them. */
void cycle_minor(collector *gc, const char *cause, work_units chore_budget);
/* Posted handles, dropped frames and dead weak entries. */
void cycle_chores(collector *gc, work_units budget);
bool cycle_has_chores(const collector *gc);

void cycle_start_major(collector *gc, const char *cause, major_kind kind);
work_units cycle_slice(collector *gc, work_units budget);
void cycle_finish_major(collector *gc);
/* Ends any major under way, then does one from a fresh snapshot. */
void cycle_whole_major(collector *gc, const char *cause);

/* Recomputes what depends on the options or on the size of the heap. */
void cycle_plan_minor(collector *gc);
void cycle_plan_major(collector *gc);
/* Growth is measured from the least that the heap has been since the last major. */
void cycle_lower_baseline(collector *gc);

/* Gives all free memory back, and returns the bytes. */
size_t cycle_trim(collector *gc);

/* All that the limits count, less what is spare. */
static inline size_t cycle_used_bytes(const collector *gc) {
    return space_used(&gc->world.memory) + gc->world.memory.external;
}

#endif
