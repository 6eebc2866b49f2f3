#include "collect/minor.h"

#include "collect/ephemerons.h"
#include "collect/finalizer.h"
#include "collect/promote.h"
#include "collect/reclaim.h"
#include "graph/charge.h"
#include "graph/link_cache.h"
#include "graph/nursery.h"
#include "graph/scope.h"
#include "graph/usage.h"

#include <string.h>

/* The remembered set is the queue of the trace: `scanned` of its nodes have had their links followed. */
typedef struct {
    collector *gc;
    unsigned tenure;
    size_t scanned;
    work_units work;
    work_units aging_work;
    work_units aging_budget;
} trace;

ALWAYS_INLINE bool is_reached(const node *subject) {
    return node_has(subject, NODE_OLD | NODE_LISTED);
}

static void reach(graph *world, node *subject) {
    if (!is_reached(subject)) {
        subject->state |= NODE_LISTED;
        world->remembered.nodes[world->remembered.count++] = subject;
    }
}

/* A node stays listed when its last hold goes, or when it is promoted early. Those are no roots. */
static void keep_only_roots(graph *world) {
    node_vector *const remembered = &world->remembered;
    size_t roots = 0;
    for (size_t i = 0; i < remembered->count; i++) {
        node *const listed = remembered->nodes[i];
        if (node_is_old(listed)) {
            continue;
        }
        if (node_count(listed) > 0) {
            remembered->nodes[roots++] = listed;
        } else {
            node_clear(listed, NODE_LISTED);
        }
    }
    remembered->count = roots;
}

static void reach_value(trace *run, ephemeron *pair) {
    const weak_entry *const entry = &pair->entry;
    if (!entry_is_dead(entry) && is_reached(entry->watched->target) && is_reached(entry->container->owner)) {
        reach(&run->gc->world, pair->value);
        /* The entry settles in this minor. If its value turned old uncounted, it would look like garbage. */
        if (run->tenure == 1 && !node_is_old(pair->value)) {
            ephemeron_count_value(run->gc, pair);
        }
    }
    run->work += COST_COLD;
}

static void follow_ephemerons(trace *run, const node *subject) {
    const watch *const as_key = watch_of(run->gc, subject, WATCH_KEY);
    for (list_link *link = as_key ? as_key->entries.first : NULL; link; link = link->next) {
        reach_value(run, ephemeron_in_watch(link));
    }
    if (node_is_weak(subject, WEAK_EPHEMERONS)) {
        const table *const entries = &weak_payload_of(subject)->container->entries;
        for (const table_entry *next = table_next(entries, 0); next; next = table_next(entries, next->key)) {
            reach_value(run, next->value.pointer);
        }
    }
}

static work_units age(graph *world, node *subject) {
    subject->state += NODE_AGE_ONE;
    work_units done = COST_WARM;
    link_batch batch;
    for (link_cursor cursor = {0}; links_next(world, subject, &cursor, &batch);) {
        for (size_t i = 0; i < batch.count; i++) {
            node *const child = node_at(world, batch.ids[i]);
            done += node_is_old(child) || node_has(subject, NODE_SPILLED) ? COST_COLD : COST_WARM;
            reach(world, child);
        }
    }
    return done;
}

static NEVER_INLINE void scan_any(trace *run, node *subject) {
    const work_units before = run->work;
    if (node_has(subject, NODE_WEAK_KEY | NODE_CONTAINER)) {
        follow_ephemerons(run, subject);
    }
    if (node_age(subject) + 1 >= run->tenure || run->aging_work >= run->aging_budget) {
        run->work += promote(run->gc, subject);
        return;
    }
    const work_units ephemeron_work = run->work - before;
    const work_units link_work = age(&run->gc->world, subject);
    run->work += link_work;
    /* If it dies, the next minor ends its side records, and those of its ephemerons. */
    const bool has_records = node_has(subject, NODE_ATTACHMENTS & ~NODE_SPILLED);
    run->aging_work +=
        link_work + ephemeron_work * (COST_WEAK_ENTRY / COST_COLD) + (has_records ? COST_WEAK_ENTRY : 0);
}

