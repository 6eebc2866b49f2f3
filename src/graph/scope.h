/* Scope stacks. Pushing an entry does not count it. A minor counts what it finds above the watermark and
 * raises it, and so does parking a stack: no minor looks at an entry twice, or at a parked stack at all. */
#ifndef GENGC_GRAPH_SCOPE_H
#define GENGC_GRAPH_SCOPE_H

#include "graph/graph.h"

/* Past this the entries are packed, which bounds both their memory and the time of any call. A short
 * max_pause sets a lower stack_capacity_max. */
enum { STACK_CAPACITY_MAX = 1024 };

#define SCOPE_DEPTH_MAX ((size_t)1 << 24)

void stack_init(graph *world, gc_stack *stack);
gc_stack *stack_new(graph *world);
/* `stack` is not the current one. */
void stack_free(graph *world, gc_stack *stack);
void stack_switch(graph *world, gc_stack *stack);

/* Counts the entries above the watermark of the current stack. */
void stack_count_entries(graph *world);

/* All of these act on the current stack, and none can fail. */
void scope_make_room(graph *world);
void scope_hold(graph *world, const node *held);
void scope_escape(graph *world, node *held);
void scope_enter(graph *world);
/* The depth is above 0. */
void scope_leave(graph *world);
void scope_clear(graph *world);

size_t scope_entry_count(const graph *world);

/* A marker is an index into the entries, which is below every id. */
ALWAYS_INLINE bool entry_is_marker(cell_id entry) {
    return entry.bits <= STACK_CAPACITY_MAX;
}

ALWAYS_INLINE bool stack_has_room(const gc_stack *stack) {
    return stack->top < stack->capacity;
}

ALWAYS_INLINE void stack_push(gc_stack *stack, const node *held) {
    stack->entries[stack->top++] = id_of(held);
}

ALWAYS_INLINE void stack_push_marker(gc_stack *stack) {
    stack->entries[stack->top++].bits = (uint32_t)stack->base;
    stack->base = stack->top;
    stack->depth++;
}

/* Whether the current scope has a marker, and holds nothing that is counted. */
ALWAYS_INLINE bool stack_can_pop(const gc_stack *stack) {
    return stack->base > stack->watermark;
}

ALWAYS_INLINE void stack_pop_marker(gc_stack *stack) {
    stack->top = stack->base - 1;
    stack->base = stack->entries[stack->top].bits;
    stack->depth--;
}

#endif
