#include "collect/early_free.h"

#include "collect/cycle.h"

/* Trial deletion: finds what dies together with an old finalizable node that nothing holds.
 *
 * Such a node keeps its children until its finalizer has run, so their counts do not show that they are dead
 * too. A minor or a major would still clear their weak entries and queue their finalizers. To do the same, a
 * trial lowers the counts as freeing would, notes which reach zero, and raises them again. */

typedef struct {
    bool has_queued; /* otherwise too much dies with the node, and nothing has changed */
    work_units work;
} trial_outcome;

/* A member is dead for certain, because its count has reached zero. A child that keeps a count may be dead
 * too, as part of a cycle, and is called a guess. Most are shared with the living, though, and following them
 * would lead into the whole heap. So the search among guesses is short, and a larger dead cycle waits for a
 * major. */
enum { GUESSES_MAX = 64, GUESSING_WORK_MAX = 2 * GUESSES_MAX * COST_TABLE };

typedef struct {
    gc_heap *heap;
    const space_state *space;
    work_units budget;
    work_units work;
    cell_id *members;
    size_t member_count;
    size_t released; /* so many of the members have had their children's counts lowered */
    bool is_full;    /* a member was left out */
    size_t guess_count;
    node *guesses[GUESSES_MAX];
} trial;

static node *member_at(const trial *run, size_t index) {
    return node_at(run->space, run->members[index]);
}

static void add_guess(trial *run, node *child) {
    for (size_t i = 0; i < run->guess_count; i++) {
        if (run->guesses[i] == child) {
            return;
        }
    }
    if (run->guess_count < GUESSES_MAX) {
        run->guesses[run->guess_count++] = child;
    }
}

static void add_member(trial *run, const node *dead) {
    if (run->member_count < TRIAL_MEMBERS_MAX && run->work <= run->budget) {
        run->members[run->member_count++] = id_of(dead);
        run->work += COST_CHASED;
        run->work += node_has(dead, NODE_FINALIZER) ? COST_TABLE : 0;
        run->work += node_has(dead, NODE_WEAK_VALUE) ? COST_RECORD : 0;
    } else {
        run->is_full = true;
    }
}

/* Guesses matter only if there are weak values, which a finalizer must not find uncleared. */
static void add_member_or_guess(trial *run, node *child) {
    if (!node_is_counted(child)) {
        add_member(run, child);
    } else if (!node_has_no_links(child) && watches_have_values(&run->heap->weak)) {
        add_guess(run, child);
    }
}

/* Lowers the counts of the children, and takes in each one that may be dead. A pending one is not: its
 * holder is still in a thread's log, and its own links are in no count that could be lowered. */
static void release_children(trial *run, const node *parent) {
    assert(!node_is_pending(parent));
    FOR_EACH_CHILD (child, run->space, parent, CHILDREN_ANY) {
        count_suspend(child.target, child.times);
        if (!node_count_is_stuck(child.target) && !node_is_pending(child.target)) {
            add_member_or_guess(run, child.target);
        }
    }
}

/* A field that is NULL costs only the reading, which is done here, to release and to restore. */
static work_units cost_of_many_fields(const trial *run, const node *typed) {
    const word_range all = {0, fields_words(typed)};
    work_units cost = 3 * all.end / LINK_BATCH_MAX * COST_FIELD_BATCH;
    if (run->work + cost <= run->budget) {
        FOR_EACH_FIELD_CHILD (child, run->space, typed, all) {
            cost += COST_COLD + COST_WARM;
        }
    }
    return cost;
}

/* Takes from the budget what it costs to release a node's children and restore them. False if that does not
 * fit. */
static bool pay_for_children(trial *run, const node *parent) {
    const work_units cost = node_has(parent, NODE_TYPED) && !fields_are_mapped(parent)
                                ? cost_of_many_fields(run, parent)
                                : trial_cost_of_links(run->space, parent);
    const bool fits = (cost == 0 || run->work + cost <= run->budget) &&
                      !(node_has(parent, NODE_TYPED) && graph_has_loose_fields(&run->heap->graph));
    run->work += fits ? cost : 0;
    return fits;
}

/* Adds to the members whatever loses its last count with them. Returns whether it has found them all. */
static bool find_members(trial *run) {
    for (; run->released < run->member_count; run->released++) {
        const node *const member = member_at(run, run->released);
        if (run->is_full || !pay_for_children(run, member)) {
            return false;
        }
        release_children(run, member);
    }
    return !run->is_full;
}