ALWAYS_INLINE void drain_in_phase(trace *run, bool major_is_active) {
    collector *const gc = run->gc;
    node **const queue = gc->world.remembered.nodes;
    /* The usual node is in its last young minor, and has a count and none of these flags. */
    const uint32_t telling = PROMOTE_UNUSUAL | NODE_WEAK_KEY | NODE_CONTAINER | NODE_AGE_MASK;
    const uint32_t usual = (run->tenure - 1) << NODE_AGE_SHIFT;
    size_t length = gc->world.remembered.count;
    work_units work = 0;
    for (size_t at = run->scanned; at < length; at++) {
        node *const subject = queue[at];
        if (LIKELY((subject->state & telling) == usual && subject->state >= NODE_COUNT_ONE)) {
            promote_plain(gc, subject, major_is_active, queue, &length);
            work += COST_WARM;
        } else {
            gc->world.remembered.count = length;
            scan_any(run, subject);
            length = gc->world.remembered.count;
        }
    }
    run->scanned = gc->world.remembered.count = length;
    run->work += work;
}

static NEVER_INLINE void drain(trace *run) {
    if (run->gc->major.phase == PHASE_IDLE) {
        drain_in_phase(run, false);
    } else {
        drain_in_phase(run, true);
    }
}

static void clear_if_unreached(collector *gc, node *young) {
    if (node_has(young, NODE_WEAK_VALUE) && !is_reached(young)) {
        weak_clear_values_of(gc, young);
    }
}

static void for_each_young(collector *gc, void (*visit)(collector *, node *)) {
    const graph *const world = &gc->world;
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        const cell_supply *const supply = &world->supplies[class_index];
        for (node *const *young = supply->begin; young < supply->next; young++) {
            visit(gc, *young);
        }
    }
    for (size_t i = 0; i < world->aged.count; i++) {
        visit(gc, world->aged.nodes[i]);
    }
}

/* Weak values go first, also those that only a dead finalizable object leads to. Then all such objects are
 * queued, and only then traced, so that one does not keep another from being finalized. */
static void revive_finalizable(trace *run, minor_kind kind) {
    collector *const gc = run->gc;
    bool values_are_cleared = !weak_has_values(gc);
    list_rewind(&gc->finalizers.young);
    for (list_link *link; (link = list_advance(&gc->finalizers.young)); run->work += COST_COLD) {
        finalizer_record *const record = finalizer_in_young(link);
        if (kind == MINOR_PROMOTE_ALL || node_is_old(record->object)) {
            reach(&gc->world, record->object);
            finalizer_leave_young(gc, record);
        } else if (!is_reached(record->object)) {
            if (!values_are_cleared) {
                const size_t watched = gc->weak.watches[WATCH_VALUE].count;
                for_each_young(gc, clear_if_unreached);
                run->work += (watched - gc->weak.watches[WATCH_VALUE].count) * COST_RECORD;
                values_are_cleared = true;
            }
            finalizer_add_to_batch(gc, record);
        }
    }
    drain(run);
}

