/* Chores: the deferred work that reclaims no object, and that any call may therefore do. They are released
 * handles, the frames of ended scopes and dead parents, and dead weak entries. */
#ifndef GENGC_COLLECT_CHORES_H
#define GENGC_COLLECT_CHORES_H

#include "collect/weak.h"
#include "graph/frame.h"
#include "graph/handle.h"

/* Returns less than the budget only when none is left. */
work_units chores_do(collector *gc, work_units budget);

static inline bool chores_are_waiting(const collector *gc) {
    return frames_are_waiting(&gc->world) || weak_has_garbage(gc) || handles_are_posted(&gc->world);
}

#endif
