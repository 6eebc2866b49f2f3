#include "graph/hold.h"

#include "graph/promote.h"

void hold_end_unrecorded(graph_state *graph, node *held) {
    epoch_note_unrecorded(&graph->epochs);
    count_drop(graph, held);
}

void hold_for_epoch(graph_state *graph, node *held) {
    assert(node_is_old(held));
    count_up(graph, held);
    hold_postpone(graph, held);
}

/* The owner may be in the middle of publishing them. It does not wait meanwhile, so this ends soon. */
static void wait_for_children(const space_state *space, const node *parent) {
    link_batch batch;
    for (link_cursor cursor = {0}; links_next(space, parent, &cursor, &batch);) {
        for (size_t i = 0; i < batch.count; i++) {
            while (!(node_state_acquire(node_at(space, batch.ids[i])) & NODE_OLD)) {
                let_others_run();
            }
        }
    }
}

/* What holds the node may still be in its owner's log, which the end of the epoch is sure to bring. */
void node_admit(graph_state *graph, node *subject) {
    publish(&graph->space, graph->epochs.published, subject);
    if (node_state_acquire(subject) & NODE_PENDING) {
        wait_for_children(&graph->space, subject);
        meter_record(&graph->meter, WORK_UPKEEP, promote_published(graph, subject));
        hold_for_epoch(graph, subject);
    }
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

void hold_retry_removal(graph_state *graph, node *parent, node *child) {
    if (!postponed_add(&graph->postponed, (postponed_hold){id_of(parent), id_of(child)})) {
        report(&graph->errors, GC_ERR_NO_MEMORY, "gc_link",
               "no memory to record the removal of a link to %p, which stays",
               payload_of(&graph->space, child));
        return;
    }
    count_up(graph, parent);
    count_up(graph, child);
    epoch_note_postponed(&graph->epochs, 1);
    meter_charge(&graph->meter, COST_TABLE);
}

/* The link went no later than in the epoch that has ended, so its hold need not wait for another. If it is
 * still missing, a later removal may have taken it, whose own link has yet to come. That one has left a
 * hold in the queue. */
static NEVER_INLINE void retry_removal(graph_state *graph, node *parent, node *child) {
    if (links_remove(&graph->links, parent, child)) {
        count_lower(child);
    } else if (!epochs_have_every_hold(&graph->epochs) ||
               postponed_has_later(&graph->postponed, id_of(child))) {
        hold_retry_removal(graph, parent, child);
    } else {
        report_missing_link(graph, parent, child);
    }
    if (parent != graph->root) {
        count_down(graph, parent);
    }
}

work_units holds_end_postponed(graph_state *graph, work_units budget) {
    /* The nodes were last used an epoch ago, and perhaps on another core. */
    enum { FETCHED_AHEAD = 16 };
    work_units done = 0;
    for (const postponed_segment *due; done < budget && (due = postponed_due(&graph->postponed));) {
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
            count_down(graph, child);
        }
        postponed_remove(&graph->postponed, at - due->first);
    }
    return done;
}
