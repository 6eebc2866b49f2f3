#include "collect/major.h"

#include "collect/ephemerons.h"
#include "collect/finalizer.h"
#include "collect/mark.h"
#include "collect/minor.h"
#include "collect/sweep.h"
#include "graph/stack_pack.h"

#include <assert.h>

void major_start(collector *gc, major_kind kind) {
    graph *const world = &gc->world;
    assert(gc->major.phase == PHASE_IDLE);
    gc->totals.major_work += minor_collect(gc, MINOR_PROMOTE_ALL);
    gc->totals.major_work += stack_pack(world, PACK_OR_LEAVE_IN_PLACE);
    assert(world->remembered.count == 0 && world->aged.count == 0);
    world->may_have_lost = false;
    gc->major.old_bytes_at_start = world->usage.old_bytes;
    gc->major.swept_bytes = 0;
    gc->major.phase = PHASE_MARK;
    mark_start(gc);
    if (kind == MAJOR_SLICED) {
        list_rewind(&gc->finalizers.ready);
    }
    gc->major.kind = kind;
}

static work_units work_on_phase(collector *gc, work_units budget) {
    switch (gc->major.phase) {
    case PHASE_MARK:
    case PHASE_REVIVE:
        return mark_some(gc, budget);
    case PHASE_CLEAR_VALUES:
        return weak_clear_unmarked_values(gc, budget);
    case PHASE_FIND_FINALIZABLE:
        return finalizers_find_unmarked(gc, budget);
    case PHASE_CLEAR_KEYS:
        return ephemerons_clear_unmarked(gc, budget);
    case PHASE_SWEEP:
        return sweep_some(gc, budget);
    default:
        return tidy_some(gc, budget);
    }
}

static void start_next_phase(collector *gc) {
    gc->major.phase = gc->major.phase == PHASE_TIDY ? PHASE_IDLE : gc->major.phase + 1;
    switch (gc->major.phase) {
    case PHASE_CLEAR_VALUES:
        gc->major.value_cursor = 0;
        break;
    case PHASE_FIND_FINALIZABLE:
        list_rewind(&gc->finalizers.armed);
        break;
    case PHASE_REVIVE:
        list_rewind(&gc->finalizers.found);
        if (gc->major.kind == MAJOR_WHOLE) {
            list_rewind(&gc->finalizers.ready);
        }
        break;
    case PHASE_CLEAR_KEYS:
        gc->world.marking = false;
        list_rewind(&gc->weak.settled_ephemerons);
        break;
    case PHASE_SWEEP:
        finalizers_release_found(gc);
        sweep_start(gc);
        break;
    case PHASE_TIDY:
        tidy_start(gc);
        break;
    default:
        gc->totals.majors++;
    }
}

work_units major_advance(collector *gc, work_units budget) {
    work_units done = 0;
    while (done < budget && gc->major.phase != PHASE_IDLE) {
        done += work_on_phase(gc, budget - done);
        if (done < budget) {
            start_next_phase(gc);
        }
    }
    gc->totals.major_work += done;
    return done;
}

work_units major_estimate(const collector *gc) {
    enum { PER_NODE = 3, PER_SIDE_RECORD = 24, PER_CHUNK = 256 };
    const graph *const world = &gc->world;
    const size_t side_records = gc->finalizers.records.count + gc->weak.watches[WATCH_VALUE].count +
                                gc->weak.watches[WATCH_KEY].count + gc->weak.ephemeron_count +
                                world->labels.count + world->remote_nodes.count;
    return PER_NODE * world->usage.old_objects + 2 * world->outside_links + PER_SIDE_RECORD * side_records +
           PER_CHUNK * (1 + world->usage.cell_bytes / CHUNK_SIZE);
}
