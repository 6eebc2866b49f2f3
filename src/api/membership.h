/* Which shared heaps a thread is a member of. It joins one when it first makes it current, and leaves it when
 * it ends. A membership belongs to its thread, and may outlive the heap. */
#ifndef GENGC_API_MEMBERSHIP_H
#define GENGC_API_MEMBERSHIP_H

#include "collect/heap.h"

/* The calling thread's member of a shared heap, which it joins if need be. NULL after a report. */
member_state *membership_enter(gc_heap *heap);
/* The thread no longer has that heap current. */
void membership_step_out(member_state *member);

/* Makes a heap shared, and leaves it in a visit. `is_current` makes the calling thread its first member.
 * False, with nothing changed, without memory. */
bool membership_start(gc_heap *heap, const sharing_hooks *hooks, bool is_current);
/* Makes it a heap with one user again, for its end. False, with nothing changed, if another thread has it
 * current, unless it is to end `regardless`. */
bool membership_end(gc_heap *heap, bool regardless);

/* Called when a thread ends, before it leaves its heaps. */
void membership_on_thread_exit(void (*forget_current)(void));
/* For when the library is unloaded. No heap is shared. */
void memberships_free_all(void);

/* These hold the locks of all shared heaps across a fork. */
void memberships_before_fork(void);
void memberships_after_fork(bool is_child);

#endif
