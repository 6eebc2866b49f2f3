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

void guard_set(graph *world, guard_kind kind, node *subject) {
    node *const previous = world->guards[kind];
    world->guards[kind] = subject == world->root ? NULL : subject;
    if (world->guards[kind]) {
        count_up(world, subject);
    }
    if (previous) {
        count_down(world, previous);
    }
}

void count_up_by(graph *world, node *child, uint64_t times) {
    count_up(world, child);
    const uint32_t room = (NODE_COUNT_STUCK >> NODE_COUNT_SHIFT) - node_count(child);
    if (times > 1 && room > 0) {
        child->state += (uint32_t)min_size(times - 1, room) << NODE_COUNT_SHIFT;
    }
}

void count_drop_by(graph *world, node *child, uint64_t times) {
    if (child->state < NODE_COUNT_STUCK) {
        assert(node_count(child) >= times);
        child->state -= (uint32_t)(times - 1) << NODE_COUNT_SHIFT;
        count_drop(world, child);
    }
}

/* A candidate that cannot be listed waits for a major. */
void candidate_add(graph *world, node *subject) {
    if (world->collects_candidates && !node_has(subject, NODE_LISTED) &&
        id_stack_push(&world->memory, &world->candidates, id_of(subject))) {
        subject->state |= NODE_LISTED;
        /* Freeing it will write to these. */
        for (size_t slot = 0; slot < INLINE_LINKS && subject->links[slot].bits; slot++) {
            __builtin_prefetch(node_at(world, subject->links[slot]), 1);
        }
    }
}

node *candidate_take(graph *world) {
    const cell_id id = id_stack_pop(&world->memory, &world->candidates);
    if (!is_node_cell(&world->memory, id) || !node_is_old(node_at(world, id))) {
        return NULL;
    }
    node_clear(node_at(world, id), NODE_LISTED);
    return node_at(world, id);
}

/* The node is marked but not on the stack. The marker will go over the marked nodes of its block again. */
void gray_overflow(graph *world, const node *subject) {
    block_of(subject)->needs_rescan = true;
    world->gray_overflowed = true;
}
