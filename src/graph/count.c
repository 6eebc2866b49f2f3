#include "graph/count.h"

#include <assert.h>

void node_pin(graph *world, node *subject) {
    /* A frozen node needs only the flag, which excuses the removal of a link that was never recorded. */
    if (node_has(subject, NODE_FROZEN)) {
        subject->state |= NODE_PINNED;
        return;
    }
    count_up(world, subject);
    subject->state |= NODE_PINNED | NODE_COUNT_STUCK;
    block_of(subject)->has_pinned = true;
    world->has_pinned = true;
    barrier(world, subject);
}

/* A guard on an argument makes no suspect of an old node, or a call that is refused memory would look like a
 * reason for another major. A minor keeps a young one that may be dead, though, and mark.c sees to a major.
 */
void guard_set(graph *world, guard_kind kind, node *subject) {
    node *const previous = world->guards[kind];
    world->guards[kind] = subject == world->root ? NULL : subject;
    if (world->guards[kind]) {
        world->cycle_suspects += !node_is_old(subject);
        count_up(world, subject);
    }
    if (previous && (world->marking || kind == GUARD_FINALIZING)) {
        count_down(world, previous);
    } else if (previous) {
        count_forget(world, previous);
    }
}

void count_up_by(graph *world, node *child, uint64_t times) {
    count_up(world, child);
    const uint32_t room = (NODE_COUNT_STUCK >> NODE_COUNT_SHIFT) - node_count(child);
    if (times > 1 && room > 0) {
        child->state += (uint32_t)min_size(times - 1, room) << NODE_COUNT_SHIFT;
    }
}

void count_lower_repeats(node *child, uint64_t times) {
    if (times > 1 && child->state < NODE_COUNT_STUCK) {
        assert(node_count(child) >= times);
        child->state -= (uint32_t)(times - 1) << NODE_COUNT_SHIFT;
    }
}

/* A candidate that cannot be listed waits for a major. */
static NEVER_INLINE void list_candidate(graph *world, id_stack *candidates, node *subject) {
    if (!world->collects_candidates || !id_stack_push(&world->memory, candidates, id_of(subject))) {
        world->cycle_suspects++;
        return;
    }
    subject->state |= NODE_LISTED;
    /* Freeing it will write to these. */
    for (size_t slot = 0; slot < INLINE_LINKS && subject->links[slot].bits; slot++) {
        __builtin_prefetch(node_at(world, subject->links[slot]), 1);
    }
}

void candidate_add_to(graph *world, id_stack *candidates, node *subject) {
    if (!node_has(subject, NODE_LISTED) || !world->collects_candidates) {
        list_candidate(world, candidates, subject);
    }
}

void candidate_add(graph *world, node *subject) {
    candidate_add_to(world, &world->candidates, subject);
}

node *candidate_take(graph *world, id_stack *candidates) {
    const cell_id id = id_stack_pop(&world->memory, candidates);
    node *const taken = is_node_cell(&world->memory, id) ? node_at(world, id) : NULL;
    if (!taken || !node_is_old(taken) || !node_has(taken, NODE_LISTED)) {
        return NULL;
    }
    node_clear(taken, NODE_LISTED);
    return taken;
}

/* The node is marked but not on the stack. The marker will go over the marked nodes of its block again. */
void gray_overflow(graph *world, const node *subject) {
    block_of(subject)->needs_rescan = true;
    world->gray_overflowed = true;
}
