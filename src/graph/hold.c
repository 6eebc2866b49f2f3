#include "graph/hold.h"

/* The graph may hear that a field has lost a child before it hears that it has got it. */
void hold_end_unrecorded(graph_state *graph, node *held) {
    epoch_note_unrecorded(&graph->epochs);
    if (!node_is_counted(held)) {
        count_stick(graph, held);
    }
    count_down_without_barrier(graph, held);
}

void hold_for_epoch(graph_state *graph, node *held) {
    assert(node_is_old(held));
    count_up(graph, held);
    hold_defer_end(graph, held);
}

/* The owner may be in the middle of publishing them. It does not wait meanwhile, so this ends soon. */
static void wait_for_children(const space_state *space, const node *parent) {
    FOR_EACH_CHILD (child, space, parent, CHILDREN_ANY) {
        while (!(node_state_acquire(child.target) & NODE_OLD)) {
            let_others_run();
        }
    }
}

/* What holds the node may still be in its owner's log, which the end of the epoch is sure to bring. */
void node_admit(graph_state *graph, node *subject) {
    node_publish(&graph->space, (publisher){.pending = graph->epochs.published}, subject);
    if (node_state_acquire(subject) & NODE_PENDING) {
        wait_for_children(&graph->space, subject);
        meter_record(&graph->meter, WORK_UPKEEP, promote_published(graph, subject));
        hold_for_epoch(graph, subject);
    }
    node_clear(subject, NODE_SOLE);
}

gc_error report_missing_link(graph_state *graph, const node *parent, const node *prev) {
    /* The program may well have made this link: a node is pinned when a link to it cannot be recorded. */
    if (node_has(prev, NODE_PINNED)) {
        return GC_OK;
    }
    if (parent == graph->root) {
        return report(&graph->errors, GC_ERR_LINK, "gc_link", "the root has no link to %p to remove",
                      payload_of(&graph->space, prev));
    }
    return report(&graph->errors, GC_ERR_LINK, "gc_link", "%p has no link to %p to remove",
                  payload_of(&graph->space, parent), payload_of(&graph->space, prev));
}

/* For the removal of a link that is not there. Another thread may have yet to tell of it, so it is tried
 * again when the open epoch has ended, and only then is it misuse. */
static void hold_retry_removal(graph_state *graph, node *parent, node *child) {
    if (!deferred_add(&graph->epochs, &graph->space, (deferred_decrement){id_of(parent), id_of(child)})) {
        report(&graph->errors, GC_ERR_NO_MEMORY, "gc_link",
               "no memory to record the removal of a link to %p, which stays",
               payload_of(&graph->space, child));
        return;
    }
    count_up(graph, parent);
    count_up(graph, child);
    epoch_note_deferred(&graph->epochs, 1);
    meter_charge(&graph->meter, COST_TABLE);
}

/* The link went no later than in the epoch that has ended, so its hold need not wait for another. If it is
 * still missing, a later removal may have taken it, whose own link has yet to come. That one has left a
 * hold in the queue. */
static NEVER_INLINE void retry_removal(graph_state *graph, node *parent, node *child) {
    if (links_remove(&graph->links, parent, child)) {
        count_lower(child);
    } else if (!epochs_have_every_hold(&graph->epochs) || deferred_has_later(&graph->epochs, id_of(child))) {
        hold_retry_removal(graph, parent, child);
    } else {
        report_missing_link(graph, parent, child);
    }
    if (parent != graph->root) {
        count_down(graph, parent);
    }
}

typedef const deferred_segment *segment_finder(const epoch_state *epochs);

