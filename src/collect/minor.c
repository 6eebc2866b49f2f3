#include "collect/minor.h"

/* The minor's sweep frees the young nodes that its trace has not reached. Their links were never counted, so
 * no child has to be read. */

/* Moves the cells of the dead to the front of the supply's array, as nursery_restart_supply asks. */
static NEVER_INLINE work_units sweep_new_nodes(gc_heap *heap, size_class class_index) {
    const cell_supply *const supply = &heap->mutator.exposed.supplies[class_index];
    const node_flags to_reclaim = flags_to_reclaim(heap);
    const node_flags not_simply_dead = NODE_OLD | NODE_REMEMBERED | to_reclaim;
    node **const end = supply->next;
    node **dead_end = supply->begin;
    size_t survivors = 0;
    work_units done = supply_new_nodes(supply) / CELLS_PER_UNIT;
    for (node **cell = supply->begin; cell < end;) {
        /* Both the dead and the survivors come in runs, so each kind of run has a short loop of its own. */
        for (; cell < end && !node_has(*cell, not_simply_dead); cell++) {
            node_erase(*cell);
            *dead_end++ = *cell;
        }
        node **const run_start = cell;
        while (cell < end && node_is_reached(*cell)) {
            cell++;
        }
        survivors += (size_t)(cell - run_start);
        /* In C++ most objects have a destructor and nothing else. */
        for (; cell < end && ((*cell)->state & not_simply_dead) == NODE_DESTRUCTOR; cell++) {
            destructor_enqueue(&heap->finalizers.destructors, *cell);
        }
        if (cell < end && !node_is_reached(*cell) && node_has(*cell, to_reclaim)) {
            *dead_end = *cell++;
            dead_end += reclaim_attachments(heap, *dead_end, &done);
        }
    }
    nursery_restart_supply(&heap->mutator.nursery, class_index, (size_t)(dead_end - supply->begin));
    usage_add_cells(&heap->graph.usage, cells_of_class(survivors, class_index));
    return done;
}

static work_units sweep_aged_nodes(gc_heap *heap) {
    nursery_state *const nursery = &heap->mutator.nursery;
    work_units done = nursery->aged.count * COST_WARM;
    for (size_t i = 0; i < nursery->aged.count; i++) {
        node *const young = nursery->aged.nodes[i];
        if (!node_is_reached(young)) {
            const size_class class_index = node_class(&heap->graph.space, young);
            usage_remove_cells(&heap->graph.usage, cells_of_class(1, class_index));
            if (reclaim_attachments(heap, young, &done)) {
                nursery_recycle(nursery, class_index, young);
            }
        }
    }
    return done;
}

static work_units minor_sweep(gc_heap *heap) {
    work_units done = 0;
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        if (supply_new_nodes(&heap->mutator.exposed.supplies[class_index]) > 0) {
            done += sweep_new_nodes(heap, class_index);
        }
    }
    return done + sweep_aged_nodes(heap);
}

/* The minor's trace. The remembered set is the queue. Its first `scanned` nodes have had their links
 * followed. */
typedef struct {
    gc_heap *heap;
    unsigned tenure;
    size_t scanned;
    work_units work;
    work_units aging_work;
    work_units aging_budget;
} trace;

/* An old key or table counts as alive: only a major or early freeing can tell otherwise. */
static bool minor_keeps_ephemeron(const ephemeron *pair) {
    const weak_entry *const entry = &pair->entry;
    return !weak_entry_is_dead(entry) && node_is_reached(entry->watched->target) &&
           node_is_reached(entry->container->owner);
}

static void reach_value(trace *run, ephemeron *pair) {
    if (minor_keeps_ephemeron(pair)) {
        remembered_add(&run->heap->graph.remembered, pair->value);
        /* With this tenure the ephemeron turns old at the end of the minor. Counting its hold now keeps the
         * value from turning old without a count, which would make it a candidate. */
        if (run->tenure == 1 && !node_is_old(pair->value)) {
            ephemeron_count_value(&run->heap->weak, pair);
        }
    }
    run->work += COST_COLD;
}

/* Each ephemeron is looked at again when its key or its table is reached. So a chain of them takes linear
 * time, in whatever order it was made. */
static void follow_ephemerons(trace *run, const node *subject) {
    const watch *const as_key = watch_of(&run->heap->weak, subject, WATCH_KEY);
    for (list_link *link = as_key ? as_key->entries.first : NULL; link; link = link->next) {
        reach_value(run, ephemeron_of(weak_entry_in_watch(link)));
    }
    if (node_is_weak(subject, WEAK_EPHEMERONS)) {
        const table *const entries = &weak_payload_of(subject)->container->entries;
        for (const table_entry *next = table_next(entries, 0); next; next = table_next(entries, next->key)) {
            reach_value(run, next->value.pointer);
        }
    }
}

