#include "memory/id_stack.h"

bool id_stack_grow(space *memory, id_stack *stack) {
    id_segment *const fresh = space_alloc_scratch(memory, sizeof *fresh, FOR_BOOKKEEPING);
    if (!fresh) {
        return false;
    }
    fresh->below = stack->top;
    stack->top = fresh;
    stack->length = 0;
    return true;
}

void id_stack_shrink(space *memory, id_stack *stack) {
    id_segment *const emptied = stack->top;
    stack->top = emptied->below;
    stack->length = ID_SEGMENT_LENGTH;
    space_free_scratch(memory, emptied, sizeof *emptied);
}
