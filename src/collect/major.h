/* A major collection frees all that was unreachable at its start, cycles included. This module takes the
 * snapshot, and runs the phases of graph/marks.h in order. */
#ifndef GENGC_COLLECT_MAJOR_H
#define GENGC_COLLECT_MAJOR_H

#include "collect/mark.h"
#include "collect/sweep.h"

/* During a sliced major, waiting finalizers may run at any time, so their objects are roots from the start.
 * None can run during a whole major. It marks those objects later, so that it also finds the finalizable
 * objects which only they reach. */
typedef enum { MAJOR_SLICED, MAJOR_WHOLE } major_kind;

typedef struct {
    major_kind kind;
    size_t freed_side_bytes; /* within its own slices */
    sweeper_state sweeper;
    marker_state marker;
} major_state;

/* What a major has found, in bytes. */
typedef struct {
    size_t dead;
    size_t dead_side;
    size_t revived;
    size_t revived_side;
} major_findings;

void major_start(major_state *major, gc_heap *heap, major_kind kind);
/* Does about `budget`, or less if the phase `last` ends first. It also stops to wait for an epoch, unless
 * `hears_every_store` (mark.h). No object is freed before PHASE_SWEEP. */
work_units major_advance(major_state *major, gc_heap *heap, major_phase last, work_units budget,
                         bool hears_every_store);
/* For one that has ended. */
major_findings major_findings_of(const major_state *major);

/* About how much work a major would be now. */
work_units major_estimate(const gc_heap *heap);

#endif