ALWAYS_INLINE work_units take_deferred(graph_state *graph, work_units budget, segment_finder *oldest,
                                       hold_taker *take, void *context) {
    /* The nodes were last used an epoch ago, and perhaps on another core. */
    enum { FETCHED_AHEAD = 16 };
    work_units done = 0;
    for (const deferred_segment *due; done < budget && (due = oldest(&graph->epochs));) {
        size_t at = due->first;
        for (size_t fetched = at; at < due->end && done < budget; at++, done += COST_COLD) {
            for (; fetched < min_size(at + FETCHED_AHEAD, due->end); fetched++) {
                __builtin_prefetch(node_at(&graph->space, due->holds[fetched].child), 1);
            }
            node *const child = node_at(&graph->space, due->holds[at].child);
            if (UNLIKELY(due->holds[at].parent.bits)) {
                retry_removal(graph, node_at(&graph->space, due->holds[at].parent), child);
                done += COST_TABLE;
            }
            take(context, graph, child);
        }
        deferred_remove(&graph->epochs, &graph->space, at - due->first);
    }
    return done;
}

ALWAYS_INLINE void end_at_once(void *context, graph_state *graph, node *held) {
    (void)context;
    count_down(graph, held);
}

work_units holds_end_deferred(graph_state *graph, work_units budget) {
    return take_deferred(graph, budget, deferred_due, end_at_once, NULL);
}

work_units holds_take_reserved(graph_state *graph, size_t count, hold_taker *take, void *context) {
    return take_deferred(graph, count * COST_COLD, deferred_ended, take, context);
}

void node_pin(graph_state *graph, node *subject) {
    /* A frozen node is safe already. It gets the flag only so that removing the unrecorded link is no
     * error. */
    if (node_has(subject, NODE_FROZEN)) {
        node_set(subject, NODE_PINNED);
        return;
    }
    hold_begin(graph, subject);
    node_set(subject, NODE_PINNED | NODE_COUNT_STUCK);
    marks_note_pinned(&graph->marks, subject);
    marks_barrier(&graph->marks, subject);
}

void node_freeze(node *subject) {
    assert(node_is_old(subject) && !node_has(subject, NODE_PINNED));
    node_clear(subject, NODE_PLAIN | NODE_SOLE);
    node_set(subject, NODE_FROZEN | NODE_COUNT_STUCK);
}

void node_thaw(graph_state *graph, node *changing) {
    if (!node_has(changing, NODE_FROZEN)) {
        return;
    }
    node_clear(changing, NODE_FROZEN);
    node_regain_plain(changing);
    node_pin(graph, changing);
}

static gc_error miss_removal(graph_state *graph, node *parent, node *prev) {
    if (!epochs_are_on(&graph->epochs) || !node_is_old(parent) || !node_is_old(prev)) {
        return report_missing_link(graph, parent, prev);
    }
    hold_retry_removal(graph, parent, prev);
    return GC_OK;
}

gc_error link_apply(graph_state *graph, link_change change) {
    const bool counted = node_is_old(change.parent);
    gc_error outcome = GC_OK;
    if (change.prev && !links_remove(&graph->links, change.parent, change.prev)) {
        outcome = miss_removal(graph, change.parent, change.prev);
    } else if (change.prev && counted) {
        /* In a shared heap this defers the decrement, as apply_each does. */
        hold_end(graph, change.prev);
    }
    if (change.now && !links_add(&graph->links, change.parent, change.now)) {
        node_pin(graph, change.now);
        outcome = report(&graph->errors, GC_ERR_NO_MEMORY, "gc_link",
                         "no memory to record a link to %p, which is now kept for good",
                         payload_of(&graph->space, change.now));
    } else if (change.now && counted) {
        count_up(graph, change.now);
    }
    return outcome;
}

/* The calls that made the log have read the nodes, but not their spills. Fetching all of those at once
 * overlaps the cache misses. */
static void prefetch_spills(const space_state *space, link_log rest) {
    for (const link_change *change = rest.begin; change < rest.end; change++) {
        if (change->parent && node_has(change->parent, NODE_SPILLED)) {
            __builtin_prefetch(links_array(space, change->parent), 1);
        }
    }
}

/* Fetches the entries of a link set that the log's changes to its parent will need. */
static void prefetch_members(const space_state *space, const link_set *set, link_log rest) {
    for (const link_change *change = rest.begin; change < rest.end; change++) {
        if (change->parent == rest.begin->parent && change->prev != change->now) {
            link_set_prefetch(space, set, id_of(change->prev ? change->prev : change->now));
        }
    }
}

