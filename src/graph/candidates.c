#include "graph/candidates.h"

void candidates_init(candidate_state *candidates, space_state *space) {
    id_stack_init(&candidates->waiting, space);
    id_stack_init(&candidates->deferred, space);
}

static bool any_is_left(const candidate_state *candidates) {
    return !id_stack_is_empty(&candidates->waiting) || !id_stack_is_empty(&candidates->deferred);
}

void candidates_turn(candidate_state *candidates, bool on) {
    candidates->are_collected = on;
    /* Without early freeing, only a major can free those that are waiting. */
    if (!on && any_is_left(candidates)) {
        suspect_note(candidates);
    }
}

static NEVER_INLINE void push(candidate_state *candidates, id_stack *stack, node *subject) {
    if (!candidates->are_collected || !id_stack_push(stack, id_of(subject))) {
        suspect_note(candidates);
        return;
    }
    node_set(subject, NODE_CANDIDATE);
    /* Freeing the node will lower its children's counts. */
    for (size_t slot = 0; slot < INLINE_LINKS && subject->links[slot].bits; slot++) {
        __builtin_prefetch(node_at(stack->space, subject->links[slot]), 1);
    }
}

static void add_to(candidate_state *candidates, id_stack *stack, node *subject) {
    assert(node_is_old(subject));
    if (!node_has(subject, NODE_CANDIDATE) || !candidates->are_collected) {
        push(candidates, stack, subject);
    }
}

void candidate_add(candidate_state *candidates, node *subject) {
    add_to(candidates, &candidates->waiting, subject);
}

void candidate_defer(candidate_state *candidates, node *subject) {
    add_to(candidates, &candidates->deferred, subject);
}

node *candidate_take(candidate_state *candidates) {
    id_stack *const stack =
        id_stack_is_empty(&candidates->waiting) ? &candidates->deferred : &candidates->waiting;
    /* Candidates may have waited long, so a later one is fetched meanwhile. */
    enum { FETCHED_AHEAD = 12 };
    __builtin_prefetch(node_at(stack->space, id_stack_peek(stack, FETCHED_AHEAD)), 1);
    const cell_id id = id_stack_pop(stack);
    node *const taken = is_node_cell(&stack->space->map, id) ? node_at(stack->space, id) : NULL;
    if (!taken || !node_has(taken, NODE_CANDIDATE)) {
        return NULL;
    }
    node_clear(taken, NODE_CANDIDATE);
    return taken;
}

void candidates_forget_all(candidate_state *candidates) {
    while (any_is_left(candidates)) {
        candidate_take(candidates);
    }
}
