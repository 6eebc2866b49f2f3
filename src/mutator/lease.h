/* A lease lets a thread of a shared heap do, without the lock, work on old nodes that no other thread can
 * reach. It counts the links of what it publishes (graph/epoch.h), and it frees dead nodes into its own
 * supplies. A major would sweep or trace such nodes meanwhile, so none starts while a lease is out.
 *
 * For freeing, the thread is handed holds that are due to end. Ending a hold on a node with NODE_SOLE leaves
 * that node dead, and nobody else has any reason to touch it. So the thread frees it, and has the holds on
 * its children in turn. Any other hold waits for the lock. */
#ifndef GENGC_MUTATOR_LEASE_H
#define GENGC_MUTATOR_LEASE_H

#include "graph/hold.h"
#include "mutator/nursery.h"

typedef struct {
    bool is_held;
    /* The holds that the thread has yet to look at are at the front, the newest first, and it works from the
     * last of those. The holds for the lock are at the back. */
    node_vector holds;
    size_t holds_for_lock;
    size_t taken_holds;  /* those at the front that are not on children of what it has freed */
    size_t recent_holds; /* those that it has taken since the end of the epoch `recent_since` */
    epoch_number recent_since;
    size_t wanted_bytes; /* of cells, in the place of those that have survived */

    /* Since the last hand-over. */
    promotions promoted;
    cell_tally freed;
    node *surplus; /* a chain of free cells for which the supplies had no room */
} lease_state;

/* ---- For the busy thread. */

/* Where a publication enters the nodes that it promotes, or NULL if it has to leave them all pending. */
ALWAYS_INLINE promotions *lease_promotions(lease_state *lease) {
    return lease->is_held ? &lease->promoted : NULL;
}

static inline void lease_want_cells(lease_state *lease, size_t bytes) {
    lease->wanted_bytes += bytes;
}

static inline bool lease_has_holds(const lease_state *lease) {
    return lease->holds.count > 0;
}

/* Frees dead nodes until it has the cells that are wanted. Returns the work, which stays near the budget. */
work_units lease_free(lease_state *lease, nursery_state *nursery, work_units budget);

/* ---- Under the lock. */

/* Does nothing if it is held already. */
void lease_begin(lease_state *lease, graph_state *graph);
/* Takes over reserved decrements, until it has `count` holds. */
void lease_take_holds(lease_state *lease, graph_state *graph, size_t count);

/* The bytes that are still wanted although no hold is left, which the caller is to get from blocks instead.
 */
static inline size_t lease_take_shortfall(lease_state *lease) {
    const size_t missing = lease_has_holds(lease) ? 0 : lease->wanted_bytes;
    lease->wanted_bytes -= missing;
    return missing;
}

/* Tells the graph what the thread has promoted and freed. */
void lease_hand_over(lease_state *lease, nursery_state *nursery);
/* Follows a hand-over. It does nothing if the lease is not held. */
void lease_end(lease_state *lease, graph_state *graph);

#endif
