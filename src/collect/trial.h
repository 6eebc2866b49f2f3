/* Trial deletion: what dies together with an old finalizable node that nothing holds.
 *
 * The node keeps its children until its finalizer has run, so their counts do not show that they are dead
 * too. A minor or a major would clear their weak entries and queue their finalizers all the same. To do
 * likewise, a trial lowers the counts as freeing would, notes which reach zero, and raises them again. */
#ifndef GENGC_COLLECT_TRIAL_H
#define GENGC_COLLECT_TRIAL_H

#include "collect/collector.h"

/* A finalizer that waits keeps all that its object reaches, even from a major. So if a trial queues only the
 * first part of a dead chain, the rest is found no faster than finalizers are run and trials made. */
typedef enum { TRIAL_ALL_OR_NOTHING, TRIAL_MAY_QUEUE_A_PART } trial_terms;

typedef struct {
    bool has_queued; /* otherwise too much dies with the node, and nothing has changed */
    work_units work;
} trial_outcome;

/* Every hold is counted. The finalizers go to the batch. */
trial_outcome trial_queue_finalizers(collector *gc, node *dead, trial_terms terms, work_units budget);

#endif