/* For a survivor that stays young. Its links stay uncounted, so its children are reached without counting
 * them. */
static work_units age(graph_state *graph, node *subject) {
    node_grow_older(subject);
    work_units done = COST_WARM;
    const bool is_in_long_array = node_has(subject, NODE_TYPED)
                                      ? !fields_are_mapped(subject)
                                      : links_are_in_long_array(&graph->space, subject);
    FOR_EACH_CHILD (child, &graph->space, subject, CHILDREN_PREFETCHED) {
        const bool is_cold = node_is_old(child.target) || node_has(subject, NODE_SPILLED);
        done += is_in_long_array ? COST_ARRAY_LINK : is_cold ? COST_COLD : COST_WARM;
        remembered_add(&graph->remembered, child.target);
    }
    return done;
}

static NEVER_INLINE void scan_any_young(trace *run, node *subject) {
    const work_units before = run->work;
    if (node_has(subject, NODE_WEAK_KEY | NODE_CONTAINER)) {
        follow_ephemerons(run, subject);
    }
    if (node_age(subject) + 1 >= run->tenure || run->aging_work >= run->aging_budget) {
        run->work += promote_any(&run->heap->graph, subject);
        return;
    }
    const size_t ephemerons = (run->work - before) / COST_COLD;
    const work_units link_work = age(&run->heap->graph, subject);
    run->work += link_work;
    /* If the node dies, the next minor has to end its side records and its ephemerons too. */
    const bool has_records = node_has(subject, NODE_ATTACHMENTS & ~(NODE_SPILLED | NODE_DESTRUCTOR));
    run->aging_work += link_work + (ephemerons + has_records) * COST_WEAK_ENTRY;
}

/* This is the minor's hot loop. It works on a copy of the remembered set's header, which stays in
 * registers. */
ALWAYS_INLINE void scan_queue_in_phase(trace *run, bool during_major) {
    graph_state *const graph = &run->heap->graph;
    /* The usual node is due for promotion, has a count, and has none of these flags. One comparison tests all
     * but the count. */
    const node_flags tested = NODE_COSTLY_TO_PROMOTE | NODE_WEAK_KEY | NODE_CONTAINER | NODE_AGE_MASK;
    const node_flags usual = (run->tenure - 1) << NODE_AGE_SHIFT;
    node_vector queue = graph->remembered;
    work_units work = 0;
    size_t typed_nodes = 0;
    size_t uncharged = 0;
    for (size_t at = run->scanned; at < queue.count; at++) {
        node *const subject = queue.nodes[at];
        if (LIKELY((subject->state & tested) == usual && node_is_counted(subject))) {
            promote_plain(graph, subject, during_major, false, &queue);
            work += COST_WARM;
        } else if ((subject->state & tested) == (usual | NODE_TYPED) && node_is_counted(subject) &&
                   fields_are_mapped(subject)) {
            const size_t queued = queue.count;
            const size_t children = promote_mapped(graph, subject, during_major, &queue);
            /* A child that has not joined the queue is probably old, and so a cache miss. */
            work += COST_WARM + (children - (queue.count - queued)) * COST_ARRAY_LINK;
            uncharged += excess(children, INLINE_LINKS);
            typed_nodes++;
        } else {
            node_vector_set_count(&graph->remembered, queue.count);
            scan_any_young(run, subject);
            node_vector_set_count(&queue, graph->remembered.count);
        }
    }
    node_vector_set_count(&graph->remembered, queue.count);
    if (typed_nodes > 0) {
        usage_note_typed(&graph->usage);
        meter_charge(&graph->meter, uncharged * COST_COLD);
    }
    run->scanned = queue.count;
    run->work += work;
}

static NEVER_INLINE void scan_queue(trace *run) {
    if (major_is_under_way(&run->heap->graph.marks)) {
        scan_queue_in_phase(run, true);
    } else {
        scan_queue_in_phase(run, false);
    }
}

static void reach_roots(trace *run) {
    gc_heap *const heap = run->heap;
    stack_count_entries(&heap->mutator.stacks);
    run->work += heap->graph.remembered.count / CELLS_PER_UNIT;
    remembered_keep_only_roots(&heap->graph.remembered);
    for (list_link *link = heap->weak.young_ephemerons.first; link; link = link->next) {
        reach_value(run, ephemeron_in_age(link));
    }
}

static void clear_if_unreached(void *weak, node *young) {
    if (node_has(young, NODE_WEAK_VALUE) && !node_is_reached(young)) {
        watch_clear_values_of(weak, young);
    }
}

