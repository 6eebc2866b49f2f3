#include "graph/epoch.h"

deferred_segment *deferred_add_segment(epoch_state *epochs, space_state *space) {
    deferred_segment *const added = space_alloc_raw(space, sizeof *added, ESSENTIAL);
    if (added) {
        added->epoch = epochs->open;
        added->first = added->end = 0;
        list_push_back(&epochs->deferred, &added->link);
    }
    return added;
}

void deferred_remove(epoch_state *epochs, space_state *space, size_t count) {
    deferred_segment *const oldest = deferred_segment_at(epochs->deferred.first);
    assert(oldest->first + count <= oldest->end);
    oldest->first += (uint32_t)count;
    epochs->deferred_count -= count;
    if (oldest->first == oldest->end) {
        list_remove(&epochs->deferred, &oldest->link);
        space_free_raw(space, oldest, sizeof *oldest);
    }
}

bool deferred_has_later(const epoch_state *epochs, cell_id child) {
    for (const deferred_segment *next = deferred_segment_at(epochs->deferred.last);
         next && next->epoch > epochs->ended; next = deferred_segment_at(next->link.prev)) {
        for (size_t at = next->first; at < next->end; at++) {
            if (next->holds[at].child.bits == child.bits && next->holds[at].parent.bits == 0) {
                return true;
            }
        }
    }
    return false;
}

work_units deferred_shade_next(epoch_state *epochs, space_state *space, marks_state *marks) {
    const deferred_segment *const next = deferred_segment_at(list_advance(&epochs->deferred));
    if (!next) {
        return 0;
    }
    for (const deferred_decrement *hold = next->holds + next->first; hold < next->holds + next->end; hold++) {
        marks_shade(marks, node_at(space, hold->child));
        /* The root is scanned anyway, and has no mark. */
        if (id_is_node_cell(space_map(space), hold->parent)) {
            marks_shade(marks, node_at(space, hold->parent));
        }
    }
    return COST_CHASED + (work_units)(next->end - next->first) * COST_SHADE;
}

/* Publication. The nodes that it has reached wait in the array of pending ones. */

/* Adds the node's young children to the array, and returns its new end. If it has not counted all children,
 * it has counted none, and has published the node as pending. */
ALWAYS_INLINE node **reach_children(const space_state *space, const publisher *by, node **end, node *parent,
                                    child_order order) {
    node **const first = end;
    bool counts = order >= CHILDREN_INLINE && by->promoted && !node_has(parent, NODE_NEEDS_ACCOUNTS);
    FOR_EACH_CHILD (child, space, parent, order) {
        interleave();
        if (node_has(child.target, NODE_OLD | NODE_REMEMBERED)) {
            counts = false;
        } else {
            node_set(child.target, NODE_REMEMBERED | NODE_SOLE);
            *end++ = child.target;
        }
    }
    if (LIKELY(counts)) {
        return end;
    }
    for (node **child = first; child < end; child++) {
        node_clear(*child, NODE_SOLE);
    }
    const bool is_typed = order != CHILDREN_INLINE && node_has(parent, NODE_TYPED);
    const log_room room = by->room;
    const bool logs = is_typed && room.next && (ptrdiff_t)links_count(space, parent) <= room.end - *room.next;
    if (logs) {
        FOR_EACH_CHILD (child, space, parent, order) {
            *(*room.next)++ = (link_change){.now = child.target};
        }
    }
    publish_header(parent, NODE_PENDING | (is_typed && !logs ? NODE_UNLOGGED : 0));
    return end;
}

static NEVER_INLINE node **reach_any_children(const space_state *space, const publisher *by, node **end,
                                              node *parent) {
    return reach_children(space, by, end, parent, CHILDREN_ANY);
}

/* A promoted node's children have to be old before it is, and they come after it in the array. So this goes
 * backwards. It takes the promoted nodes out, and returns the new end. */
ALWAYS_INLINE node **promote_counted(const space_state *space, promotions *promoted, node **first,
                                     node **end) {
    promotions total = *promoted;
    for (node **next = end; next > first;) {
        node *const subject = *--next;
        if (LIKELY(!node_is_old(subject))) {
            publish_promoted(space, &total, subject);
            *next = *--end;
        }
    }
    *promoted = total;
    return end;
}

void node_publish_any(const space_state *space, const publisher *by, node *young) {
    node **const first = by->pending->nodes + by->pending->count;
    node **end = first;
    node_set(young, NODE_REMEMBERED);
    *end++ = young;
    for (node **next = first; next < end; next++) {
        node *const parent = *next;
        const node_flags kind = parent->state & (NODE_INDIRECT_CHILDREN | NODE_REMOTE);
        if (!(kind & NODE_INDIRECT_CHILDREN)) {
            end = reach_children(space, by, end, parent, CHILDREN_INLINE);
        } else if (LIKELY(kind == NODE_TYPED && fields_are_mapped(parent))) {
            end = reach_children(space, by, end, parent, CHILDREN_MAPPED);
        } else {
            end = reach_any_children(space, by, end, parent);
        }
    }
    assert(end <= by->pending->nodes + by->pending->capacity);
    if (by->promoted) {
        end = promote_counted(space, by->promoted, first, end);
    }
    node_vector_set_count(by->pending, (size_t)(end - by->pending->nodes));
}
