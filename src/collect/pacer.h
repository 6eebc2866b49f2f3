/* Automatic collection, paced by allocation. The fast path only counts a budget down; the pacer grants it up
 * to the next thing that is due. */
#ifndef GENGC_COLLECT_PACER_H
#define GENGC_COLLECT_PACER_H

#include "collect/collector.h"

/* What a call that may collect must keep alive. Either may be NULL. */
typedef struct {
    node *first;
    node *second;
} arguments;

/* Counts what the fast path has taken, and withdraws the rest of its budget. */
static inline void pacer_sync(collector *gc) {
    gc->pacer.allocated += (uint64_t)(gc->pacer.granted - gc->world.budget);
    gc->pacer.granted = gc->world.budget = 0;
}

/* After pacer_sync. */
void pacer_grant(collector *gc);

/* Does what is due, and leaves the budget withdrawn. */
void pacer_before_allocation(collector *gc, arguments kept);
/* After a failed allocation of `size`: makes room, with each effort in turn until there is enough. */
typedef enum { EFFORT_MINOR, EFFORT_ALL, EFFORT_COUNT } effort;
void pacer_make_room(collector *gc, arguments kept, size_t size, effort how_hard);
void pacer_count_allocation(collector *gc, size_t bytes);

/* Brings an automatic minor forward, for work that it will have and that is not in the bytes of objects. */
static inline void pacer_charge_bookkeeping(collector *gc, size_t bytes) {
    gc->pacer.bookkeeping += bytes;
    gc->world.budget -= (ptrdiff_t)bytes;
    gc->pacer.granted -= (ptrdiff_t)bytes;
}

/* Whether such work alone is far past what a minor should do, because no allocation came to start one. */
static inline bool pacer_minor_is_full(const collector *gc) {
    return gc->pacer.bookkeeping > 2 * gc->pacer.minor.forced && option_of(gc, GC_OPT_AUTO) &&
           policy_minor_is_auto(&gc->options);
}

/* For the slow path of gc_leave. */
void pacer_scope_ended(collector *gc);

/* These serve gc_step too. A cause is NULL when nothing is due. */
bool pacer_minor_is_due(const collector *gc);
const char *pacer_major_cause(const collector *gc);
bool pacer_may_have_garbage(const collector *gc);
void pacer_check_soft_limit(collector *gc);

#endif
