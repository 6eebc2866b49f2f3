/* What the thread of background=on does: the steps of gc_step but for finalizers, with the lock given to any
 * thread that wants it between two. */
#ifndef GENGC_SCHEDULE_BACKGROUND_WORK_H
#define GENGC_SCHEDULE_BACKGROUND_WORK_H

#include "collect/heap.h"

/* Starts the thread if the option asks for one and there is none, or else ends it. It needs the lock. If the
 * thread cannot be started, that is reported, and the heap goes on without. */
gc_error background_follow_option(gc_heap *heap);

#endif
