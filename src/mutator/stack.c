#include "mutator/stack.h"

#include "graph/hold.h"

#include <string.h>

static_assert((int)STACK_CAPACITY_MAX < (int)BLOCK_GRANULES, "no marker looks like an id");

gc_stack no_stack;

static void add_stack(stack_state *stacks, gc_stack *stack) {
    *stack = (gc_stack){.scopes = {.entries = stack->first_entries, .capacity = STACK_FIRST_CAPACITY},
                        .owner = stacks->graph};
    list_push_front(&stacks->all, &stack->link);
    stacks->total_capacity += STACK_FIRST_CAPACITY;
}

void stacks_init(stack_state *stacks, graph_state *graph, frame_state *frames) {
    stacks->graph = graph;
    stacks->frames = frames;
    add_stack(stacks, &stacks->first);
    stacks_set_current(stacks, stacks->own = &stacks->first);
}

static size_t entries_in_place(const gc_stack *stack) {
    const size_t markers = stack->scopes.depth - stack->packed_depth;
    return stack->scopes.top - markers;
}

size_t stacks_entry_count(const stack_state *stacks) {
    return stacks->entries_elsewhere + entries_in_place(stacks->current);
}

size_t stack_recent_entries(const gc_stack *stack) {
    const bool has_frame = stack->frames && stack->frames->depth == stack->scopes.depth;
    return entries_in_place(stack) + (has_frame ? stack->frames->held.members : 0);
}

void stacks_borrow(stack_state *stacks, stack_state *of_thread) {
    assert(stacks->current == &no_stack);
    stacks->entries_elsewhere -= of_thread->entries_elsewhere;
    stacks_set_current(stacks, of_thread->current);
    stacks->own = of_thread->own;
    atomic_store_explicit(&stacks->current->user, stacks, memory_order_relaxed);
}

void stacks_vacate(stack_state *stacks) {
    stacks->entries_elsewhere += entries_in_place(stacks->current);
    stacks_set_current(stacks, stacks->own = &no_stack);
}

void stacks_give_back(stack_state *stacks, stack_state *of_thread) {
    stacks_set_current(of_thread, stacks->current);
    of_thread->own = stacks->own;
    of_thread->entries_elsewhere = entries_in_place(stacks->current);
    atomic_store_explicit(&stacks->current->user, of_thread, memory_order_relaxed);
    stacks_vacate(stacks);
}

void stacks_occupy_first(stack_state *stacks) {
    assert(stacks->current == &no_stack && stack_has_no_new_holds(&stacks->first));
    stacks->entries_elsewhere -= entries_in_place(&stacks->first);
    stacks_set_current(stacks, stacks->own = &stacks->first);
}

gc_stack *stack_new(stack_state *stacks) {
    gc_stack *const stack = space_alloc(&stacks->graph->space, sizeof *stack);
    if (stack) {
        add_stack(stacks, stack);
    }
    return stack;
}

static void free_entries(stack_state *stacks, gc_stack *stack) {
    stacks->total_capacity -= stack->scopes.capacity;
    if (stack->scopes.entries != stack->first_entries) {
        space_free(&stacks->graph->space, stack->scopes.entries, stack->scopes.capacity * sizeof(cell_id));
    }
}

bool stack_grow(stack_state *stacks) {
    gc_stack *const stack = stacks->current;
    const size_t capacity = stack->scopes.capacity * 2;
    cell_id *const entries = capacity <= stacks->capacity_max
                                 ? space_alloc(&stacks->graph->space, capacity * sizeof(cell_id))
                                 : NULL;
    if (!entries) {
        return false;
    }
    memcpy(entries, stack->scopes.entries, stack->scopes.top * sizeof(cell_id));
    free_entries(stacks, stack);
    stack->scopes.entries = entries;
    stack->scopes.capacity = capacity;
    stacks->total_capacity += capacity;
    return true;
}

