/* The work that an event loop does while it is idle. */
#ifndef GENGC_SCHEDULE_STEP_H
#define GENGC_SCHEDULE_STEP_H

#include "collect/collector.h"

/* As gc_step and gc_timeout. */
bool step_run(collector *gc, uint64_t budget_us);
int step_timeout(const collector *gc);

#endif
