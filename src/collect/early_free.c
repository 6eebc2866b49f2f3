#include "collect/early_free.h"

#include "collect/cycle.h"
#include "collect/ephemerons.h"
#include "collect/finalizer.h"
#include "collect/reclaim.h"
#include "graph/count.h"
#include "graph/frame.h"
#include "graph/nursery.h"
#include "graph/usage.h"

enum { CASCADE_MAX = 256, NODE_COST = 2 };

typedef enum { LEND, RETURN } loan_step;

/* For as long as this runs, what young nodes hold is counted too. */
static work_units count_young_holds(collector *gc, loan_step step) {
    graph *const world = &gc->world;
    work_units done = 0;
    link_batch batch;
    for (size_t at = 0; at < world->aged.count; at++) {
        for (link_cursor cursor = {0}; links_next(world, world->aged.nodes[at], &cursor, &batch);) {
            for (size_t i = 0; i < batch.count; i++) {
                node *const child = node_at(world, batch.ids[i]);
                if (node_is_old(child)) {
                    (step == LEND ? count_up : count_drop)(world, child);
                }
            }
            done += batch.count + 1;
        }
    }
    for (list_link *link = gc->weak.young_ephemerons.first; link; link = link->next, done++) {
        ephemeron *const pair = ephemeron_in_age(link);
        if (node_is_old(pair->value) && pair->counted == (step == RETURN)) {
            (step == LEND ? count_up : count_drop)(world, pair->value);
            pair->counted = step == LEND;
        }
    }
    return done;
}

/* A candidate may have been linked again, freed or swept since, and its cell may be another node's by now.
 * Any old node without a count is dead, though, unless it is doomed: then its children may be gone. */
static node *next_candidate(collector *gc) {
    node *const candidate = candidate_take(&gc->world);
    return candidate && node_count(candidate) == 0 && !is_doomed(gc, candidate) ? candidate : NULL;
}

/* A waiting finalizer is a root of a sliced major. If the head of a dead chain of finalizable objects were
 * always waiting, the chain would go only one object a minor, however fast it grew. */
static bool is_left_to_major(const collector *gc, const node *dead) {
    const pacer_state *const pacer = &gc->pacer;
    return gc->major.phase == PHASE_IDLE && !node_has_no_links(dead) &&
           (gc->world.usage.old_bytes >= pacer->live_bytes + pacer->major_growth / 4 * 3 ||
            policy_is_near_soft_limit(&gc->options, cycle_used_bytes(gc)));
}

/* Its children become candidates. */
static NEVER_INLINE work_units free_with_attachments(collector *gc, node *dead) {
    graph *const world = &gc->world;
    if (node_has(dead, NODE_FINALIZER)) {
        if (!is_left_to_major(gc, dead)) {
            weak_clear_values_of(gc, dead);
            finalizer_add_to_batch(gc, finalizer_of(gc, dead));
        }
        return FINALIZER_COST;
    }
    const size_class class_index = node_class(world, dead);
    const work_units done = dead_links_release(world, dead, &world->dropped_frames, RELEASE_ALL);
    if (reclaim_attachments(gc, dead)) {
        nursery_recycle(world, class_index, dead);
    }
    usage_remove_old(world, 1, world->memory.class_size[class_index]);
    gc->totals.early_freed_objects++;
    return done + RECLAIM_COST;
}

typedef struct {
    size_t objects;
    size_t bytes;
} freed_cells;

ALWAYS_INLINE void free_cell(graph *world, node *dead, freed_cells *freed) {
    const size_class class_index = node_class(world, dead);
    freed->objects++;
    freed->bytes += world->memory.class_size[class_index];
    nursery_recycle(world, class_index, dead);
}

/* Frees `first` and what dies with it, depth first. What is left at the end of the budget waits as
 * candidates. */
ALWAYS_INLINE work_units cascade(collector *gc, node *first, work_units budget) {
    graph *const world = &gc->world;
    node *pending[CASCADE_MAX];
    size_t length = 0;
    pending[length++] = first;
    freed_cells freed = {0};
    work_units other_work = 0;
    do {
        node *const dead = pending[--length];
        if (UNLIKELY(node_has(dead, NODE_ATTACHMENTS))) {
            other_work += free_with_attachments(gc, dead);
            continue;
        }
        for (size_t slot = INLINE_LINKS; slot-- > 0;) {
            if (dead->links[slot].bits == 0) {
                continue;
            }
            node *const child = node_at(world, dead->links[slot]);
            if (child->state == (NODE_COUNT_ONE | NODE_OLD | NODE_PLAIN) && node_has_no_links(child)) {
                free_cell(world, child, &freed);
            } else if (count_lower(child)) {
                pending[length++] = child;
            }
        }
        free_cell(world, dead, &freed);
    } while (length > 0 && length <= CASCADE_MAX - INLINE_LINKS &&
             freed.objects * NODE_COST + other_work < budget);
    for (size_t i = 0; i < length; i++) {
        candidate_add(world, pending[i]);
    }
    usage_remove_old(world, freed.objects, freed.bytes);
    gc->totals.early_freed_objects += freed.objects;
    return freed.objects * NODE_COST + other_work;
}

work_units early_free(collector *gc, work_units budget) {
    gc->pacer.early_backlog = false;
    if (!early_free_has_candidates(gc)) {
        return 0;
    }
    const work_units lent = count_young_holds(gc, LEND);
    work_units done = 0;
    while (done < budget && !id_stack_is_empty(&gc->world.candidates)) {
        node *const dead = next_candidate(gc);
        done += 1 + (dead ? cascade(gc, dead, budget - done) : 0);
    }
    gc->pacer.early_backlog = !id_stack_is_empty(&gc->world.candidates);
    return done + lent + count_young_holds(gc, RETURN);
}
