#include "collect/cycle.h"

#include "collect/early_free.h"
#include "collect/finalizer.h"
#include "collect/major.h"
#include "collect/minor.h"
#include "collect/statistics.h"
#include "collect/weak.h"
#include "graph/count.h"
#include "graph/frame.h"
#include "graph/handle.h"
#include "graph/nursery.h"
#include "graph/usage.h"
#include "memory/release.h"

const char cause_stale[] = "stale";

void cycle_plan_minor(collector *gc) {
    gc->pacer.minor = policy_minor(&gc->options, gc->pacer.heap_bytes_after_collection);
}

void cycle_plan_major(collector *gc) {
    pacer_state *const pacer = &gc->pacer;
    const size_t used = cycle_used_bytes(gc);
    if (gc->major.phase == PHASE_IDLE) {
        pacer->major_growth = policy_major_growth(&gc->options, pacer->live_bytes, used);
        pacer->side_bytes_due = policy_side_bytes_due(pacer->live_side_bytes, pacer->major_growth);
        pacer->allocated_when_stale =
            pacer->allocated_at_major +
            policy_stale_after(pacer->live_bytes, pacer->major_growth, pacer->fruitless_majors);
        return;
    }
    /* A major that starts late, or on request, has more to do than the last one left. */
    const size_t live = max_size(pacer->live_bytes, gc->major.old_bytes_at_start / 2);
    pacer->pace = policy_major_pace(&gc->options, live, used, major_estimate(gc));
    pacer->next_slice = min_size(pacer->next_slice, pacer->allocated + pacer->pace.interval);
}

void cycle_lower_baseline(collector *gc) {
    pacer_state *const pacer = &gc->pacer;
    const size_t old_bytes = gc->world.usage.old_bytes;
    const size_t side_bytes = usage_side_bytes(&gc->world);
    if (gc->major.phase == PHASE_IDLE &&
        (old_bytes < pacer->live_bytes || side_bytes < pacer->live_side_bytes)) {
        pacer->live_bytes = min_size(pacer->live_bytes, old_bytes);
        pacer->live_side_bytes = min_size(pacer->live_side_bytes, side_bytes);
        cycle_plan_major(gc);
    }
}

static size_t settled_bytes(const graph *world) {
    return world->usage.cell_bytes + world->usage.remote_bytes + world->memory.external;
}

static void restart_minor_count(collector *gc) {
    pacer_state *const pacer = &gc->pacer;
    pacer->allocated_at_minor = pacer->allocated;
    pacer->bookkeeping = 0;
    pacer->freeing_credit = 0;
    pacer->scope_ended = false;
    pacer->old_objects_after_minor = gc->world.usage.old_objects;
    pacer->heap_bytes_after_collection = settled_bytes(&gc->world);
    cycle_plan_minor(gc);
}

static collection_record open_record(collector *gc, const char *cause, bool is_major) {
    if (gc->before_collection) {
        gc->before_collection(gc);
    }
    return (collection_record){.is_major = is_major,
                               .cause = cause,
                               .bytes_before =
                                   is_major || gc->after_collection ? usage_total(&gc->world).bytes : 0,
                               .promoted = gc->totals.promoted_objects};
}

static nanoseconds time_if_observed(const collector *gc) {
    return gc->after_collection ? clock_now() : 0;
}

static void add_slice(const collector *gc, collection_record *record, nanoseconds started) {
    record->slices++;
    record->pause_ns = max_size(record->pause_ns, time_if_observed(gc) - started);
}

static void close_record(collector *gc, collection_record *record) {
    if (gc->after_collection) {
        record->bytes_after = usage_total(&gc->world).bytes;
        record->promoted = gc->totals.promoted_objects - record->promoted;
        gc->after_collection(gc, record);
    }
}

bool cycle_has_chores(const collector *gc) {
    return gc->world.dropped_frames || weak_has_garbage(gc) || handles_are_posted(&gc->world);
}

void cycle_chores(collector *gc, work_units budget) {
    if (cycle_has_chores(gc)) {
        work_units done = handles_drop_posted(&gc->world, budget);
        done += frames_release(&gc->world, excess(budget, done));
        done += weak_purge(gc, excess(budget, done));
        gc->totals.early_free_work += done;
    }
}

/* A supply keeps what the next minor's worth of allocation can use. Now and then each is emptied, or a few
 * free cells would keep their blocks from ever being released. */
static void trim_supplies(collector *gc, size_t young_bytes) {
    enum { MINORS_PER_TURN = 16 };
    graph *const world = &gc->world;
    if (young_bytes > 2 * gc->pacer.minor.forced) {
        for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
            nursery_trim(world, class_index, gc->pacer.minor.forced / world->memory.class_size[class_index]);
        }
    }
    if (++gc->pacer.checkpoints % MINORS_PER_TURN == 0) {
        nursery_trim(world, (size_class)(1 + gc->pacer.checkpoints / MINORS_PER_TURN % (CLASS_COUNT - 1)), 0);
    }
}