/* Has the frame of the current stack's scope at `depth` hold the node. False without memory. */
static bool stack_hold_in_frame(stack_state *stacks, node *held, size_t depth) {
    frame **position = &stacks->current->frames;
    while (*position && (*position)->depth > depth) {
        position = &(*position)->outer;
    }
    if (!*position || (*position)->depth != depth) {
        frame *const fresh = frame_new(stacks->frames, stacks->graph);
        if (!fresh) {
            return false;
        }
        fresh->depth = depth;
        fresh->outer = *position;
        *position = fresh;
    }
    const set_outcome outcome = frame_hold(stacks->frames, stacks->graph, *position, held);
    stacks->entries_elsewhere += outcome == SET_ADDED;
    return outcome != SET_NO_MEMORY;
}

/* Drops the frames of the scopes from `depth` inward. */
static void drop_frames_of(stack_state *stacks, gc_stack *stack, size_t depth) {
    while (stack->frames && stack->frames->depth >= depth) {
        frame *const dropped = stack->frames;
        stack->frames = dropped->outer;
        stacks->entries_elsewhere -= dropped->held.members;
        frame_drop(stacks->frames, stacks->graph, dropped);
    }
}

void stack_count_entries(stack_state *stacks) {
    graph_state *const graph = stacks->graph;
    gc_stack *const stack = stacks->current;
    assert(stack->scopes.watermark <= stack->scopes.top);
    meter_record(&graph->meter, WORK_UPKEEP, (stack->scopes.top - stack->scopes.watermark) * 2 * COST_WARM);
    for (size_t at = stack->scopes.watermark; at < stack->scopes.top; at++) {
        if (!stack_entry_is_marker(stack->scopes.entries[at])) {
            hold_begin(graph, node_at(&graph->space, stack->scopes.entries[at]));
        }
    }
    stack->scopes.watermark = stack->scopes.top;
}

/* A hold that a frame takes over leaves no garbage behind, and so is no suspect. But in a shared heap the
 * count of the entry may still be in a log, so its decrement has to wait. */
typedef enum { HOLDS_END, HOLDS_MOVE } uncounting;

/* Ends the counted holds of the entries from `from` upward, and lowers the watermark to there. */
static void uncount_entries(graph_state *graph, gc_stack *stack, size_t from, uncounting why) {
    meter_record(&graph->meter, WORK_UPKEEP, excess(stack->scopes.watermark, from) * COST_COLD);
    while (stack->scopes.watermark > from) {
        const cell_id entry = stack->scopes.entries[--stack->scopes.watermark];
        if (stack_entry_is_marker(entry)) {
            continue;
        }
        node *const held = node_at(&graph->space, entry);
        if (why == HOLDS_MOVE && !epochs_are_on(&graph->epochs)) {
            marks_barrier(&graph->marks, held);
            count_forget(graph, held);
        } else {
            hold_end(graph, held);
        }
    }
}

static void park_current(stack_state *stacks, gc_stack *next) {
    gc_stack *const parked = stacks->current;
    assert(stack_has_no_new_holds(parked) && stack_has_no_new_holds(next));
    stacks_set_current(stacks, next);
    atomic_store_explicit(&parked->user, NULL, memory_order_release);
    atomic_store_explicit(&next->user, stacks, memory_order_relaxed);
}

void stack_switch(stack_state *stacks, gc_stack *stack) {
    stack_count_entries(stacks);
    if (stack != stacks->current) {
        stacks->entries_elsewhere += entries_in_place(stacks->current) - entries_in_place(stack);
        park_current(stacks, stack);
    }
}

/* The heap's figure is put right when it next borrows the thread's stacks. */
void stack_switch_unlocked(stack_state *of_thread, gc_stack *stack) {
    of_thread->entries_elsewhere += entries_in_place(stack) - entries_in_place(of_thread->current);
    park_current(of_thread, stack);
}

