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

#include "collect/heap.h"

/* The most nodes that one trial deletion takes in. A trial finds what dies with a finalizable node. */
enum { TRIAL_MEMBERS_MAX = 2048 };

/* Room for the members of a trial, which would be too much for a coroutine's machine stack. */
typedef struct {
    cell_id ids[TRIAL_MEMBERS_MAX];
} trial_members;

/* What to do if more dies with the node than fits in the trial. Queueing only a part has a price: a waiting
 * finalizer keeps all that its object reaches, even from a major, so the rest is found no faster than
 * finalizers are run. */
typedef enum { TRIAL_ALL_OR_NOTHING, TRIAL_MAY_QUEUE_A_PART } trial_terms;

typedef struct {
    work_units budget;
    work_units trial_budget; /* the most for one trial deletion */
    trial_terms terms;
    trial_members *room;
} freeing_plan;

/* Frees candidates and applies decrements, each of which may lead to more of the other. Unless the heap is
 * shared, it must run right after a minor. The finalizers that it finds are left in the batch. */
work_units early_free(gc_heap *heap, freeing_plan plan);

/* Dismisses the suspects if they cannot have left garbage, which spares a heap without cycles its majors. It
 * is for the time right after a minor, when the graph has every link. It dismisses all or none, and follows
 * only a few links to find out. */
void suspects_dismiss(gc_heap *heap);

#endif
