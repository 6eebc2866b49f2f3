#include "graph/stack_pack.h"

#include "graph/count.h"
#include "graph/frame.h"
#include "graph/scope.h"

void stack_uncount_from(graph *world, gc_stack *stack, size_t from) {
    world->upkeep_work += excess(stack->watermark, from) * COST_COLD;
    while (stack->watermark > from) {
        const cell_id entry = stack->entries[--stack->watermark];
        if (!entry_is_marker(entry)) {
            count_down(world, node_at(world, entry));
        }
    }
}

bool stack_pack_one(graph *world, node *held, size_t depth) {
    frame **place = &world->stack->frames;
    while (*place && (*place)->depth > depth) {
        place = &(*place)->outer;
    }
    if (!*place || (*place)->depth != depth) {
        frame *const fresh = frame_new(world);
        if (!fresh) {
            return false;
        }
        fresh->depth = depth;
        fresh->outer = *place;
        *place = fresh;
    }
    const size_t members = (*place)->held.members;
    const bool recorded = frame_hold(world, *place, held);
    world->scope_entries_elsewhere += (*place)->held.members - members;
    return recorded;
}

/* An entry may move to a frame that marking has passed. Uncounting its old place shades it. */
void stack_pack(graph *world, pack_fallback fallback) {
    gc_stack *const stack = world->stack;
    world->upkeep_work += stack->top * COST_CHASED;
    size_t depth = stack->packed_depth;
    for (size_t at = 0; at < stack->top; at++) {
        if (entry_is_marker(stack->entries[at])) {
            depth++;
            continue;
        }
        node *const held = node_at(world, stack->entries[at]);
        if (stack_pack_one(world, held, depth)) {
            continue;
        }
        if (fallback == PACK_OR_LEAVE_IN_PLACE) {
            /* With every marker below the watermark, leaving a scope looks for its frame. */
            stack_count_entries(world);
            return;
        }
        node_pin(world, held);
    }
    stack_uncount_from(world, stack, 0);
    stack->top = 0;
    stack->base = 0;
    stack->packed_depth = depth;
}
