#include "collect/promote.h"

#include "graph/usage.h"

work_units promote_attachments(collector *gc, node *subject) {
    graph *const world = &gc->world;
    world->usage.old_bytes += usage_beyond_cell(world, subject);
    work_units done = 1;
    link_batch batch;
    for (link_cursor cursor = {0}; links_next(world, subject, &cursor, &batch);) {
        for (size_t i = 0; i < batch.count; i++) {
            count_up_by(world, node_at(world, batch.ids[i]), batch.times);
        }
        done += batch.count;
    }
    return done;
}

void promote_early(collector *gc, node *subject) {
    promote(gc, subject);
}
