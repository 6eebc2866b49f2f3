#include "collect/member_minor.h"

#include "collect/heap.h"
#include "graph/hold.h"

static void publish_roots(member_state *member) {
    const gc_stack *const stack = member->mutator.stacks.current;
    for (size_t at = stack->watermark; at < stack->top; at++) {
        if (!stack_entry_is_marker(stack->entries[at])) {
            member_publish(member, cell_at(member->mutator.map, stack->entries[at]));
        }
    }
    for (const gc_handle *root = member->mutator.roots.changed; root; root = root->next_changed) {
        if (root->wanted) {
            member_publish(member, root->wanted);
        }
    }
}

static bool free_body(member_state *member, node *dead) {
    nursery_state *const nursery = &member->mutator.nursery;
    const remote_payload remote = *payload_stored_remote(dead);
    node *const body = remote.is_medium ? medium_header_of(member->links.space, remote) : NULL;
    const size_class class_index = body ? node_class(member->links.space, body) : 0;
    if (!body || !supply_has_room(&nursery->supplies[class_index])) {
        return false;
    }
    payload_forget(&member->payloads, dead);
    node_erase(body);
    nursery_recycle(nursery, class_index, body);
    return true;
}

/* Frees an array of links and a body. Returns false if the node has anything else. */
static NEVER_INLINE bool free_attachments(member_state *member, node *dead) {
    if (!member->terms.allocates || node_has(dead, NODE_ATTACHMENTS & ~(NODE_SPILLED | NODE_REMOTE)) ||
        links_set(member->links.space, dead)) {
        return false;
    }
    if (node_has(dead, NODE_SPILLED)) {
        links_free_spill(&member->links, dead);
    }
    return !node_has(dead, NODE_REMOTE) || free_body(member, dead);
}

/* A node that was published is still in its cell, since nothing frees it before its owner's next checkpoint
 * is over. */
static work_units sweep_supply(member_state *member, size_class class_index) {
    nursery_state *const nursery = &member->mutator.nursery;
    const cell_supply *const supply = &nursery->supplies[class_index];
    const size_t new_nodes = supply_new_nodes(supply);
    /* A member that may not allocate by itself may have a quarantine to go through. */
    const node_flags not_simply_dead = member->terms.allocates ? NODE_OLD | NODE_ATTACHMENTS : ~(node_flags)0;
    node **const begin = supply->begin;
    node **dead_end = begin;
    for (node **cell = begin; cell < begin + new_nodes; cell++) {
        node *const young = *cell;
        if (UNLIKELY(node_has(young, not_simply_dead))) {
            if (node_is_old(young)) {
                continue;
            }
            if (!free_attachments(member, young)) {
                member_leave_unreclaimed(member, young);
                continue;
            }
        }
        node_erase(young);
        *dead_end++ = young;
    }
    nursery_restart_supply(nursery, class_index, (size_t)(dead_end - begin));
    member_note_survivors(member, class_index, new_nodes - (size_t)(dead_end - begin));
    return new_nodes / CELLS_PER_UNIT;
}

void member_minor(member_state *member) {
    const nanoseconds started = clock_now();
    const size_t published = member->published.count;
    publish_roots(member);
    work_units done = (member->published.count - published) * COST_WARM;
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        if (supply_new_nodes(&member->mutator.nursery.supplies[class_index]) > 0) {
            done += sweep_supply(member, class_index);
        }
    }
    member_note_minor(member, done, clock_now() - started);
}

void member_reclaim_rest(gc_heap *heap, member_state *member) {
    work_units done = 0;
    for (node *dead; (dead = member_take_unreclaimed(member));) {
        if (reclaim_attachments(heap, dead, &done)) {
            pool_give(&heap->graph.space, dead);
        }
    }
    meter_record(&heap->graph.meter, WORK_MINOR, done);
}

static void admit_if_young(void *graph, node *subject) {
    if (!node_is_old(subject)) {
        node_admit(graph, subject);
    }
}

void member_keep_all(gc_heap *heap, const member_state *member) {
    nursery_visit_young(&member->mutator.nursery, admit_if_young, &heap->graph);
}

bool member_has_young(const member_state *member) {
    return nursery_new_cells(&member->mutator.nursery).objects > 0;
}
