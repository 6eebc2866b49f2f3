#include "collect/early_free.h"

#include "collect/chores.h"
#include "collect/reclaim.h"
#include "graph/count.h"

enum {
    /* So many dead nodes can wait on the machine stack. Any more become candidates. */
    CASCADE_MAX = 256,
    /* Chores are done in pieces of this much, so that the nodes which they leave dead are freed while still
     * cached. */
    CHORE_PIECE = 512,
    /* A node that more weak entries name is left to a major. Iterations would have to step over all those
     * entries until they are removed, and a major's stamps spare them that. */
    WEAK_ENTRIES_MAX = 1024
};

typedef struct {
    gc_heap *heap;
    freeing_plan plan;
    work_units done;
    bool needs_more_room; /* a trial deletion has to wait for a round with more budget */
} round;

/* After a minor, only the nodes that stayed young have holds that are not counted. They lend their children a
 * count for as long as early freeing runs. */
static work_units lend_young_links(gc_heap *heap) {
    graph_state *const graph = &heap->graph;
    const node_vector *const aged = &heap->mutator.nursery.aged;
    work_units done = 0;
    link_batch batch;
    for (size_t at = 0; at < aged->count; at++) {
        for (link_cursor cursor = {0}; links_next(&graph->space, aged->nodes[at], &cursor, &batch);) {
            for (size_t i = 0; i < batch.count; i++) {
                count_up_by(graph, node_at(&graph->space, batch.ids[i]), batch.times);
            }
            done += (batch.count + 1) * COST_WARM;
        }
    }
    return done;
}

static void return_young_links(gc_heap *heap) {
    graph_state *const graph = &heap->graph;
    const node_vector *const aged = &heap->mutator.nursery.aged;
    link_batch batch;
    for (size_t at = 0; at < aged->count; at++) {
        for (link_cursor cursor = {0}; links_next(&graph->space, aged->nodes[at], &cursor, &batch);) {
            for (size_t i = 0; i < batch.count; i++) {
                node *const child = node_at(&graph->space, batch.ids[i]);
                count_lower_repeats(child, batch.times);
                count_forget(graph, child);
            }
        }
    }
}

/* Returns NULL if the next candidate is not to be freed. One that a major has found dead is left to its
 * sweep, which may have freed its children already. One that has a count again may be held only by its own
 * cycle. */
static node *take_dead_candidate(graph_state *graph) {
    node *const candidate = candidate_take(&graph->candidates);
    if (!candidate || is_doomed(&graph->marks, candidate)) {
        return NULL;
    }
    if (node_is_counted(candidate)) {
        suspect_note_node(&graph->candidates, candidate);
        return NULL;
    }
    return candidate;
}

static void leave_to_major(gc_heap *heap, const node *dead) {
    suspect_note(&heap->graph.candidates);
    if (node_has(dead, NODE_FINALIZER)) {
        finalizers_note_left_to_major(&heap->finalizers);
    }
}

static void queue_finalizers(round *run, node *dead) {
    const work_units budget = min_size(excess(run->plan.budget, run->done), run->plan.trial_budget);
    const trial_outcome outcome =
        trial_queue_finalizers(run->heap, run->plan.room, dead, run->plan.terms, budget);
    run->done += outcome.work;
    if (!outcome.has_queued && budget < run->plan.trial_budget) {
        candidate_add(&run->heap->graph.candidates, dead);
        run->needs_more_room = true;
    } else if (!outcome.has_queued) {
        leave_to_major(run->heap, dead);
    }
}

static bool has_many_weak_entries(const gc_heap *heap, const node *target) {
    const watch *const watched = watch_of(&heap->weak.watches, target, WATCH_VALUE);
    return watched && watched->entry_count > WEAK_ENTRIES_MAX;
}

static bool has_ephemerons(const node *subject) {
    return node_has(subject, NODE_WEAK_KEY) || node_is_weak(subject, WEAK_EPHEMERONS);
}

/* Deals with one dead node of any kind. Children that die with it become candidates. */
static NEVER_INLINE void free_any(round *run, node *dead) {
    gc_heap *const heap = run->heap;
    graph_state *const graph = &heap->graph;
    const bool is_marking = graph->marks.barrier_is_on;
    const bool was_garbage = is_marking && !is_marked(dead);
    run->done += COST_CHASED;
    if (was_garbage && node_has(dead, NODE_FINALIZER)) {
        return; /* the major under way will find it, with all that it reaches */
    }
    if (has_many_weak_entries(heap, dead)) {
        leave_to_major(heap, dead);
    } else if (node_has(dead, NODE_FINALIZER)) {
        queue_finalizers(run, dead);
    } else if (is_marking && !was_garbage && has_ephemerons(dead)) {
        /* Its ephemerons held their values in the snapshot, and the marker may not have shaded those yet. */
        candidate_defer(&graph->candidates, dead);
    } else {
        const size_class class_index = node_class(&graph->space, dead);
        run->done += dead_links_release(&heap->frames, dead, was_garbage ? HOLDS_STALE : HOLDS_DROPPED);
        if (reclaim_attachments(heap, dead, &run->done)) {
            nursery_recycle(&heap->mutator.nursery, class_index, dead);
        }
        usage_remove_early_freed(&graph->usage, cells_of_class(1, class_index));
    }
}

