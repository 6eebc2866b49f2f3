#include "collect/chores.h"

work_units chores_do(collector *gc, work_units budget) {
    graph *const world = &gc->world;
    work_units done = weak_purge(gc, budget);
    done += handles_drop_posted(world, excess(budget, done));
    done += frames_release(world, HOLDS_DROPPED, excess(budget, done));
    return done + frames_release(world, HOLDS_STALE, excess(budget, done));
}
