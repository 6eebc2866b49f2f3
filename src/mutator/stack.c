#include "mutator/stack.h"

#include "graph/hold.h"

#include <string.h>

static_assert((int)STACK_CAPACITY_MAX < (int)BLOCK_GRANULES, "no marker looks like an id");

gc_stack no_stack;

static void add_stack(stack_state *stacks, gc_stack *stack) {
    *stack =
        (gc_stack){.entries = stack->first_entries, .capacity = STACK_FIRST_CAPACITY, .owner = stacks->graph};
    list_push_front(&stacks->all, &stack->link);
    stacks->total_capacity += STACK_FIRST_CAPACITY;
}

void stacks_init(stack_state *stacks, frame_state *frames) {
    stacks->graph = frames->graph;
    stacks->frames = frames;
    add_stack(stacks, &stacks->first);
    stacks->current = stacks->own = &stacks->first;
}

void stacks_limit_capacity(stack_state *stacks, size_t capacity) {
    assert(capacity <= STACK_CAPACITY_MAX);
    stacks->capacity_max = capacity;
}

static size_t entries_in_place(const gc_stack *stack) {
    const size_t markers = stack->depth - stack->packed_depth;
    return stack->top - markers;
}

size_t stacks_entry_count(const stack_state *stacks) {
    return stacks->entries_elsewhere + entries_in_place(stacks->current);
}

void stacks_start_with(stack_state *members, gc_stack *own) {
    members->current = members->own = own;
}

void stacks_borrow(stack_state *stacks, stack_state *members) {
    assert(stacks->current == &no_stack);
    stacks->entries_elsewhere -= members->entries_elsewhere;
    stacks->current = members->current;
    stacks->own = members->own;
    stacks->current->user = NULL;
}

void stacks_vacate(stack_state *stacks) {
    stacks->entries_elsewhere += entries_in_place(stacks->current);
    stacks->current = stacks->own = &no_stack;
}

void stacks_give_back(stack_state *stacks, stack_state *members) {
    members->current = stacks->current;
    members->own = stacks->own;
    members->entries_elsewhere = entries_in_place(stacks->current);
    stacks->current->user = members;
    stacks_vacate(stacks);
}

void stacks_occupy_first(stack_state *stacks) {
    assert(stacks->current == &no_stack && stack_has_no_new_holds(&stacks->first));
    stacks->entries_elsewhere -= entries_in_place(&stacks->first);
    stacks->current = stacks->own = &stacks->first;
}

gc_stack *stack_new(stack_state *stacks) {
    gc_stack *const stack = space_alloc(&stacks->graph->space, sizeof *stack);
    if (stack) {
        add_stack(stacks, stack);
    }
    return stack;
}

static void free_entries(stack_state *stacks, gc_stack *stack) {
    stacks->total_capacity -= stack->capacity;
    if (stack->entries != stack->first_entries) {
        space_free(&stacks->graph->space, stack->entries, stack->capacity * sizeof(cell_id));
    }
}

bool stack_grow(stack_state *stacks) {
    gc_stack *const stack = stacks->current;
    const size_t capacity = stack->capacity * 2;
    cell_id *const entries = capacity <= stacks->capacity_max
                                 ? space_alloc(&stacks->graph->space, capacity * sizeof(cell_id))
                                 : NULL;
    if (!entries) {
        return false;
    }
    memcpy(entries, stack->entries, stack->top * sizeof(cell_id));
    free_entries(stacks, stack);
    stack->entries = entries;
    stack->capacity = capacity;
    stacks->total_capacity += capacity;
    return true;
}

bool stack_hold_in_frame(stack_state *stacks, node *held, size_t depth) {
    frame **position = &stacks->current->frames;
    while (*position && (*position)->depth > depth) {
        position = &(*position)->outer;
    }
    if (!*position || (*position)->depth != depth) {
        frame *const fresh = frame_new(stacks->frames);
        if (!fresh) {
            return false;
        }
        fresh->depth = depth;
        fresh->outer = *position;
        *position = fresh;
    }
    const set_outcome outcome = frame_hold(stacks->frames, *position, held);
    stacks->entries_elsewhere += outcome == SET_ADDED;
    return outcome != SET_NO_MEMORY;
}

static void drop_frames_of(stack_state *stacks, gc_stack *stack, size_t depth) {
    while (stack->frames && stack->frames->depth >= depth) {
        frame *const dropped = stack->frames;
        stack->frames = dropped->outer;
        stacks->entries_elsewhere -= dropped->held.members;
        frame_drop(stacks->frames, dropped);
    }
}

void stack_drop_frames(stack_state *stacks, size_t depth) {
    drop_frames_of(stacks, stacks->current, depth);
}

void stack_count_entries(stack_state *stacks) {
    graph_state *const graph = stacks->graph;
    gc_stack *const stack = stacks->current;
    assert(stack->watermark <= stack->top);
    meter_record(&graph->meter, WORK_UPKEEP, (stack->top - stack->watermark) * 2 * COST_WARM);
    for (size_t at = stack->watermark; at < stack->top; at++) {
        if (!entry_is_marker(stack->entries[at])) {
            hold_begin(graph, node_at(&graph->space, stack->entries[at]));
        }
    }
    stack->watermark = stack->top;
}

static void uncount_entries(graph_state *graph, gc_stack *stack, size_t from) {
    meter_record(&graph->meter, WORK_UPKEEP, excess(stack->watermark, from) * COST_COLD);
    while (stack->watermark > from) {
        const cell_id entry = stack->entries[--stack->watermark];
        if (!entry_is_marker(entry)) {
            hold_end(graph, node_at(&graph->space, entry));
        }
    }
}

void stack_uncount_from(stack_state *stacks, size_t from) {
    uncount_entries(stacks->graph, stacks->current, from);
}

void stack_switch(stack_state *stacks, gc_stack *stack) {
    stack_count_entries(stacks);
    assert(stack_has_no_new_holds(stack));
    stacks->entries_elsewhere += entries_in_place(stacks->current) - entries_in_place(stack);
    stacks->current = stack;
}

void stack_free(stack_state *stacks, gc_stack *stack) {
    assert(stack != stacks->current && stack != stacks->own);
    stacks->entries_elsewhere -= entries_in_place(stack);
    uncount_entries(stacks->graph, stack, 0);
    drop_frames_of(stacks, stack, 0);
    list_remove(&stacks->all, &stack->link);
    free_entries(stacks, stack);
    stack->owner = NULL;
    if (stack == &stacks->first) {
        add_stack(stacks, stack);
    } else {
        space_free(&stacks->graph->space, stack, sizeof *stack);
    }
}

void stacks_start_marking(stack_state *stacks) {
    list_rewind(&stacks->all);
}

/* Every entry was counted at the snapshot, so those above the watermark are newer and need no shading. */
work_units stacks_shade_next(stack_state *stacks) {
    list_link *const link = list_advance(&stacks->all);
    if (!link) {
        return 0;
    }
    graph_state *const graph = stacks->graph;
    const gc_stack *const stack = CONTAINER_OF(link, gc_stack, link);
    for (size_t at = 0; at < stack->watermark; at++) {
        if (!entry_is_marker(stack->entries[at])) {
            shade(&graph->marks, node_at(&graph->space, stack->entries[at]));
        }
    }
    return COST_CHASED + stack->watermark * COST_SHADE;
}