/* A guess may have lost its count and become a member since it was added. */
static void add_dead_cycles(trial *run) {
    cycle_search search = {run->heap, (cell_id[2 * GUESSES_MAX]){{0}}, GUESSES_MAX,
                           .budget = min_size(excess(run->budget, run->work), GUESSING_WORK_MAX),
                           .hears_every_store = !is_shared(run->heap)};
    for (size_t i = 0; i < run->guess_count; i++) {
        if (node_is_counted(run->guesses[i])) {
            cycle_search_add(&search, run->guesses[i]);
        }
    }
    cycle_search_finish(&search);
    run->work += search.work;
    for (size_t i = 0; i < search.count; i++) {
        add_member(run, node_at(run->space, search.found[i]));
    }
}

static void restore_counts(const trial *run) {
    for (size_t i = 0; i < run->released; i++) {
        FOR_EACH_CHILD (child, run->space, member_at(run, i), CHILDREN_ANY) {
            count_resume(child.target, child.times);
        }
    }
}

static void condemn(gc_heap *heap, const node *dead) {
    watch_clear_values_of(&heap->weak, dead);
    if (node_has(dead, NODE_FINALIZER)) {
        finalizer_add_to_batch(&heap->finalizers, &heap->graph,
                               finalizer_of(&heap->finalizers, &heap->graph, dead));
    }
}

/* Every hold has to be counted. The finalizers that it finds are left in the batch. */
static trial_outcome trial_queue_finalizers(gc_heap *heap, trial_members *room, node *dead, trial_terms terms,
                                            work_units budget) {
    assert(node_is_old(dead) && !node_is_counted(dead) && node_has(dead, NODE_FINALIZER));
    trial run = {.heap = heap, .space = &heap->graph.space, .budget = budget, .members = room->ids};
    add_member(&run, dead);
    const bool found_all = find_members(&run);
    if (found_all) {
        add_dead_cycles(&run);
    }
    restore_counts(&run);
    /* Its own fields may be mostly NULL, and take more memory than all that they hold. */
    const bool is_large_itself = run.released == 0 && node_has(dead, NODE_TYPED) &&
                                 fields_unmapped_words(dead) * sizeof(void *) > MEDIUM_PAYLOAD_MAX;
    /* If only a part were queued, its finalizers could read the rest from weak containers. */
    const bool queues = found_all || ((terms == TRIAL_MAY_QUEUE_A_PART || is_large_itself) &&
                                      !watches_have_values(&heap->weak));
    for (size_t i = 0; queues && i < run.member_count; i++) {
        condemn(heap, member_at(&run, i));
    }
    if (queues && !found_all) {
        finalizers_note_sheltering(&heap->finalizers);
    }
    return (trial_outcome){.has_queued = queues, .work = run.work};
}

/* Freeing candidates. */

