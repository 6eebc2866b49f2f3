#include "graph/epoch.h"

#include "graph/remembered.h"

void postponed_init(postponed_state *postponed, space_state *space, const epoch_state *epochs) {
    postponed->space = space;
    postponed->epochs = epochs;
}

postponed_segment *postponed_add_segment(postponed_state *postponed) {
    postponed_segment *const added = space_alloc_raw(postponed->space, sizeof *added, ESSENTIAL);
    if (added) {
        added->epoch = postponed->epochs->open;
        added->first = added->end = 0;
        list_push_back(&postponed->segments, &added->link);
    }
    return added;
}

void postponed_remove(postponed_state *postponed, size_t count) {
    postponed_segment *const oldest = segment_at(postponed->segments.first);
    assert(oldest->first + count <= oldest->end);
    oldest->first += (uint32_t)count;
    postponed->count -= count;
    if (oldest->first == oldest->end) {
        list_remove(&postponed->segments, &oldest->link);
        space_free_raw(postponed->space, oldest, sizeof *oldest);
    }
}

bool postponed_has_later(const postponed_state *postponed, cell_id child) {
    for (const postponed_segment *next = segment_at(postponed->segments.last);
         next && next->epoch > postponed->epochs->ended; next = segment_at(next->link.prev)) {
        for (size_t at = next->first; at < next->end; at++) {
            if (next->holds[at].child.bits == child.bits && next->holds[at].parent.bits == 0) {
                return true;
            }
        }
    }
    return false;
}

void postponed_start_marking(postponed_state *postponed) {
    list_rewind(&postponed->segments);
}

work_units postponed_shade_next(postponed_state *postponed, marks_state *marks) {
    const postponed_segment *const next = segment_at(list_advance(&postponed->segments));
    if (!next) {
        return 0;
    }
    for (const postponed_hold *hold = next->holds + next->first; hold < next->holds + next->end; hold++) {
        shade(marks, node_at(postponed->space, hold->child));
        /* The root is scanned anyway, and has no mark. */
        if (is_node_cell(&postponed->space->map, hold->parent)) {
            shade(marks, node_at(postponed->space, hold->parent));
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
