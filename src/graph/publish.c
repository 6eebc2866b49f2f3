#include "graph/publish.h"

#include "graph/remembered.h"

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
