/* Early freeing: an old node that nothing holds is dead without any marking. */
#ifndef GENGC_COLLECT_EARLY_FREE_H
#define GENGC_COLLECT_EARLY_FREE_H

#include "collect/collector.h"

/* Runs right after a minor, when only the nodes that stayed young have holds that are not counted. Finalizers
 * that it finds are in the batch. */
work_units early_free(collector *gc, work_units budget);

static inline bool early_free_has_candidates(const collector *gc) {
    return !id_stack_is_empty(&gc->world.candidates) && gc->world.collects_candidates &&
           !phase_is_between(gc, PHASE_MARK, PHASE_CLEAR_KEYS);
}

#endif
