/* The steps that agenda.h chooses among, whoever takes them. */
#ifndef GENGC_SCHEDULE_STEPS_H
#define GENGC_SCHEDULE_STEPS_H

#include "schedule/agenda.h"

/* Any but STEP_FINALIZE, within an open pause. */
void step_take(gc_heap *heap, step_kind kind);
/* STEP_END_PERIOD for a shared heap. It waits for epochs first, and so lies outside any pause. */
void step_end_shared_period(gc_heap *heap);

#endif