enum {
    /* So many dead nodes can wait on the machine stack. Any more become candidates. */
    CASCADE_MAX = 256,
    /* Decrements are applied this much at a time, so that the nodes which they leave dead are freed while
     * still cached. */
    DECREMENTS_PER_TURN = 512,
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

/* Returns NULL if the next candidate is not to be freed. One that a major has found dead is left to its
 * sweep, which may have freed its children already. One that has a count again may be held only by its own
 * cycle. */
static node *take_dead_candidate(graph_state *graph) {
    node *const candidate = candidate_take(&graph->candidates);
    if (!candidate || node_is_doomed(&graph->marks, candidate)) {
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
    const watch *const watched = watch_of(&heap->weak, target, WATCH_VALUE);
    return watched && watched->entry_count > WEAK_ENTRIES_MAX;
}

static bool has_ephemerons(const node *subject) {
    return node_has(subject, NODE_WEAK_KEY) || node_is_weak(subject, WEAK_EPHEMERONS);
}

/* The node stays a candidate, below the children that die with this step. Nothing may bring it back
 * meanwhile, so its weak entries go first. */
static void release_some_fields(round *run, node *dead, hold_age age) {
    graph_state *const graph = &run->heap->graph;
    run->done += weak_forget(&run->heap->weak, dead);
    candidate_add(&graph->candidates, dead);
    run->done += release_last_fields(graph, dead, age);
}

/* Deals with one dead node of any kind. Children that die with it become candidates. */
static NEVER_INLINE void free_any(round *run, node *dead) {
    gc_heap *const heap = run->heap;
    graph_state *const graph = &heap->graph;
    const bool is_marking = graph->marks.barrier_is_on;
    const bool was_garbage = is_marking && !node_is_marked(dead);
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
        candidate_add_after_marking(&graph->candidates, dead);
    } else if (node_has(dead, NODE_TYPED) && fields_unmapped_words(dead) > FIELDS_RELEASED_AT_ONCE) {
        release_some_fields(run, dead, was_garbage ? HOLDS_STALE : HOLDS_DROPPED);
    } else {
        const size_class class_index = node_class(&graph->space, dead);
        run->done += frames_release_children(&heap->frames, &heap->graph, dead,
                                             was_garbage ? HOLDS_STALE : HOLDS_DROPPED);
        if (reclaim_attachments(heap, dead, &run->done)) {
            nursery_recycle(&heap->mutator.nursery, class_index, dead);
        }
        usage_remove_early_freed(&graph->usage, cells_of_class(1, class_index));
    }
}

ALWAYS_INLINE void free_cell(gc_heap *heap, node *dead, cell_tally *freed, bool is_plain) {
    nursery_state *const nursery = &heap->mutator.nursery;
    const size_class class_index = node_class(&heap->graph.space, dead);
    freed->objects++;
    freed->bytes += nursery->exposed->cell_size[class_index];
    node_erase(dead);
    nursery_recycle_as(nursery, class_index, dead, !is_plain && nursery->is_thrifty);
}

/* Whether this is an ordinary old node with no links and a single hold. */
ALWAYS_INLINE bool is_leaf_held_once(const node *child) {
    return (child->state & ~(node_flags)NODE_SOLE) == (NODE_COUNT_ONE | NODE_OLD | NODE_PLAIN) &&
           node_has_no_links(child);
}

/* The dead nodes that a cascade has yet to free, and what it has done. */
typedef struct {
    node **pending;
    size_t length;
    cell_tally freed;
    work_units done;
} cascade_progress;

ALWAYS_INLINE void release_into(cascade_progress *progress, gc_heap *heap, const node *dead,
                                child_order order, bool is_plain) {
    graph_state *const graph = &heap->graph;
    const bool shades = !is_plain && graph->marks.barrier_is_on && node_is_marked(dead);
    FOR_EACH_CHILD (link, &graph->space, dead, order) {
        node *const child = link.target;
        progress->done += COST_COLD;
        if (is_leaf_held_once(child)) {
            free_cell(heap, child, &progress->freed, is_plain);
            continue;
        }
        if (shades) {
            marks_barrier(&graph->marks, child);
        }
        if (count_lower(child)) {
            progress->pending[progress->length++] = child;
        } else {
            suspect_note_node(&graph->candidates, child);
        }
    }
}

/* This is the hot loop. It frees `first` and what dies with it, depth first. What is left when the budget
 * ends becomes candidates. `is_plain` says that there is no barrier, and that the nursery is not thrifty. */
ALWAYS_INLINE void cascade(round *run, node *first, bool is_plain) {
    gc_heap *const heap = run->heap;
    graph_state *const graph = &heap->graph;
    node *pending[CASCADE_MAX];
    pending[0] = first;
    cascade_progress progress = {.pending = pending, .length = 1, .done = run->done};
    const work_units budget = run->plan.budget;
    do {
        node *const dead = pending[--progress.length];
        assert(node_is_promoted(dead) && !node_is_counted(dead));
        const node_flags kind = dead->state & (NODE_ATTACHMENTS | NODE_INDIRECT_CHILDREN);
        if (kind == 0) {
            release_into(&progress, heap, dead, CHILDREN_INLINE_REVERSED, is_plain);
        } else if (LIKELY(kind == NODE_TYPED && fields_are_mapped(dead) && !graph_has_loose_fields(graph))) {
            release_into(&progress, heap, dead, CHILDREN_MAPPED_REVERSED, is_plain);
        } else {
            run->done = progress.done;
            free_any(run, dead);
            progress.done = run->done;
            if (run->needs_more_room || heap->weak.dead_watches) {
                break;
            }
            continue;
        }
        progress.done += COST_CHASED - COST_COLD;
        free_cell(heap, dead, &progress.freed, is_plain);
    } while (progress.length > 0 && progress.length <= CASCADE_MAX - GENGC_MAPPED_WORDS &&
             progress.done < budget);
    for (size_t i = 0; i < progress.length; i++) {
        candidate_add(&graph->candidates, pending[i]);
    }
    usage_remove_early_freed(&graph->usage, progress.freed);
    run->done = progress.done;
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
    } else if (graph->marks.barrier_is_on || run->heap->mutator.nursery.is_thrifty) {
        cascade(run, dead, false);
    } else {
        cascade(run, dead, true);
    }
}

