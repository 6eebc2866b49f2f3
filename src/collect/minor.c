#include "collect/minor.h"

#include "collect/ephemerons.h"
#include "collect/finalizer.h"
#include "collect/promote.h"
#include "collect/reclaim.h"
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

static void reach_value(trace *run, const ephemeron *pair) {
    const weak_entry *const entry = &pair->entry;
    if (!entry_is_dead(entry) && is_reached(entry->watched->target) && is_reached(entry->container->owner)) {
        reach(&run->gc->world, pair->value);
    }
    run->work++;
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
    work_units done = 1;
    link_batch batch;
    for (link_cursor cursor = {0}; links_next(world, subject, &cursor, &batch);) {
        for (size_t i = 0; i < batch.count; i++) {
            reach(world, node_at(world, batch.ids[i]));
        }
        done += batch.count;
    }
    return done;
}

static NEVER_INLINE void scan_any(trace *run, node *subject) {
    if (node_has(subject, NODE_WEAK_KEY | NODE_CONTAINER)) {
        follow_ephemerons(run, subject);
    }
    run->work +=
        node_age(subject) + 1 >= run->tenure ? promote(run->gc, subject) : age(&run->gc->world, subject);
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
            work += promote_plain(gc, subject, major_is_active, queue, &length);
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
    bool values_are_cleared = gc->weak.watches[WATCH_VALUE].count == 0;
    list_rewind(&gc->finalizers.young);
    for (list_link *link; (link = list_advance(&gc->finalizers.young)); run->work++) {
        finalizer_record *const record = finalizer_in_young(link);
        if (kind == MINOR_PROMOTE_ALL || node_is_old(record->object)) {
            reach(&gc->world, record->object);
            finalizer_leave_young(gc, record);
        } else if (!is_reached(record->object)) {
            if (!values_are_cleared) {
                for_each_young(gc, clear_if_unreached);
                values_are_cleared = true;
            }
            finalizer_add_to_batch(gc, record);
        }
    }
    drain(run);
}

static NEVER_INLINE void sweep_supply(collector *gc, size_class class_index) {
    graph *const world = &gc->world;
    cell_supply *const supply = &world->supplies[class_index];
    node **const taken_end = supply->next;
    node **free_end = supply->begin;
    size_t survivors = 0;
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
            free_end += reclaim_attachments(gc, *free_end);
        }
    }
    /* The dead come first: they are in the processor's cache. */
    if (free_end != taken_end) {
        memmove((void *)free_end, (const void *)taken_end,
                (size_t)(supply->limit - taken_end) * sizeof(node *));
        supply->limit -= taken_end - free_end;
    }
    supply->next = supply->begin;
    world->usage.objects += survivors;
    world->usage.cell_bytes += survivors * world->memory.class_size[class_index];
}

static void sweep(collector *gc) {
    graph *const world = &gc->world;
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        if (world->supplies[class_index].next != world->supplies[class_index].begin) {
            sweep_supply(gc, class_index);
        }
    }
    for (size_t i = 0; i < world->aged.count; i++) {
        node *const young = world->aged.nodes[i];
        if (!is_reached(young)) {
            const size_class class_index = node_class(world, young);
            world->usage.objects--;
            world->usage.cell_bytes -= world->memory.class_size[class_index];
            if (!node_has(young, NODE_ATTACHMENTS) || reclaim_attachments(gc, young)) {
                nursery_recycle(world, class_index, young);
            }
        }
    }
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

work_units minor_collect(collector *gc, minor_kind kind) {
    graph *const world = &gc->world;
    link_cache_flush(world);
    trace run = {.gc = gc, .tenure = kind == MINOR_BY_AGE ? (unsigned)option_of(gc, GC_OPT_TENURE) : 1};
    if (run.tenure > 1 &&
        !nursery_reserve_aging(world, usage_total(world).objects - world->usage.old_objects)) {
        run.tenure = 1;
    }
    const size_t old_before = world->usage.old_objects;
    run.work = stack_count_entries(world);
    run.work += world->remembered.count;
    keep_only_roots(world);
    for (list_link *link = gc->weak.young_ephemerons.first; link; link = link->next) {
        reach_value(&run, ephemeron_in_age(link));
    }
    drain(&run);
    revive_finalizable(&run, kind);
    sweep(gc);
    list_young_survivors(world, run.tenure);
    usage_recount_old(world);
    ephemerons_settle(gc);
    gc->totals.promoted_objects += world->usage.old_objects - old_before;
    return run.work;
}

static void promote_if_young(collector *gc, node *subject) {
    if (!node_is_old(subject)) {
        promote_early(gc, subject);
    }
}

void minor_keep_all(collector *gc) {
    for_each_young(gc, promote_if_young);
    minor_collect(gc, MINOR_PROMOTE_ALL);
}
