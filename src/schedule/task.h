/* Runs the tasks that plan.h names, and enters what they have done in the ledger. Every collection starts
 * here, and so does every pause, but for the minor that a thread runs without the lock. */
#ifndef GENGC_SCHEDULE_TASK_H
#define GENGC_SCHEDULE_TASK_H

#include "schedule/plan.h"

/* Runs one task in the turn's pause, which it begins if need be. Finalizers and the faulting of pages are no
 * part of a pause, and so not for this function. Returns false for a TASK_EPOCH that can only wait. */
bool task_run(gc_heap *heap, turn *current, task next);
/* Ends the turn's pause, if it has begun one, and grants a new budget then. */
void turn_end(gc_heap *heap, const turn *current);
/* Runs one task by request, in a pause of its own. Afterwards a thread that wants the lock gets it. */
void task_run_alone(gc_heap *heap, task asked);

/* ---- For a shared heap. These give the lock up for a while, and so lie outside any pause. */

/* Returns once the epoch that is open now has ended. */
void epochs_await_end(gc_heap *heap);
/* Returns once the graph has lost every hold that the program had let go of at the call. In a heap that is
 * not shared it does nothing. */
void epochs_synchronize(gc_heap *heap);

#endif
