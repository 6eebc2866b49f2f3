/* The phases of a major, in order. */
#ifndef GENGC_COLLECT_MAJOR_H
#define GENGC_COLLECT_MAJOR_H

#include "collect/collector.h"

/* No major is under way. */
void major_start(collector *gc, major_kind kind);
/* Does about `budget`, or less if the phase `last` ends. No object is reclaimed before PHASE_SWEEP. */
work_units major_advance(collector *gc, major_phase last, work_units budget);

/* About how much a major would take now. */
work_units major_estimate(const collector *gc);

#endif