static void clear_unreached_values(trace *run) {
    weak_state *const weak = &run->heap->weak;
    const size_t before = weak->by_target[WATCH_VALUE].count;
    nursery_each_young(&run->heap->mutator.nursery, clear_if_unreached, weak);
    run->work += (before - weak->by_target[WATCH_VALUE].count) * COST_RECORD;
}

/* A dead object with a finalizer survives, with all that it reaches, until that has run. The order matters
 * twice. Weak values are cleared first, so that no finalizer can read a dead object from a weak container.
 * And all such objects are queued before any is traced, so that one does not keep another from being
 * finalized. */
static void queue_dead_finalizable(trace *run, minor_kind kind) {
    finalizer_state *const finalizers = &run->heap->finalizers;
    bool values_are_cleared = !watches_have_values(&run->heap->weak);
    for (list_link *link = finalizers->young.first; link; run->work += COST_COLD) {
        finalizer_record *const record = finalizer_in_young(link);
        link = link->next;
        if (kind == MINOR_PROMOTE_ALL || node_is_old(record->object)) {
            remembered_add(&run->heap->graph.remembered, record->object);
            finalizer_leave_young(finalizers, record);
        } else if (!node_is_reached(record->object)) {
            if (!values_are_cleared) {
                clear_unreached_values(run);
                values_are_cleared = true;
            }
            finalizer_add_to_batch(finalizers, &run->heap->graph, record);
        }
    }
}

/* Without the memory to list nodes that stay young, all survivors turn old. */
static unsigned tenure_for(gc_heap *heap, minor_kind kind, work_units aging_budget) {
    const unsigned tenure =
        kind == MINOR_BY_AGE && aging_budget > 0 ? (unsigned)option_of(heap, GC_OPT_TENURE) : 1;
    return tenure > 1 && nursery_reserve_aging(&heap->mutator.nursery) ? tenure : 1;
}

minor_outcome minor_collect(gc_heap *heap, minor_kind kind, work_units aging_budget) {
    graph_state *const graph = &heap->graph;
    mutator_flush_links(&heap->mutator);
    roots_flush(&heap->mutator.roots);
    trace run = {.heap = heap, .tenure = tenure_for(heap, kind, aging_budget), .aging_budget = aging_budget};
    const size_t old_before = graph->usage.old_objects;

    reach_roots(&run);
    scan_queue(&run);
    queue_dead_finalizable(&run, kind);
    scan_queue(&run);
    label_log_flush(&heap->new_labels, &graph->metadata, true);
    run.work += minor_sweep(heap);
    nursery_end_minor(&heap->mutator.nursery, run.tenure > 1);
    run.work += ephemerons_end_minor(&heap->weak);

    /* Each promoted node will have to be freed as an old one some day. */
    const size_t promoted = graph->usage.old_objects - old_before;
    usage_note_promoted(&graph->usage, promoted);
    meter_charge(&graph->meter, promoted * COST_CHASED);
    return (minor_outcome){.work = run.work, .aging_work = run.aging_work};
}

static void promote_if_young(void *graph, node *subject) {
    if (!node_is_old(subject)) {
        promote_early(graph, subject);
    }
}

work_units minor_promote_ahead(gc_heap *heap, work_units budget) {
    graph_state *const graph = &heap->graph;
    node_vector *const remembered = &graph->remembered;
    mutator_flush_links(&heap->mutator);
    roots_flush(&heap->mutator.roots);
    stack_count_entries(&heap->mutator.stacks);

    for (list_link *link = heap->finalizers.young.first; link; link = link->next) {
        promote_if_young(graph, finalizer_in_young(link)->object);
    }
    for (list_link *link = heap->weak.young_ephemerons.first; link; link = link->next) {
        promote_if_young(graph, ephemeron_in_age(link)->value);
    }
    size_t promoted = 0;
    work_units done = 0;
    while (done < budget && remembered->count > 0) {
        node *const last = remembered->nodes[remembered->count - 1];
        node_vector_set_count(remembered, remembered->count - 1);
        const bool survives = !node_is_old(last) && node_is_counted(last);
        node_clear(last, NODE_REMEMBERED);
        done += survives ? COST_WARM + promote_new(graph, last) : COST_WARM;
        promoted += survives;
    }
    usage_note_promoted(&graph->usage, promoted);
    return done;
}

void minor_keep_all(gc_heap *heap) {
    nursery_each_young(&heap->mutator.nursery, promote_if_young, &heap->graph);
    minor_collect(heap, MINOR_PROMOTE_ALL, 0);
}
