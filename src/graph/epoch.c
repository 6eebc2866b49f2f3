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

ALWAYS_INLINE void publish_with_children(const space_state *space, node_vector *queue, log_room room,
                                         node *parent, child_order order) {
    const bool is_typed = node_has(parent, NODE_TYPED);
    const bool logs = is_typed && room.next && (ptrdiff_t)links_count(space, parent) <= room.end - *room.next;
    FOR_EACH_CHILD (child, space, parent, order) {
        interleave();
        remembered_add(queue, child.target);
        if (logs) {
            *(*room.next)++ = (link_change){.now = child.target};
        }
    }
    publish_header(parent, is_typed && !logs ? NODE_UNLOGGED : 0);
}

static NEVER_INLINE void publish_with_any_children(const space_state *space, node_vector *queue,
                                                   log_room room, node *parent) {
    if (node_has(parent, NODE_TYPED) && !node_has(parent, NODE_REMOTE) && fields_are_mapped(parent)) {
        publish_with_children(space, queue, room, parent, CHILDREN_MAPPED);
    } else {
        publish_with_children(space, queue, room, parent, CHILDREN_ANY);
    }
}

void node_publish_any(const space_state *space, node_vector *published, log_room room, node *young) {
    size_t at = published->count;
    for (remembered_add(published, young); at < published->count; at++) {
        node *const next = published->nodes[at];
        if (UNLIKELY(node_has(next, NODE_INDIRECT_CHILDREN))) {
            publish_with_any_children(space, published, room, next);
        } else {
            FOR_EACH_CHILD (child, space, next, CHILDREN_INLINE) {
                remembered_add(published, child.target);
            }
            publish_header(next, 0);
        }
    }
}
