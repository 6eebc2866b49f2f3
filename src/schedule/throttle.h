/* Makes a thread of a shared heap wait while it would otherwise outrun what only another can do: the end of
 * an epoch, finalizers, which run on one thread at a time, or the handler of pressure.
 *
 * Those last two are the program's code, and may be waiting for a lock that this thread holds. So a thread
 * waits only while they get on. Where it might have run them itself it can hold no such lock, and is
 * patient. */
#ifndef GENGC_SCHEDULE_THROTTLE_H
#define GENGC_SCHEDULE_THROTTLE_H

#include "schedule/pressure.h"
#include "threads/epochs.h"

typedef enum { AT_ANY_CALL, AT_SCOPE_END, THROTTLE_POINTS } throttle_point;

/* After a wait in vain there is none like it until both have passed, so those take little of the time. */
typedef struct {
    nanoseconds resumes_at;
    uint64_t stuck_at;
} throttle_rest;

typedef struct {
    throttle_rest rests[THROTTLE_POINTS];
    uint64_t paid_until;      /* the count of finalizers run for which the latest thread waits */
    uint64_t turns_of_runner; /* these show that a long finalizer or handler is not stuck */
} throttle_state;

/* Whether the calling thread is to wait for the program's code on another. */
bool throttle_is_due(const pressure_state *pressure, const gc_heap *heap, throttle_point point);

/* These may give the lock up for a while, and so lie outside any pause. They do nothing unless the heap is
 * shared. */

void throttle_thread(throttle_state *throttle, const pressure_state *pressure, gc_heap *heap,
                     throttle_point point);
/* For a thread that is about to run all finalizers. If it has been refused memory, it waits for those that
 * another is running, since they free what it is after. */
void throttle_after_refusal(throttle_state *throttle, gc_heap *heap);

#endif
