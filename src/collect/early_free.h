/* Early freeing: frees old nodes without any marking. When every hold is counted, an old node without a count
 * is dead. Freeing it lowers its children's counts, and those may die in turn. A major is still needed for
 * cycles, for stuck counts, and for nodes that are too costly to free here.
 *
 * It goes on while a major marks. A dead node that is marked may have been part of the snapshot, so its
 * children are shaded, just as if the program had removed its links. A dead node that is not marked was
 * garbage at the snapshot, since the barrier would have shaded it when it lost a hold. Its children lose a
 * count, but are not shaded. */
#ifndef GENGC_COLLECT_EARLY_FREE_H
#define GENGC_COLLECT_EARLY_FREE_H

#include "collect/trial.h"

typedef struct {
    work_units budget;
    work_units trial_budget; /* the most for one trial deletion */
    trial_terms terms;
    trial_members *room;
} freeing_plan;

/* Frees candidates and does chores, each of which may lead to more of the other. Unless the heap is shared,
 * it must run right after a minor. The finalizers that it finds are left in the batch. */
work_units early_free(gc_heap *heap, freeing_plan plan);

#endif