ALWAYS_INLINE void free_cell(gc_heap *heap, node *dead, cell_tally *freed) {
    nursery_state *const nursery = &heap->mutator.nursery;
    const size_class class_index = node_class(&heap->graph.space, dead);
    freed->objects++;
    freed->bytes += nursery->cell_size[class_index];
    node_erase(dead);
    nursery_recycle(nursery, class_index, dead);
}

/* Whether this is an ordinary old node with no links and a single hold. */
ALWAYS_INLINE bool is_leaf_held_once(const node *child) {
    return child->state == (NODE_COUNT_ONE | NODE_OLD | NODE_PLAIN) && node_has_no_links(child);
}

/* This is the hot loop. It frees `first` and what dies with it, depth first. What is left when the budget
 * ends becomes candidates. */
ALWAYS_INLINE void cascade(round *run, node *first, bool is_marking) {
    gc_heap *const heap = run->heap;
    graph_state *const graph = &heap->graph;
    node *pending[CASCADE_MAX];
    size_t length = 0;
    pending[length++] = first;
    cell_tally freed = {0};
    const work_units budget = run->plan.budget;
    work_units done = run->done;
    do {
        node *const dead = pending[--length];
        assert(node_is_promoted(dead) && !node_is_counted(dead));
        if (UNLIKELY(node_has(dead, NODE_ATTACHMENTS))) {
            run->done = done;
            free_any(run, dead);
            done = run->done;
            if (run->needs_more_room || heap->weak.watches.dead) {
                break;
            }
            continue;
        }
        const bool shades = is_marking && is_marked(dead);
        for (size_t slot = INLINE_LINKS; slot-- > 0;) {
            if (dead->links[slot].bits == 0) {
                continue;
            }
            node *const child = node_at(&graph->space, dead->links[slot]);
            done += COST_COLD;
            if (is_leaf_held_once(child)) {
                free_cell(heap, child, &freed);
                continue;
            }
            if (shades) {
                barrier(&graph->marks, child);
            }
            if (count_lower(child)) {
                pending[length++] = child;
            } else {
                suspect_note_node(&graph->candidates, child);
            }
        }
        done += COST_CHASED - COST_COLD;
        free_cell(heap, dead, &freed);
    } while (length > 0 && length <= CASCADE_MAX - INLINE_LINKS && done < budget);
    for (size_t i = 0; i < length; i++) {
        candidate_add(&graph->candidates, pending[i]);
    }
    usage_remove_early_freed(&graph->usage, freed);
    run->done = done;
}

static void free_next(round *run) {
    graph_state *const graph = &run->heap->graph;
    node *const dead = take_dead_candidate(graph);
    run->done += COST_COLD;
    if (!dead) {
        return;
    }
    if (graph->quarantine.is_on) {
        free_any(run, dead);
    } else if (graph->marks.barrier_is_on) {
        cascade(run, dead, true);
    } else {
        cascade(run, dead, false);
    }
}

work_units early_free(gc_heap *heap, freeing_plan plan) {
    assert(is_shared(heap) ||
           (!mutator_has_changes(&heap->mutator) && stack_is_counted(heap->mutator.stacks.current)));
    if (!cleanup_is_waiting(heap)) {
        return 0;
    }
    work_units lending = lend_young_links(heap);
    lending += ephemerons_lend_counts(&heap->weak.ephemerons);
    /* Returning the counts will cost as much again. */
    round run = {.heap = heap, .plan = plan, .done = 2 * lending};
    while (run.done < plan.budget && !run.needs_more_room) {
        /* The entries of a dead watch are removed before more nodes die, so that iterations meet only a
         * few. */
        if (graph_has_candidates(&heap->graph) && !heap->weak.watches.dead) {
            free_next(&run);
        } else if (chores_are_waiting(heap)) {
            run.done += chores_do(heap, min_size(plan.budget - run.done, CHORE_PIECE));
        } else {
            break;
        }
    }
    return_young_links(heap);
    ephemerons_return_counts(&heap->weak.ephemerons);
    return run.done;
}
