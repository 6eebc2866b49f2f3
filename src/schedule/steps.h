/* The steps that agenda.h chooses among, whoever takes them. */
#ifndef GENGC_SCHEDULE_STEPS_H
#define GENGC_SCHEDULE_STEPS_H

#include "schedule/agenda.h"

/* Any but STEP_FINALIZE, within an open pause. */
void step_take(gc_heap *heap, step_kind kind);
/* The same with no pause open. In a shared heap STEP_END_PERIOD needs this: it waits for epochs first. */
void step_take_in_own_pause(gc_heap *heap, step_kind kind);

#endif