void cycle_minor(collector *gc, const char *cause, work_units chore_budget) {
    /* Early freeing gets this much for each node that turned old, so that it keeps up. */
    enum { WORK_PER_NEW_OLD = 3 };
    pacer_state *const pacer = &gc->pacer;
    collection_record record = open_record(gc, cause, false);
    const nanoseconds started = time_if_observed(gc);
    const size_t young_bytes = pacer->allocated - pacer->allocated_at_minor;

    cycle_chores(gc, chore_budget);
    const work_units minor_work = minor_collect(gc, MINOR_BY_AGE);
    const size_t new_old = excess(gc->world.usage.old_objects, pacer->old_objects_after_minor);
    gc->totals.early_free_work += early_free(gc, policy_pause_work(&gc->options) / 2 +
                                                     WORK_PER_NEW_OLD * new_old + pacer->freeing_credit);
    finalizers_release_batch(gc);
    if (chore_budget == WORK_UNBOUNDED) {
        cycle_chores(gc, chore_budget);
    }

    restart_minor_count(gc);
    trim_supplies(gc, young_bytes);
    cycle_lower_baseline(gc);
    if (!is_incremental(gc)) {
        gc->totals.minors++;
        gc->totals.minor_work += minor_work;
        add_slice(gc, &record, started);
        close_record(gc, &record);
    }
}

void cycle_start_major(collector *gc, const char *cause, major_kind kind) {
    pacer_state *const pacer = &gc->pacer;
    gc->major.record = open_record(gc, cause, true);
    pacer->major_started = clock_now();
    pacer->paused_at_major = gc->totals.pause_total_ns;
    major_start(gc, kind);
    restart_minor_count(gc);
    pacer->requested_major = NULL;
    pacer->bookkeeping_at_slice = gc->major.bookkeeping_at_start = gc->world.memory.bookkeeping_allocated;
    gc->major.side_bytes_at_start = usage_side_bytes(&gc->world);
    pacer->allocated_at_major = pacer->allocated_at_slice = pacer->next_slice = pacer->allocated;
    cycle_plan_major(gc);
    /* Each slice pays for the allocation up to the next. */
    pacer->debt = pacer->pace.work_per_byte * (double)pacer->pace.interval;
    add_slice(gc, &gc->major.record, gc->after_collection ? pacer->major_started : 0);
}

work_units cycle_slice(collector *gc, work_units budget) {
    pacer_state *const pacer = &gc->pacer;
    const nanoseconds started = time_if_observed(gc);
    const work_units done = major_advance(gc, budget);
    pacer->debt -= (double)done;
    add_slice(gc, &gc->major.record, started);
    if (gc->major.phase != PHASE_IDLE) {
        return done;
    }
    pacer->live_bytes =
        min_size(excess(gc->major.old_bytes_at_start, gc->major.swept_bytes), gc->world.usage.old_bytes);
    pacer->live_side_bytes = min_size(gc->major.side_bytes_at_start, usage_side_bytes(&gc->world));
    const bool was_fruitless =
        gc->major.record.cause == cause_stale && gc->major.swept_bytes < pacer->live_bytes / 4;
    pacer->fruitless_majors = was_fruitless ? pacer->fruitless_majors + 1 : 0;
    pacer->heap_bytes_after_collection = settled_bytes(&gc->world);
    pacer->old_objects_after_minor = min_size(pacer->old_objects_after_minor, gc->world.usage.old_objects);
    pacer->major_ended = clock_now();
    cycle_plan_minor(gc);
    cycle_plan_major(gc);
    close_record(gc, &gc->major.record);
    statistics_publish(gc);
    return done;
}

void cycle_finish_major(collector *gc) {
    if (gc->major.phase != PHASE_IDLE) {
        cycle_slice(gc, WORK_UNBOUNDED);
    }
}

void cycle_whole_major(collector *gc, const char *cause) {
    cycle_finish_major(gc);
    cycle_chores(gc, WORK_UNBOUNDED);
    cycle_start_major(gc, cause, MAJOR_WHOLE);
    cycle_finish_major(gc);
    cycle_chores(gc, WORK_UNBOUNDED);
    /* Every node that is left is held, so every candidate is stale. */
    while (!id_stack_is_empty(&gc->world.candidates)) {
        candidate_take(&gc->world);
    }
}

size_t cycle_trim(collector *gc) {
    space *const memory = &gc->world.memory;
    const size_t committed = memory->committed;
    quarantine_drain(memory);
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        nursery_trim(&gc->world, class_index, 0);
    }
    pools_trim(memory);
    space_release(memory, SIZE_MAX);
    return excess(committed, memory->committed);
}
