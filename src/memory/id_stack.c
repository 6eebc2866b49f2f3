#include "memory/id_stack.h"

void id_stack_init(id_stack *stack, space_state *space) {
    stack->space = space;
    stack->top = &stack->first;
}

bool id_stack_grow(id_stack *stack) {
    id_segment *const fresh = space_alloc_raw(stack->space, sizeof *fresh, ESSENTIAL);
    if (!fresh) {
        return false;
    }
    fresh->below = stack->top;
    stack->top = fresh;
    stack->length = 0;
    stack->below += ID_SEGMENT_LENGTH;
    return true;
}

void id_stack_shrink(id_stack *stack) {
    id_segment *const emptied = stack->top;
    stack->top = emptied->below;
    stack->length = ID_SEGMENT_LENGTH;
    stack->below -= ID_SEGMENT_LENGTH;
    space_free_raw(stack->space, emptied, sizeof *emptied);
}
