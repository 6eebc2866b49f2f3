#include "mutator/stack_pack.h"

#include "graph/hold.h"

/* During marking, an entry may move to a frame that the marker has already passed. It is still marked,
 * because uncounting its old place applies the barrier. */
void stack_pack(stack_state *stacks, pack_fallback fallback) {
    graph_state *const graph = stacks->graph;
    gc_stack *const stack = stacks->current;
    meter_record(&graph->meter, WORK_UPKEEP, stack->top * COST_CHASED);
    size_t depth = stack->packed_depth;
    for (size_t at = 0; at < stack->top; at++) {
        if (entry_is_marker(stack->entries[at])) {
            depth++;
            continue;
        }
        node *const held = node_at(&graph->space, stack->entries[at]);
        if (stack_hold_in_frame(stacks, held, depth)) {
            continue;
        }
        if (fallback == PACK_OR_LEAVE_IN_PLACE) {
            /* Some scopes now have both a marker and a frame. Raising the watermark sends their gc_leave to
             * the slow path, which drops both. */
            stack_count_entries(stacks);
            return;
        }
        node_pin(graph, held);
    }
    assert(depth == stack->depth);
    stack_uncount_from(stacks, 0);
    stack->top = 0;
    stack->base = 0;
    stack->packed_depth = depth;
}
