/* A stack of ids in segments, so that growing it never copies. The first segment needs no allocation. */
#ifndef GENGC_MEMORY_ID_STACK_H
#define GENGC_MEMORY_ID_STACK_H

#include "memory/space.h"

enum { ID_SEGMENT_LENGTH = 1024 };

typedef struct id_segment {
    struct id_segment *below;
    cell_id ids[ID_SEGMENT_LENGTH];
} id_segment;

typedef struct {
    id_segment *top;
    size_t length; /* of the top segment; 0 only when the stack is empty */
    id_segment first;
} id_stack;

bool id_stack_grow(space *memory, id_stack *stack);
void id_stack_shrink(space *memory, id_stack *stack);

static inline void id_stack_init(id_stack *stack) {
    stack->top = &stack->first;
}

static inline bool id_stack_is_empty(const id_stack *stack) {
    return stack->length == 0;
}

static inline bool id_stack_has_grown(const id_stack *stack) {
    return stack->top->below != NULL;
}

ALWAYS_INLINE bool id_stack_push(space *memory, id_stack *stack, cell_id id) {
    if (UNLIKELY(stack->length == ID_SEGMENT_LENGTH) && !id_stack_grow(memory, stack)) {
        return false;
    }
    stack->top->ids[stack->length++] = id;
    return true;
}

ALWAYS_INLINE cell_id id_stack_pop(space *memory, id_stack *stack) {
    const cell_id id = stack->top->ids[--stack->length];
    if (UNLIKELY(stack->length == 0) && stack->top->below) {
        id_stack_shrink(memory, stack);
    }
    return id;
}

#endif
