#include "mutator/scope.h"

#include "graph/hold.h"
#include "mutator/stack_pack.h"

static NEVER_INLINE void grow_or_pack(stack_state *stacks) {
    if (!stack_grow(stacks)) {
        stack_pack(stacks, PACK_OR_PIN);
    }
}

static gc_stack *stack_with_room(stack_state *stacks) {
    if (!stack_has_room(stacks->current)) {
        grow_or_pack(stacks);
    }
    return stacks->current;
}

void scope_hold(stack_state *stacks, const node *held) {
    stack_push(stack_with_room(stacks), held);
}

void scope_enter(stack_state *stacks) {
    stack_push_marker(stack_with_room(stacks));
}

/* The new entry has to go below the current scope's marker. So the marker moves up by one, and the entry that
 * was there moves to the top:
 *
 *   before:  ... [marker] a b c
 *   after:   ... held [marker] b c a */
void scope_escape(stack_state *stacks, node *held) {
    graph_state *const graph = stacks->graph;
    gc_stack *const stack = stack_with_room(stacks);
    const size_t base = stack->base;
    if (base == 0) {
        if (!stack_hold_in_frame(stacks, held, excess(stack->depth, 1))) {
            node_pin(graph, held);
        }
        return;
    }
    /* Exactly the entries below the watermark are counted. `a` may be leaving that part, and `held` entering
     * it. */
    if (base < stack->watermark) {
        hold_end(graph, node_at(&graph->space, stack->entries[base]));
    }
    if (base <= stack->watermark) {
        hold_begin(graph, held);
        stack->watermark = max_size(stack->watermark, base + 1);
    }
    if (base < stack->top) {
        stack->entries[stack->top] = stack->entries[base];
    }
    stack->entries[base] = stack->entries[base - 1];
    stack->entries[base - 1] = id_of(held);
    stack->base++;
    stack->top++;
}

void scope_clear(stack_state *stacks) {
    gc_stack *const stack = stacks->current;
    stack_uncount_from(stacks, stack->base);
    stack->top = stack->base;
    stack_drop_frames(stacks, stack->depth);
}

void scope_leave(stack_state *stacks) {
    gc_stack *const stack = stacks->current;
    assert(stack->depth > 0);
    scope_clear(stacks);
    if (stack->base > 0) {
        stack_pop_marker(stack);
        stack->watermark = min_size(stack->watermark, stack->top);
    } else {
        stack->depth--;
        stack->packed_depth--;
    }
}

void scope_refuse(stack_state *stacks) {
    stacks->current->refused++;
    /* With the watermark at the top, the next gc_leave takes the slow path, which looks at `refused`. */
    stack_count_entries(stacks);
}

bool scope_leave_refused(stack_state *stacks) {
    gc_stack *const stack = stacks->current;
    const bool was_refused = stack->refused > 0;
    stack->refused -= was_refused;
    return was_refused;
}

void scope_forget_refused(stack_state *stacks) {
    stacks->current->refused = 0;
}
