/* A stack of ids. It grows by segments, so it is never copied, and its first segment needs no allocation. */
#ifndef GENGC_MEMORY_ID_STACK_H
#define GENGC_MEMORY_ID_STACK_H

#include "memory/space.h"

#include <assert.h>

enum { ID_SEGMENT_LENGTH = 1024 };

typedef struct id_segment {
    struct id_segment *below;
    cell_id ids[ID_SEGMENT_LENGTH];
} id_segment;

typedef struct {
    space_state *space;
    id_segment *top;
    size_t length; /* of the top segment; 0 only when the stack is empty */
    size_t below;  /* ids in the other segments */
    id_segment first;
} id_stack;

/* `stack` is all zeros. */
void id_stack_init(id_stack *stack, space_state *space);
bool id_stack_grow(id_stack *stack);
void id_stack_shrink(id_stack *stack);

static inline bool id_stack_is_empty(const id_stack *stack) {
    return stack->length == 0;
}

static inline size_t id_stack_count(const id_stack *stack) {
    return stack->below + stack->length;
}

static inline bool id_stack_has_grown(const id_stack *stack) {
    return stack->top->below != NULL;
}

/* False without memory. */
ALWAYS_INLINE bool id_stack_push(id_stack *stack, cell_id id) {
    if (UNLIKELY(stack->length == ID_SEGMENT_LENGTH) && !id_stack_grow(stack)) {
        return false;
    }
    stack->top->ids[stack->length++] = id;
    return true;
}

/* The id that so many pops from now will give, or the first of the top segment. The stack is not empty. */
ALWAYS_INLINE cell_id id_stack_peek(const id_stack *stack, size_t pops) {
    return stack->top->ids[excess(stack->length, pops)];
}

ALWAYS_INLINE cell_id id_stack_pop(id_stack *stack) {
    assert(!id_stack_is_empty(stack));
    const cell_id id = stack->top->ids[--stack->length];
    if (UNLIKELY(stack->length == 0) && stack->top->below) {
        id_stack_shrink(stack);
    }
    return id;
}

#endif
