#include "collect/major.h"

#include "collect/ephemerons.h"
#include "collect/finalizer.h"
#include "collect/mark.h"
#include "collect/minor.h"
#include "collect/sweep.h"
#include "graph/frame.h"
#include "graph/handle.h"
#include "graph/stack_pack.h"
#include "graph/usage.h"

#include <assert.h>

void major_start(collector *gc, major_kind kind) {
    graph *const world = &gc->world;
    assert(gc->major.phase == PHASE_IDLE);
    gc->totals.major_work += minor_collect(gc, MINOR_PROMOTE_ALL, 0).work;
    stack_pack(world, PACK_OR_LEAVE_IN_PLACE);
    assert(world->remembered.count == 0 && world->aged.count == 0);
    /* Garbage is never a root, however far behind its release has fallen. */
    frames_go_stale(world);
    handles_go_stale(world);
    world->cycle_suspects = 0;
    gc->finalizers.some_await_major = false;
    gc->major.snapshots++;
    gc->major.old_bytes_at_start = world->usage.old_bytes;
    gc->major.revived_bytes = 0;
    gc->major.revived_side_bytes = 0;
    gc->major.swept_bytes = 0;
    gc->major.swept_side_bytes = 0;
    gc->major.orphaned_side_bytes = 0;
    gc->major.was_undercut = false;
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
        gc->weak.living_stamp = gc->major.snapshots;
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

work_units major_advance(collector *gc, major_phase last, work_units budget) {
    const size_t side_bytes = usage_side_bytes(&gc->world);
    work_units done = 0;
    while (done < budget && phase_is_between(gc, PHASE_MARK, last)) {
        done += work_on_phase(gc, budget - done);
        if (done < budget) {
            start_next_phase(gc);
        }
    }
    gc->major.swept_side_bytes += excess(side_bytes, usage_side_bytes(&gc->world));
    gc->totals.major_work += done;
    return done;
}

/* Each node is shaded, scanned and swept, and has about one link more than the one that led to it. */
work_units major_estimate(const collector *gc) {
    const graph *const world = &gc->world;
    const size_t weak_records =
        gc->weak.watches[WATCH_VALUE].count + gc->weak.watches[WATCH_KEY].count + gc->weak.entry_count;
    const size_t other_records =
        gc->finalizers.records.count + world->labels.count + world->remote_nodes.count;
    return world->usage.old_objects * (COST_COLD + 2 * COST_SHADE) + world->outside_links * 2 * COST_SHADE +
           weak_records * COST_WEAK_ENTRY + other_records * COST_RECORD +
           (1 + world->usage.cell_bytes / CHUNK_SIZE) * COST_CLEAR_MARKS;
}
