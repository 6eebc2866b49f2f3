/* The scopes of the current stack: the slow paths of gc_enter, gc_leave, gc_keep and their like. None can
 * fail. */
#ifndef GENGC_MUTATOR_SCOPE_H
#define GENGC_MUTATOR_SCOPE_H

#include "mutator/stack.h"

#define SCOPE_DEPTH_MAX ((size_t)1 << 24)

void scope_hold(stack_state *stacks, const node *held);
/* Has the scope around the current one hold the node. */
void scope_escape(stack_state *stacks, node *held);
void scope_clear(stack_state *stacks);

void scope_enter(stack_state *stacks);
void scope_leave(stack_state *stacks);

/* A gc_enter past SCOPE_DEPTH_MAX opens no scope, and so the gc_leave that matches it must end none. The
 * second returns whether it has taken back such a refusal, and the third takes back all. */
void scope_refuse(stack_state *stacks);
bool scope_leave_refused(stack_state *stacks);
void scope_forget_refused(stack_state *stacks);

#endif
