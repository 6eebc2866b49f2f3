/* Early freeing: an old node that nothing holds is dead without any marking.
 *
 * It goes on while a major marks. A dead node that is marked may have been part of the snapshot, so freeing
 * it shades its children, as removing its links would. One that is not marked was garbage at the snapshot,
 * since the barrier would have shaded it when it lost a hold, so its children stay as they are. */
#ifndef GENGC_COLLECT_EARLY_FREE_H
#define GENGC_COLLECT_EARLY_FREE_H

#include "collect/trial.h"

typedef struct {
    work_units budget;
    work_units
        trial_budget; /* the most for one trial deletion; a round with less than this may put one off */
    trial_terms terms;
} freeing_plan;

/* Frees candidates and does chores, each of which may lead to the other. It runs right after a minor, when
 * only the nodes that stayed young have holds that are not counted. Finalizers that it finds are in the
 * batch. */
work_units early_free(collector *gc, freeing_plan plan);

/* After a whole major every node is held, so every candidate is stale. */
void early_free_forget_candidates(collector *gc);

static inline bool early_free_has_candidates(const collector *gc) {
    return gc->world.collects_candidates &&
           (!id_stack_is_empty(&gc->world.candidates) ||
            (!id_stack_is_empty(&gc->deferred_candidates) && !gc->world.marking));
}

#endif