work_units early_free(gc_heap *heap, freeing_plan plan) {
    assert(is_shared(heap) ||
           (!mutator_has_changes(&heap->mutator) && stack_is_counted(heap->mutator.stacks.current)));
    if (!cleanup_is_waiting(heap)) {
        return 0;
    }
    /* After a minor, only what has stayed young has holds that are not counted. */
    round run = {.heap = heap, .plan = plan, .done = 2 * young_holds_lend(heap)};
    while (run.done < plan.budget && !run.needs_more_room) {
        /* The entries of a dead watch are removed before more nodes die, so that iterations meet only a
         * few. */
        if (graph_has_candidates(&heap->graph) && !heap->weak.dead_watches) {
            free_next(&run);
        } else if (decrements_are_waiting(heap)) {
            run.done += decrements_apply(heap, min_size(plan.budget - run.done, DECREMENTS_PER_TURN));
        } else {
            break;
        }
    }
    young_holds_return(heap);
    return run.done;
}

/* Dismissing suspects.
 *
 * Garbage that early freeing cannot free hangs from a cycle that nothing else holds, or from a node whose
 * count is stuck. When the last hold from outside ends, a node of that cycle becomes a suspect. So a suspect
 * is harmless if its node has been freed, or if all paths from it end: should that node come to be on a cycle
 * later, the end of its present holds will be noted anew. */

/* The links that one attempt may follow, for all suspects together. */
enum { FOLLOWED_MAX = 128 };

/* The walk keeps no marks, so on a cycle it goes round until no room is left. */
typedef struct {
    const node *found[FOLLOWED_MAX];
    size_t count;
} walk;

/* Starts the walk at the node of a suspect. False if that suspect cannot be dismissed. */
static bool add_suspect(const graph_state *graph, walk *paths, cell_id suspected) {
    if (suspected.bits == 0) {
        return false;
    }
    if (!id_is_node_cell(space_map(&graph->space), suspected) ||
        !cell_is_node(node_at(&graph->space, suspected)) ||
        node_is_owned(node_at(&graph->space, suspected))) {
        return true;
    }
    const node *const subject = node_at(&graph->space, suspected);
    paths->found[paths->count++] = subject;
    return !node_count_is_stuck(subject);
}

/* Adds a node's children to the walk. False if they do not fit, which they never do on a cycle. */
static bool add_children(const space_state *space, walk *paths, const node *parent) {
    /* A cycle may also lead through an ephemeron, from its key or its table. */
    if (node_has(parent, NODE_WEAK_KEY | NODE_CONTAINER) ||
        links_count(space, parent) > FOLLOWED_MAX - paths->count) {
        return false;
    }
    FOR_EACH_CHILD (child, space, parent, CHILDREN_ANY) {
        if (paths->count == FOLLOWED_MAX) {
            return false;
        }
        paths->found[paths->count++] = child.target;
    }
    return true;
}

static bool are_harmless(const graph_state *graph, walk *paths) {
    for (size_t i = 0; i < graph->candidates.suspects; i++) {
        if (!add_suspect(graph, paths, graph->candidates.suspected[i])) {
            return false;
        }
    }
    for (size_t at = 0; at < paths->count; at++) {
        if (!add_children(&graph->space, paths, paths->found[at])) {
            return false;
        }
    }
    return true;
}

/* What was garbage at a snapshot ends its holds without noting suspects, in the sweep or as a decrement. */
static bool garbage_may_hold_nodes(const gc_heap *heap) {
    return decrements_are_waiting(heap) ||
           (major_is_under_way(&heap->graph.marks) && !heap->graph.candidates.snapshot_was_clean);
}

void suspects_dismiss(gc_heap *heap) {
    graph_state *const graph = &heap->graph;
    if (!graph_has_suspects(graph) || graph->candidates.suspects > KNOWN_SUSPECTS_MAX ||
        garbage_may_hold_nodes(heap)) {
        return;
    }
    walk paths;
    paths.count = 0;
    /* A young node, or another thread, can end a hold without leaving a suspect of its own. */
    if (!is_shared(heap) && heap->mutator.nursery.aged.count == 0 && are_harmless(graph, &paths)) {
        suspects_forget(&graph->candidates);
    } else {
        suspects_leave_to_major(&graph->candidates);
    }
    meter_record(&graph->meter, WORK_UPKEEP, paths.count * COST_CHASED);
}
