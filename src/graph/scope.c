#include "graph/scope.h"

#include "graph/count.h"
#include "graph/frame.h"
#include "graph/stack_pack.h"

#include <assert.h>
#include <string.h>

static_assert((int)STACK_CAPACITY_MAX < (int)BLOCK_GRANULES, "no marker looks like an id");

static size_t entries_in_place(const gc_stack *stack) {
    return stack->top - (stack->depth - stack->packed_depth);
}

size_t scope_entry_count(const graph *world) {
    return world->scope_entries_elsewhere + entries_in_place(world->stack);
}

void stack_init(graph *world, gc_stack *stack) {
    *stack = (gc_stack){.entries = stack->first_entries, .capacity = STACK_FIRST_CAPACITY, .owner = world};
    list_push_front(&world->stacks, &stack->link);
    world->outside_links += STACK_FIRST_CAPACITY;
}

gc_stack *stack_new(graph *world) {
    gc_stack *const stack = space_alloc(&world->memory, sizeof *stack);
    if (stack) {
        stack_init(world, stack);
    }
    return stack;
}

static void free_entries(graph *world, gc_stack *stack) {
    world->outside_links -= stack->capacity;
    if (stack->entries != stack->first_entries) {
        space_free(&world->memory, stack->entries, stack->capacity * sizeof(cell_id));
    }
}

static void drop_frames_from(graph *world, gc_stack *stack, size_t depth) {
    while (stack->frames && stack->frames->depth >= depth) {
        frame *const dropped = stack->frames;
        stack->frames = dropped->outer;
        world->scope_entries_elsewhere -= dropped->held.members;
        frame_drop(world, dropped);
    }
}

void stack_free(graph *world, gc_stack *stack) {
    world->scope_entries_elsewhere -= entries_in_place(stack);
    stack_uncount_from(world, stack, 0);
    drop_frames_from(world, stack, 0);
    list_remove(&world->stacks, &stack->link);
    free_entries(world, stack);
    stack->owner = NULL;
    space_free(&world->memory, stack, sizeof *stack);
}

void stack_count_entries(graph *world) {
    gc_stack *const stack = world->stack;
    world->upkeep_work += (stack->top - stack->watermark) * 2 * COST_WARM;
    for (size_t at = stack->watermark; at < stack->top; at++) {
        if (!entry_is_marker(stack->entries[at])) {
            count_up(world, node_at(world, stack->entries[at]));
        }
    }
    stack->watermark = stack->top;
}

void stack_switch(graph *world, gc_stack *stack) {
    stack_count_entries(world);
    world->scope_entries_elsewhere += entries_in_place(world->stack) - entries_in_place(stack);
    world->stack = stack;
}

static bool grow_entries(graph *world, gc_stack *stack) {
    const size_t capacity = stack->capacity * 2;
    cell_id *const entries = capacity <= world->stack_capacity_max
                                 ? space_alloc(&world->memory, capacity * sizeof(cell_id))
                                 : NULL;
    if (!entries) {
        return false;
    }
    memcpy(entries, stack->entries, stack->top * sizeof(cell_id));
    free_entries(world, stack);
    stack->entries = entries;
    stack->capacity = capacity;
    world->outside_links += capacity;
    return true;
}

NEVER_INLINE void scope_make_room(graph *world) {
    if (!grow_entries(world, world->stack)) {
        stack_pack(world, PACK_OR_PIN);
    }
}

void scope_hold(graph *world, const node *held) {
    if (!stack_has_room(world->stack)) {
        scope_make_room(world);
    }
    stack_push(world->stack, held);
}

void scope_enter(graph *world) {
    if (!stack_has_room(world->stack)) {
        scope_make_room(world);
    }
    stack_push_marker(world->stack);
}

/* The enclosing scope takes its hold now: the entry goes in below the marker, which moves up by one. */
void scope_escape(graph *world, node *held) {
    gc_stack *const stack = world->stack;
    if (!stack_has_room(stack)) {
        scope_make_room(world);
    }
    const size_t base = stack->base;
    if (base == 0) {
        if (!stack_pack_one(world, held, excess(stack->depth, 1))) {
            node_pin(world, held);
        }
        return;
    }
    if (base < stack->watermark) {
        count_down(world, node_at(world, stack->entries[base]));
    }
    if (base <= stack->watermark) {
        count_up(world, held);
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

void scope_clear(graph *world) {
    gc_stack *const stack = world->stack;
    stack_uncount_from(world, stack, stack->base);
    stack->top = stack->base;
    drop_frames_from(world, stack, stack->depth);
}

void scope_leave(graph *world) {
    gc_stack *const stack = world->stack;
    assert(stack->depth > 0);
    scope_clear(world);
    if (stack->base > 0) {
        stack_pop_marker(stack);
        stack->watermark = min_size(stack->watermark, stack->top);
    } else {
        stack->depth--;
        stack->packed_depth--;
    }
}