void stack_free(stack_state *stacks, gc_stack *stack) {
    assert(stack != stacks->current && stack != stacks->own);
    stacks->entries_elsewhere -= entries_in_place(stack);
    uncount_entries(stacks->graph, stack, 0, HOLDS_END);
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

/* Every entry was counted at the snapshot, so those above the watermark are newer and need no shading. */
work_units stacks_shade_next(stack_state *stacks) {
    list_link *const link = list_advance(&stacks->all);
    if (!link) {
        return 0;
    }
    graph_state *const graph = stacks->graph;
    const gc_stack *const stack = CONTAINER_OF(link, gc_stack, link);
    const size_t counted = __atomic_load_n(&stack->scopes.watermark, __ATOMIC_ACQUIRE);
    for (size_t at = 0; at < counted; at++) {
        if (!stack_entry_is_marker(stack->scopes.entries[at])) {
            marks_shade(&graph->marks, node_at(&graph->space, stack->scopes.entries[at]));
        }
    }
    return COST_CHASED + counted * COST_SHADE;
}

/* During marking, an entry may move to a frame that the marker has already passed. It is still marked,
 * because uncounting its old place applies the barrier. */
void stack_pack(stack_state *stacks, pack_fallback fallback) {
    graph_state *const graph = stacks->graph;
    gc_stack *const stack = stacks->current;
    meter_record(&graph->meter, WORK_UPKEEP, stack->scopes.top * COST_CHASED);
    size_t depth = stack->packed_depth;
    for (size_t at = 0; at < stack->scopes.top; at++) {
        if (stack_entry_is_marker(stack->scopes.entries[at])) {
            depth++;
            continue;
        }
        node *const held = node_at(&graph->space, stack->scopes.entries[at]);
        if (stack_hold_in_frame(stacks, held, depth)) {
            continue;
        }
        if (fallback == PACK_OR_LEAVE_IN_PLACE) {
            /* Some scopes now have both a marker and a frame. Raising the watermark sends their gc_leave to
             * the checked tier, which drops both. */
            stack_count_entries(stacks);
            return;
        }
        node_pin(graph, held);
    }
    assert(depth == stack->scopes.depth);
    uncount_entries(graph, stack, 0, HOLDS_MOVE);
    stack->scopes.top = 0;
    stack->scopes.base = 0;
    stack->packed_depth = depth;
}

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
    const size_t base = stack->scopes.base;
    if (base == 0) {
        if (!stack_hold_in_frame(stacks, held, excess(stack->scopes.depth, 1))) {
            node_pin(graph, held);
        }
        return;
    }
    /* Exactly the entries below the watermark are counted. `a` may be leaving that part, and `held` entering
     * it. */
    if (base < stack->scopes.watermark) {
        hold_end(graph, node_at(&graph->space, stack->scopes.entries[base]));
    }
    if (base <= stack->scopes.watermark) {
        hold_begin(graph, held);
        stack->scopes.watermark = max_size(stack->scopes.watermark, base + 1);
    }
    if (base < stack->scopes.top) {
        stack->scopes.entries[stack->scopes.top] = stack->scopes.entries[base];
    }
    stack->scopes.entries[base] = stack->scopes.entries[base - 1];
    stack->scopes.entries[base - 1] = id_of(held);
    stack->scopes.base++;
    stack->scopes.top++;
}

void scope_clear(stack_state *stacks) {
    gc_stack *const stack = stacks->current;
    uncount_entries(stacks->graph, stack, stack->scopes.base, HOLDS_END);
    stack->scopes.top = stack->scopes.base;
    drop_frames_of(stacks, stack, stack->scopes.depth);
}

void scope_leave(stack_state *stacks) {
    gc_stack *const stack = stacks->current;
    assert(stack->scopes.depth > 0);
    scope_clear(stacks);
    if (stack->scopes.base > 0) {
        stack_pop_marker(stack);
        stack->scopes.watermark = min_size(stack->scopes.watermark, stack->scopes.top);
    } else {
        stack->scopes.depth--;
        stack->packed_depth--;
    }
}

void scope_refuse(stack_state *stacks) {
    stacks->current->refused++;
    /* With the watermark at the top, the next gc_leave takes the checked tier, which looks at `refused`. */
    stack_count_entries(stacks);
}

bool scope_leave_refused(stack_state *stacks) {
    gc_stack *const stack = stacks->current;
    const bool was_refused = stack->refused > 0;
    stack->refused -= was_refused;
    return was_refused;
}
