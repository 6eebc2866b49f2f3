/* Trial deletion: finds what dies together with an old finalizable node that nothing holds.
 *
 * Such a node keeps its children until its finalizer has run, so their counts do not show that they are dead
 * too. A minor or a major would still clear their weak entries and queue their finalizers. To do the same, a
 * trial lowers the counts as freeing would, notes which reach zero, and raises them again. */
#ifndef GENGC_COLLECT_TRIAL_H
#define GENGC_COLLECT_TRIAL_H

#include "collect/heap.h"

/* The most nodes that one trial takes in. */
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
    bool has_queued; /* otherwise too much dies with the node, and nothing has changed */
    work_units work;
} trial_outcome;

/* Every hold has to be counted. The finalizers that it finds are left in the batch. */
trial_outcome trial_queue_finalizers(gc_heap *heap, trial_members *room, node *dead, trial_terms terms,
                                     work_units budget);

#endif
