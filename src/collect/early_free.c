#include "collect/early_free.h"

#include "collect/chores.h"
#include "collect/ephemerons.h"
#include "collect/reclaim.h"
#include "graph/count.h"
#include "graph/nursery.h"
#include "graph/usage.h"

enum {
    CASCADE_MAX = 256,
    /* Chores are done in pieces of this much, so that the nodes which they leave dead are freed while warm.
     */
    CHORE_PIECE = 512,
    /* An iteration must step over the entries of a dead target until they are purged. A major spares it that,
     * so a target with more entries than this is left to one. */
    WEAK_ENTRIES_MAX = 1024
};

typedef enum { LEND, RETURN } loan_step;

typedef struct {
    collector *gc;
    freeing_plan plan;
    work_units done;
    bool needs_more_room; /* for a trial deletion */
} round;

/* For as long as this runs, what young nodes hold is counted too. */
static work_units count_young_holds(collector *gc, loan_step step) {
    graph *const world = &gc->world;
    work_units done = 0;
    link_batch batch;
    for (size_t at = 0; at < world->aged.count; at++) {
        for (link_cursor cursor = {0}; links_next(world, world->aged.nodes[at], &cursor, &batch);) {
            for (size_t i = 0; i < batch.count; i++) {
                node *const child = node_at(world, batch.ids[i]);
                if (step == LEND) {
                    count_up_by(world, child, batch.times);
                } else {
                    count_lower_repeats(child, batch.times);
                    count_forget(world, child);
                }
            }
            done += (batch.count + 1) * COST_WARM;
        }
    }
    for (list_link *link = gc->weak.young_ephemerons.first; link; link = link->next, done += COST_WARM) {
        ephemeron *const pair = ephemeron_in_age(link);
        if (pair->counted == (step == RETURN)) {
            (step == LEND ? count_up : count_forget)(world, pair->value);
            pair->counted = step == LEND;
        }
    }
    return done;
}

/* A candidate may have been linked again, freed or swept since, and its cell may be another node's by now.
 * Any old node without a count is dead, though, unless it is doomed: then its children may be gone. */
static node *next_candidate(collector *gc) {
    graph *const world = &gc->world;
    node *const candidate = candidate_take(
        world, id_stack_is_empty(&world->candidates) ? &gc->deferred_candidates : &world->candidates);
    if (!candidate || is_doomed(gc, candidate)) {
        return NULL;
    }
    world->cycle_suspects += node_count(candidate) > 0;
    return node_count(candidate) == 0 ? candidate : NULL;
}

static void finalize(round *run, node *dead) {
    collector *const gc = run->gc;
    const work_units budget = min_size(excess(run->plan.budget, run->done), run->plan.trial_budget);
    const trial_outcome outcome = trial_queue_finalizers(gc, dead, run->plan.terms, budget);
    run->done += outcome.work;
    if (!outcome.has_queued && budget < run->plan.trial_budget) {
        candidate_add(&gc->world, dead);
        run->needs_more_room = true;
    } else if (!outcome.has_queued) {
        gc->finalizers.some_await_major = true;
        gc->world.cycle_suspects++;
    }
}

/* Its children become candidates. */
static NEVER_INLINE void free_with_attachments(round *run, node *dead) {
    collector *const gc = run->gc;
    graph *const world = &gc->world;
    const bool was_garbage = world->marking && !is_marked(dead);
    run->done += COST_CHASED;
    if (was_garbage && node_has(dead, NODE_FINALIZER)) {
        return; /* the major under way finds it, with all that it reaches */
    }
    if (weak_entries_of(gc, dead) > WEAK_ENTRIES_MAX) {
        gc->finalizers.some_await_major |= node_has(dead, NODE_FINALIZER);
        world->cycle_suspects++;
    } else if (node_has(dead, NODE_FINALIZER)) {
        finalize(run, dead);
    } else if (world->marking && !was_garbage &&
               (node_has(dead, NODE_WEAK_KEY) || node_is_weak(dead, WEAK_EPHEMERONS))) {
        /* The marker has yet to shade the values that it held in the snapshot. */
        candidate_add_to(world, &gc->deferred_candidates, dead);
    } else {
        const size_class class_index = node_class(world, dead);
        run->done += dead_links_release(world, dead, was_garbage ? HOLDS_STALE : HOLDS_DROPPED);
        if (reclaim_attachments(gc, dead, &run->done)) {
            nursery_recycle(world, class_index, dead);
        }
        usage_remove_old(world, 1, world->memory.class_size[class_index]);
        gc->totals.early_freed_objects++;
    }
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
ALWAYS_INLINE void cascade(round *run, node *first, bool marking) {
    graph *const world = &run->gc->world;
    node *pending[CASCADE_MAX];
    size_t length = 0;
    pending[length++] = first;
    freed_cells freed = {0};
    const work_units budget = run->plan.budget;
    work_units done = run->done;
    do {
        node *const dead = pending[--length];
        if (UNLIKELY(node_has(dead, NODE_ATTACHMENTS))) {
            run->done = done;
            free_with_attachments(run, dead);
            done = run->done;
            if (run->needs_more_room || run->gc->weak.dead_watches) {
                break;
            }
            continue;
        }
        const bool shades = marking && is_marked(dead);
        for (size_t slot = INLINE_LINKS; slot-- > 0;) {
            if (dead->links[slot].bits == 0) {
                continue;
            }
            node *const child = node_at(world, dead->links[slot]);
            done += COST_COLD;
            if (child->state == (NODE_COUNT_ONE | NODE_OLD | NODE_PLAIN) && node_has_no_links(child)) {
                free_cell(world, child, &freed);
                continue;
            }
            if (shades) {
                barrier(world, child);
            }
            if (count_lower(child)) {
                pending[length++] = child;
            } else {
                world->cycle_suspects++;
            }
        }
        done += COST_CHASED - COST_COLD;
        free_cell(world, dead, &freed);
    } while (length > 0 && length <= CASCADE_MAX - INLINE_LINKS && done < budget);
    for (size_t i = 0; i < length; i++) {
        candidate_add(world, pending[i]);
    }
    usage_remove_old(world, freed.objects, freed.bytes);
    run->gc->totals.early_freed_objects += freed.objects;
    run->done = done;
}

static void free_next(round *run) {
    node *const dead = next_candidate(run->gc);
    run->done += COST_COLD;
    if (dead && run->gc->world.marking) {
        cascade(run, dead, true);
    } else if (dead) {
        cascade(run, dead, false);
    }
}

work_units early_free(collector *gc, freeing_plan plan) {
    if (!early_free_has_candidates(gc) && !chores_are_waiting(gc)) {
        return 0;
    }
    /* The loan has to be returned too. */
    round run = {.gc = gc, .plan = plan, .done = 2 * count_young_holds(gc, LEND)};
    while (run.done < plan.budget && !run.needs_more_room) {
        if (early_free_has_candidates(gc) && !gc->weak.dead_watches) {
            free_next(&run);
        } else if (chores_are_waiting(gc)) {
            run.done += chores_do(gc, min_size(plan.budget - run.done, CHORE_PIECE));
        } else {
            break;
        }
    }
    count_young_holds(gc, RETURN);
    return run.done;
}

void early_free_forget_candidates(collector *gc) {
    id_stack *const stacks[] = {&gc->world.candidates, &gc->deferred_candidates};
    for (size_t i = 0; i < sizeof stacks / sizeof *stacks; i++) {
        while (!id_stack_is_empty(stacks[i])) {
            candidate_take(&gc->world, stacks[i]);
        }
    }
}
