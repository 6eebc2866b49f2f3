/* The beginnings and ends of sharing: of a heap, of each thread's part in it, and at a fork.
 *
 * A thread is attached to a shared heap when it first makes that current, and is detached when it ends. Its
 * attachment belongs to the thread, and may outlive the heap. No heap's lock is held at any of these calls.
 */
#ifndef GENGC_THREADS_ATTACH_H
#define GENGC_THREADS_ATTACH_H

#include "threads/epochs.h"

/* Makes a heap shared, and leaves its lock held. With `is_current` the calling thread is attached, and takes
 * over the current stack. No node is young. False, with nothing changed, without memory. */
bool sharing_start(gc_heap *heap, const sharing_hooks *hooks, bool is_current);
/* Gives the heap one user again, for its end. False, with nothing changed, if another thread has it current,
 * unless it is to end `regardless`. */
bool sharing_end(gc_heap *heap, bool regardless);

/* The calling thread's part of a heap that it makes current. NULL after a report. */
thread_state *attachment_enter(gc_heap *heap);
/* The thread no longer has that heap current. */
void attachment_leave(thread_state *thread);
/* For when the library is unloaded. No heap is shared. */
void attachments_free_all(void);

/* The locks of all shared heaps are held across a fork. The child keeps only the thread that has forked. */
void sharing_before_fork(void);
void sharing_after_fork(bool is_child);

#endif
