#include "collect/promote.h"

#include "graph/charge.h"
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
    link_batch batch;
    for (link_cursor cursor = {0}; links_next(world, subject, &cursor, &batch);) {
        for (size_t i = 0; i < batch.count; i++) {
            count_up_by(world, node_at(world, batch.ids[i]), batch.times);
        }
    }
    return COST_WARM + excess(links_count(world, subject), INLINE_LINKS) * COST_COLD;
}

work_units promote_at_birth(collector *gc, node *subject) {
    const work_units done = promote(gc, subject);
    gc->world.usage.old_objects++;
    gc->world.usage.old_bytes += node_cell_size(&gc->world, subject);
    charge(&gc->world, COST_CHASED);
    return done;
}

void promote_early(collector *gc, node *subject) {
    gc->totals.minor_work += promote_at_birth(gc, subject);
    gc->totals.promoted_objects++;
}

void promote_or_charge_minor(collector *gc, node *subject, work_units work) {
    if (node_is_old(subject)) {
        return;
    }
    if (next_minor_is_full(&gc->world)) {
        promote_early(gc, subject);
    } else {
        charge_next_minor(&gc->world, work);
    }
}

void charge_side_record(collector *gc, node *owner, work_units cost) {
    charge(&gc->world, cost);
    promote_or_charge_minor(gc, owner, cost);
}