static NEVER_INLINE work_units sweep_supply(collector *gc, size_class class_index) {
    graph *const world = &gc->world;
    cell_supply *const supply = &world->supplies[class_index];
    node **const taken_end = supply->next;
    node **free_end = supply->begin;
    size_t survivors = 0;
    work_units done = (size_t)(taken_end - free_end) / CELLS_PER_UNIT;
    for (node **cell = supply->begin; cell < taken_end;) {
        /* Both the dead and the survivors come in runs, and each kind of run has its own short loop. */
        for (; cell < taken_end && !node_has(*cell, NODE_OLD | NODE_LISTED | NODE_ATTACHMENTS); cell++) {
            (*cell)->state = 0;
            *free_end++ = *cell;
        }
        node **const run_start = cell;
        while (cell < taken_end && is_reached(*cell)) {
            cell++;
        }
        survivors += (size_t)(cell - run_start);
        if (cell < taken_end && node_has(*cell, NODE_ATTACHMENTS)) {
            *free_end = *cell++;
            free_end += reclaim_attachments(gc, *free_end, &done);
        }
    }
    /* The dead come first: they are in the processor's cache. The last free cells fill the survivors' places.
     */
    const size_t gap = (size_t)(taken_end - free_end);
    const size_t moved = min_size(gap, (size_t)(supply->limit - taken_end));
    memcpy((void *)free_end, (const void *)(supply->limit - moved), moved * sizeof(node *));
    supply->limit -= gap;
    supply->next = supply->begin;
    world->usage.objects += survivors;
    world->usage.cell_bytes += survivors * world->memory.class_size[class_index];
    return done;
}

static work_units sweep(collector *gc) {
    graph *const world = &gc->world;
    work_units done = world->aged.count * COST_WARM;
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        if (world->supplies[class_index].next != world->supplies[class_index].begin) {
            done += sweep_supply(gc, class_index);
        }
    }
    for (size_t i = 0; i < world->aged.count; i++) {
        node *const young = world->aged.nodes[i];
        if (!is_reached(young)) {
            const size_class class_index = node_class(world, young);
            world->usage.objects--;
            world->usage.cell_bytes -= world->memory.class_size[class_index];
            if (!node_has(young, NODE_ATTACHMENTS) || reclaim_attachments(gc, young, &done)) {
                nursery_recycle(world, class_index, young);
            }
        }
    }
    return done;
}

static void list_young_survivors(graph *world, unsigned tenure) {
    world->aged.count = 0;
    if (tenure == 1) {
        world->remembered.count = 0;
        return;
    }
    for (size_t i = 0; i < world->remembered.count; i++) {
        if (!node_is_old(world->remembered.nodes[i])) {
            world->aged.nodes[world->aged.count++] = world->remembered.nodes[i];
        }
    }
    keep_only_roots(world);
}

minor_outcome minor_collect(collector *gc, minor_kind kind, work_units aging_budget) {
    graph *const world = &gc->world;
    link_cache_flush(world);
    const bool ages = kind == MINOR_BY_AGE && aging_budget > 0;
    trace run = {
        .gc = gc, .tenure = ages ? (unsigned)option_of(gc, GC_OPT_TENURE) : 1, .aging_budget = aging_budget};
    if (run.tenure > 1 &&
        !nursery_reserve_aging(world, usage_total(world).objects - world->usage.old_objects)) {
        run.tenure = 1;
    }
    const size_t old_before = world->usage.old_objects;
    stack_count_entries(world);
    run.work = world->remembered.count / CELLS_PER_UNIT;
    keep_only_roots(world);
    for (list_link *link = gc->weak.young_ephemerons.first; link; link = link->next) {
        reach_value(&run, ephemeron_in_age(link));
    }
    drain(&run);
    revive_finalizable(&run, kind);
    run.work += sweep(gc);
    list_young_survivors(world, run.tenure);
    usage_recount_old(world);
    run.work += ephemerons_settle(gc);
    const size_t promoted = world->usage.old_objects - old_before;
    gc->totals.promoted_objects += promoted;
    charge(world, promoted * COST_CHASED);
    return (minor_outcome){.work = run.work, .aging_work = run.aging_work};
}

static void promote_if_young(collector *gc, node *subject) {
    if (!node_is_old(subject)) {
        promote_early(gc, subject);
    }
}

void minor_keep_all(collector *gc) {
    for_each_young(gc, promote_if_young);
    minor_collect(gc, MINOR_PROMOTE_ALL, 0);
}
