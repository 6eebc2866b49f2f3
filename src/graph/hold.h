/* Begins and ends the counted holds that the program asks for, as opposed to those that a collection ends:
 * single holds, the changes of links that a log has gathered, and the holds that make a node permanent.
 *
 * In a heap that is not shared a hold is just count_up and count_down. In a shared one it begins at once, but
 * its decrement is deferred until the open epoch has ended, because another thread may have taken the node
 * meanwhile. */
#ifndef GENGC_GRAPH_HOLD_H
#define GENGC_GRAPH_HOLD_H

#include "graph/graph.h"

/* Changes to old parents, oldest first. */
typedef struct {
    const link_change *begin;
    const link_change *end;
} link_log;

/* Deferred decrements, which only a shared heap has. */

/* Holds an old node until the open epoch has ended. */
void hold_for_epoch(graph_state *graph, node *held);
/* Makes a young or pending node fully old, for a caller that is about to change its links or enter it in a
 * table. */
void node_admit(graph_state *graph, node *subject);
/* Ends holds whose epoch has ended. Returns less than the budget only when none is left. */
work_units holds_end_deferred(graph_state *graph, work_units budget);
/* Passes up to `count` holds whose epoch has ended to a function that is to end them, reserved ones too. */
typedef void hold_taker(void *context, graph_state *graph, node *held);
work_units holds_take_reserved(graph_state *graph, size_t count, hold_taker *take, void *context);
/* Without memory to defer a decrement it is made at once, and nothing is judged dead until the epoch has
 * ended. */
void hold_end_unrecorded(graph_state *graph, node *held);

/* The hold keeps its count. The marker may have passed the queue, so the barrier applies now. */
ALWAYS_INLINE void hold_defer_end(graph_state *graph, node *held) {
    marks_barrier(&graph->marks, held);
    epoch_note_deferred(&graph->epochs, 1);
    meter_charge(&graph->meter, COST_COLD);
    if (UNLIKELY(!deferred_add(&graph->epochs, &graph->space, (deferred_decrement){.child = id_of(held)}))) {
        hold_end_unrecorded(graph, held);
    }
}

/* Holds in any heap. */

/* In a shared heap only old nodes have counts, so a young one is published first. */
ALWAYS_INLINE void hold_begin(graph_state *graph, node *held) {
    if (UNLIKELY(graph->epochs.published)) {
        node_publish(&graph->space, (publisher){.pending = graph->epochs.published}, held);
    }
    count_up(graph, held);
}

ALWAYS_INLINE void hold_end(graph_state *graph, node *held) {
    if (UNLIKELY(epochs_are_on(&graph->epochs))) {
        hold_defer_end(graph, held);
    } else {
        count_down(graph, held);
    }
}

/* Comes before the hold of a declared field on `child` ends. If values may be loose, the hold may never have
 * been counted on this node. False if there is nothing to end. */
ALWAYS_INLINE bool hold_of_field_may_end(graph_state *graph, node *child) {
    if (UNLIKELY(graph_has_loose_fields(graph))) {
        if (!node_is_old(child) && epochs_are_on(&graph->epochs)) {
            return false;
        }
        count_stick(graph, child);
    }
    return true;
}

/* For a change to a declared field of an old node. In a shared heap `now` has been published. */
ALWAYS_INLINE void hold_change_field(graph_state *graph, node *prev, node *now) {
    if (now) {
        count_up(graph, now);
    }
    if (!prev) {
        meter_charge(&graph->meter, COST_COLD);
    } else if (hold_of_field_may_end(graph, prev)) {
        hold_end(graph, prev);
    }
}

/* For the node, or NULL, whose old address a store replaces in a declared field. The marker shades the header
 * that it finds before an address, so it may have shaded the one that was left, or may take the new one for
 * done. */
ALWAYS_INLINE void hold_readdress(graph_state *graph, const node *moved) {
    if (moved) {
        marks_barrier(&graph->marks, moved);
    }
}

/* Nodes that stay until the heap ends. Their counts are stuck.
 *
 * gc_freeze makes every node frozen. No collection writes to a frozen node, so a forked child keeps sharing
 * its page. No major scans one either, which is right as long as all its children are permanent too.
 *
 * A pinned node may have any children, so every major scans it. */

/* Pinning needs no memory. So when there is none to record a hold, the node is pinned: it leaks, but never
 * dangles. */
void node_pin(graph_state *graph, node *subject);

/* The node is old, and not pinned. */
void node_freeze(node *subject);
/* Comes before any change to what a node holds. If the node is frozen, it becomes pinned instead. */
void node_thaw(graph_state *graph, node *changing);

/* Changes of links. Applying one also keeps the children's counts. */

/* The order matters: a later change may remove the link that an earlier one adds. Errors are reported. In a
 * shared heap the logs of other threads may come earlier or later, and a change with no children only holds
 * its parent, until the open epoch has ended. */
void link_log_apply(graph_state *graph, link_log log);
/* Applies one change to a parent of any age. Errors are reported, and `now` is safe whatever happens. */
gc_error link_apply(graph_state *graph, link_change change);

/* Reports the removal of a link that is not there, unless the link may have gone unrecorded. */
gc_error report_missing_link(graph_state *graph, const node *parent, const node *prev);

#endif
