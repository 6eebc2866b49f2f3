#include "graph/epoch.h"

#include "graph/remembered.h"

void deferred_init(deferred_state *deferred, space_state *space, const epoch_state *epochs) {
    deferred->space = space;
    deferred->epochs = epochs;
}

deferred_segment *deferred_add_segment(deferred_state *deferred) {
    deferred_segment *const added = space_alloc_raw(deferred->space, sizeof *added, ESSENTIAL);
    if (added) {
        added->epoch = deferred->epochs->open;
        added->first = added->end = 0;
        list_push_back(&deferred->segments, &added->link);
    }
    return added;
}

void deferred_remove(deferred_state *deferred, size_t count) {
    deferred_segment *const oldest = segment_at(deferred->segments.first);
    assert(oldest->first + count <= oldest->end);
    oldest->first += (uint32_t)count;
    deferred->count -= count;
    if (oldest->first == oldest->end) {
        list_remove(&deferred->segments, &oldest->link);
        space_free_raw(deferred->space, oldest, sizeof *oldest);
    }
}

bool deferred_has_later(const deferred_state *deferred, cell_id child) {
    for (const deferred_segment *next = segment_at(deferred->segments.last);
         next && next->epoch > deferred->epochs->ended; next = segment_at(next->link.prev)) {
        for (size_t at = next->first; at < next->end; at++) {
            if (next->holds[at].child.bits == child.bits && next->holds[at].parent.bits == 0) {
                return true;
            }
        }
    }
    return false;
}

void deferred_start_marking(deferred_state *deferred) {
    list_rewind(&deferred->segments);
}

work_units deferred_shade_next(deferred_state *deferred, marks_state *marks) {
    const deferred_segment *const next = segment_at(list_advance(&deferred->segments));
    if (!next) {
        return 0;
    }
    for (const deferred_decrement *hold = next->holds + next->first; hold < next->holds + next->end; hold++) {
        shade(marks, node_at(deferred->space, hold->child));
        /* The root is scanned anyway, and has no mark. */
        if (is_node_cell(&deferred->space->map, hold->parent)) {
            shade(marks, node_at(deferred->space, hold->parent));
        }
    }
    return COST_CHASED + (work_units)(next->end - next->first) * COST_SHADE;
}

static NEVER_INLINE void remember_children(const space_state *space, node_vector *queue, const node *parent) {
    link_batch batch;
    for (link_cursor cursor = {0}; links_next(space, parent, &cursor, &batch);) {
        for (size_t i = 0; i < batch.count; i++) {
            remember(queue, node_at(space, batch.ids[i]));
        }
    }
}

void publish_all_from(const space_state *space, node_vector *published, node *young) {
    size_t at = published->count;
    for (remember(published, young); at < published->count; at++) {
        node *const next = published->nodes[at];
        if (UNLIKELY(node_has(next, NODE_SPILLED))) {
            remember_children(space, published, next);
        } else {
            for (size_t slot = 0; slot < INLINE_LINKS; slot++) {
                if (next->links[slot].bits) {
                    remember(published, node_at(space, next->links[slot]));
                }
            }
        }
        publish_header(next);
    }
}
