/* Roots in local variables. */
#ifndef GENGC_TESTS_PROCESS_LOCALS_H
#define GENGC_TESTS_PROCESS_LOCALS_H

#include "cases.h"

// NOLINTNEXTLINE(misc-no-recursion)
static __attribute__((noinline)) void nest_locals(int depth, void (*innermost)(void)) {
    int *local = NULL;
    gc_enter();
    gc_assign(&local, gc_new(int));
    gc_leave();
    *local = depth;
    if (depth > 1) {
        nest_locals(depth - 1, innermost);
    } else if (innermost) {
        innermost();
    }
    require(gc_owns(local) && *local == depth);
}

/* Roots a new object in each of `depth` nested calls, and calls `innermost`, if any, while all of them live.
 * Each object has to be there still when its function returns. A call sees only that the locals below its own
 * frame have ended, so these lie well down the stack. */
static __attribute__((noinline)) void root_locals(int depth, void (*innermost)(void)) {
    volatile char gap[4096];
    gap[0] = 0;
    nest_locals(depth, innermost);
    require(gap[0] == 0);
}

static inline uint64_t objects_after_collecting(void) {
    gc_scope_clear();
    gc_collect();
    return gc_stats().objects;
}

#endif
