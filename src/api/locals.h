/* Ends the roots that gc_assign made for the locals of functions which have returned. */
#ifndef GENGC_API_LOCALS_H
#define GENGC_API_LOCALS_H

#include "collect/heap.h"

/* The most that a call ends which max_pause covers. */
enum { LOCALS_ENDED_IN_PASSING = 256 };

/* `stack_pointer` lies below every frame of the program's. A coroutine's stack may lie inside its thread's,
 * above frames that are still in use, so this waits until the thread's own gc_stack is current. */
static inline void end_returned_locals(gc_heap *heap, const void *stack_pointer, size_t most) {
    mutator_state *const mutator = &heap->mutator;
    if (mutator->fields.locals && mutator->stacks.current == mutator->stacks.own) {
        fields_end_locals(&mutator->fields, &mutator->roots, stack_pointer, most);
    }
}

#endif