/* Each kind of prefetch is done once for a log, when a change first needs it. */
typedef struct {
    const link_change *end;
    bool has_spills;
    bool has_members;
} prefetching;

/* For a change that does not fit the node's inline links. Returns true if it has left the counts to the
 * caller. */
static NEVER_INLINE bool apply_outside_node(graph_state *graph, const link_change *change,
                                            prefetching *fetched) {
    /* A smaller link set stays in the processor's cache. */
    enum { CACHED_ENTRIES_MAX = 4096 };
    const space_state *const space = &graph->space;
    const link_log rest = {change, fetched->end};
    link_set *const set = links_set(space, change->parent);
    if (set && links_change_bits(&graph->links, set, change->prev, change->now)) {
        meter_record(&graph->meter, WORK_UPKEEP, COST_SHADE);
        return true;
    }
    if (set && set->entries.count > CACHED_ENTRIES_MAX && !fetched->has_members) {
        prefetch_members(space, set, rest);
        fetched->has_members = true;
    }
    if (!set && change->prev && change->now) {
        if (!fetched->has_spills) {
            prefetch_spills(space, rest);
            fetched->has_spills = true;
        }
        if (links_replace_in_array(space, change->parent, change->prev, change->now)) {
            return true;
        }
    }
    link_apply(graph, *change);
    meter_record(&graph->meter, WORK_UPKEEP, COST_TABLE);
    return false;
}

/* Callers pass constants for `is_shared` and `shades`, which takes both tests out of the loop. A shared heap
 * applies the barrier when it defers the decrement, and so needs no `shades`. */
ALWAYS_INLINE void apply_each(graph_state *graph, link_log log, bool is_shared, bool shades) {
    /* Each change touches two children, which the program has just used. */
    meter_record(&graph->meter, WORK_UPKEEP, (size_t)(log.end - log.begin) * 2 * COST_WARM);
    prefetching fetched = {.end = log.end};
    for (const link_change *change = log.begin; change < log.end; change++) {
        node *const prev = change->prev;
        node *const now = change->now;
        if (!change->parent) {
            hold_change_field(graph, prev, now);
            continue;
        }
        assert(node_is_old(change->parent));
        /* A change with no children only holds its parent. */
        if (is_shared && UNLIKELY(prev == now)) {
            hold_for_epoch(graph, change->parent);
            continue;
        }
        /* Another thread has published the parent, and has yet to hand its log over, so its links are counted
         * here first. */
        if (is_shared && UNLIKELY(node_has(change->parent, NODE_PENDING))) {
            node_admit(graph, change->parent);
        }
        if (is_shared && node_has(change->parent, NODE_TYPED)) {
            hold_change_field(graph, prev, now);
            continue;
        }
        /* The call that logged the change could not tell whether the parent had a long array by now. */
        if (is_shared && UNLIKELY(!node_has(change->parent, NODE_PLAIN))) {
            links_long_array_to_set(&graph->links, change->parent);
        }
        if (UNLIKELY(!node_replace_link(change->parent, id_of(prev), id_of(now))) &&
            !apply_outside_node(graph, change, &fetched)) {
            continue;
        }
        if (now) {
            count_up(graph, now);
        }
        /* Another thread may still be using `prev`, so in a shared heap it keeps its count until the open
         * epoch has ended. */
        if (prev && is_shared) {
            hold_defer_end(graph, prev);
        } else if (prev) {
            if (shades && node_is_old(prev)) {
                marks_shade(&graph->marks, prev);
            }
            count_down_without_barrier(graph, prev);
        }
    }
}

/* It is apart, so that the loops of a heap that is not shared keep the registers to themselves. */
static NEVER_INLINE void apply_each_shared(graph_state *graph, link_log log) {
    apply_each(graph, log, true, false);
}

NEVER_INLINE void link_log_apply(graph_state *graph, link_log log) {
    if (epochs_are_on(&graph->epochs)) {
        apply_each_shared(graph, log);
    } else if (graph->marks.barrier_is_on) {
        apply_each(graph, log, false, true);
    } else {
        apply_each(graph, log, false, false);
    }
}
