/* The one way that a node turns old. Its records of finalizers and ephemerons follow at the next minor. */
#ifndef GENGC_COLLECT_PROMOTE_H
#define GENGC_COLLECT_PROMOTE_H

#include "collect/collector.h"
#include "graph/count.h"

work_units promote_attachments(collector *gc, node *subject);

/* Counting a young child puts it in the remembered set, which is also how a minor reaches it. */
ALWAYS_INLINE work_units promote(collector *gc, node *subject) {
    graph *const world = &gc->world;
    const uint32_t state = (subject->state & ~(uint32_t)(NODE_LISTED | NODE_AGE_MASK)) | NODE_OLD;
    subject->state = state;
    world->usage.old_objects++;
    world->usage.old_bytes += node_cell_size(world, subject);
    if (UNLIKELY(gc->major.phase != PHASE_IDLE) && gc->major.phase != PHASE_TIDY &&
        (gc->major.phase != PHASE_SWEEP || is_unswept(gc, subject))) {
        set_mark(subject);
    }
    if (UNLIKELY(state < NODE_COUNT_ONE)) {
        candidate_add(world, subject);
    }
    if (UNLIKELY(state & (NODE_SPILLED | NODE_REMOTE | NODE_NOTED))) {
        return promote_attachments(gc, subject);
    }
    work_units done = 1;
    for (size_t slot = 0; slot < INLINE_LINKS; slot++) {
        if (subject->links[slot].bits) {
            count_up(world, node_at(world, subject->links[slot]));
            done++;
        }
    }
    return done;
}

/* Outside a minor. */
void promote_early(collector *gc, node *subject);

#endif
