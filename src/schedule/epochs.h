/* Closes and ends the epochs of a shared heap. turnover.h says when. All of this needs the lock. */
#ifndef GENGC_SCHEDULE_EPOCHS_H
#define GENGC_SCHEDULE_EPOCHS_H

#include "schedule/checkpoint.h"

/* Takes one short step: applies a parcel, closes an epoch, parks a few members that lag, or ends the epoch.
 * Returns false if all that it can do is wait. */
bool epochs_advance(gc_heap *heap, bool is_awaited);

/* Stops every thread until the lock is given up, and brings the graph to what the program has now: every hold
 * is counted, and none that has gone. */
void epochs_stop_all(gc_heap *heap, checkpoint_kind kind);

/* The rest give the lock up for a while, and so lie outside any pause. */

/* Lets a thread that wants the lock have it. With `waits`, it sleeps a moment in any case. */
void epochs_step_aside(gc_heap *heap, bool waits);
/* Returns once the epoch that is open now has ended. */
void epochs_await_end(gc_heap *heap);
/* Returns once the graph has lost every hold that the program had let go of at the call. */
void epochs_synchronize(gc_heap *heap);

#endif
