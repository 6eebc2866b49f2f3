#include "collect/promote.h"

#include "collect/reclaim.h"
#include "graph/usage.h"

work_units promote(collector *gc, node *subject) {
    graph *const world = &gc->world;
    promote_header(gc, subject, gc->major.phase != PHASE_IDLE);
    if (node_count(subject) == 0) {
        candidate_add(world, subject);
    }
    if (node_has(subject, NODE_REMOTE | NODE_NOTED)) {
        usage_add_old_beyond_cells(world, usage_beyond_cell(world, subject));
    }
    work_units done = 1;
    link_batch batch;
    for (link_cursor cursor = {0}; links_next(world, subject, &cursor, &batch);) {
        for (size_t i = 0; i < batch.count; i++) {
            count_up_by(world, node_at(world, batch.ids[i]), batch.times);
        }
        done += batch.count;
    }
    if (node_has(subject, PROMOTE_UNUSUAL)) {
        gc->pacer.freeing_credit += RECLAIM_COST;
    }
    return done;
}

void promote_at_birth(collector *gc, node *subject) {
    promote(gc, subject);
    gc->world.usage.old_objects++;
    gc->world.usage.old_bytes += node_cell_size(&gc->world, subject);
}

void promote_early(collector *gc, node *subject) {
    promote_at_birth(gc, subject);
    gc->totals.promoted_objects++;
}
