/* stack_pack moves the entries of the current stack into one frame for each open scope, and drops duplicates.
 * It runs when the stack is full, and at the start of a major.
 *
 * A stack never has more than STACK_CAPACITY_MAX entries, so packing is always short. And a scope that holds
 * millions of objects has nearly all of them in its frame, which is dropped in one step when the scope
 * ends. */
#ifndef GENGC_MUTATOR_STACK_PACK_H
#define GENGC_MUTATOR_STACK_PACK_H

#include "mutator/stack.h"

/* What to do when there is no memory for a frame. Only the second is sure to leave the stack empty. */
typedef enum { PACK_OR_LEAVE_IN_PLACE, PACK_OR_PIN } pack_fallback;

void stack_pack(stack_state *stacks, pack_fallback fallback);

#endif
