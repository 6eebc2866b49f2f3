/* The beginnings and ends of sharing: of a heap, of its members, and at a fork. */
#ifndef GENGC_SCHEDULE_CREW_H
#define GENGC_SCHEDULE_CREW_H

#include "collect/heap.h"

/* Makes a heap shared, and leaves it in a visit. `first` is all zeros, and takes over the current stack. It
 * is NULL for a heap that nobody has used. */
void crew_start(gc_heap *heap, const sharing_hooks *hooks, member_state *first);
/* Comes outside any visit, when no other thread has the heap current. The heap then has one user again, who
 * has the stacks of `last`, which may be NULL. It has no use for any member afterwards. */
void crew_end(gc_heap *heap, member_state *last);

/* These two come outside any visit too. `member` is all zeros for the first, which reports a failure. The
 * second drops the member's own scopes. */
gc_error crew_add(gc_heap *heap, member_state *member);
void crew_remove(gc_heap *heap, member_state *member);
/* Ends the thread of background=on until a member makes a call again. It comes outside any visit. */
void crew_suspend_background(gc_heap *heap);

/* These two are for a visit. See sharing_hooks for the first. The second makes sure that the stack is current
 * on no other thread. */
void crew_checkpoint_owner(gc_heap *heap, const node *young);
void crew_take_stack(gc_heap *heap, const gc_stack *stack);
/* moves_find, for the moves of every member. It stops the others until the visit ends. */
node *crew_find_move(gc_heap *heap, const void *address);

/* The lock is held from the first until one of the other two. `survivor` is the forking thread's member, or
 * NULL, and the child has no use for any other. */
void crew_before_fork(gc_heap *heap);
void crew_after_fork_in_parent(gc_heap *heap);
void crew_after_fork_in_child(gc_heap *heap, const member_state *survivor);

#endif
