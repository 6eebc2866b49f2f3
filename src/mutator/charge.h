/* Charges a call for what it hangs on a node, so that the next minor stays within its pause.
 *
 * Such a call may not start a minor, because it must not free objects. So if the next minor is full already,
 * the node is promoted on the spot, and no minor has to deal with it. */
#ifndef GENGC_MUTATOR_CHARGE_H
#define GENGC_MUTATOR_CHARGE_H

#include "graph/graph.h"
#include "graph/hold.h"
#include "mutator/member.h"

/* The node is young. */
static inline void promote_now(mutator_state *mutator, node *subject) {
    (mutator->caller ? node_admit : promote_early)(mutator->graph, subject);
}

/* `work` is what a minor will have to do about the new thing if the node is young. */
static inline void promote_or_charge_minor(mutator_state *mutator, node *subject, work_units work) {
    if (node_is_old(subject)) {
        return;
    }
    if (mutator->caller) {
        member_charge(mutator->caller, work * BYTES_PER_YOUNG_WORK, 0);
    } else if (next_minor_is_full(&mutator->budget)) {
        promote_early(mutator->graph, subject);
    } else {
        charge_next_minor(&mutator->budget, work);
    }
}

/* For a side record, which costs as much to end whether its node is young or old. */
static inline void charge_side_record(mutator_state *mutator, node *owner, work_units cost) {
    meter_charge(&mutator->graph->meter, cost);
    promote_or_charge_minor(mutator, owner, cost);
}

/* The same for a finalizer or anything weak. The minor of a member knows nothing of those, so in a shared
 * heap their node turns old. */
static inline void charge_weak_record(mutator_state *mutator, node *owner, work_units cost) {
    if (mutator->caller) {
        node_admit(mutator->graph, owner);
    }
    charge_side_record(mutator, owner, cost);
}

#endif
