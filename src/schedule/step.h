/* Does the work that an event loop offers its idle time for. agenda.h says what that is. */
#ifndef GENGC_SCHEDULE_STEP_H
#define GENGC_SCHEDULE_STEP_H

#include "collect/heap.h"

/* As gc_step and gc_timeout. */
bool step_run(gc_heap *heap, uint64_t budget_us);
int step_timeout(gc_heap *heap);

#endif
