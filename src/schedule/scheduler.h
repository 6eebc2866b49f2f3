/* The scheduler decides what the collector does, and when. Calls tell it what has happened. Between those
 * events the fast paths only count down the allowance that it granted. */
#ifndef GENGC_SCHEDULE_SCHEDULER_H
#define GENGC_SCHEDULE_SCHEDULER_H

#include "collect/collector.h"
#include "graph/charge.h"

/* False without memory. */
bool scheduler_open(collector *gc);
/* Also after scheduler_open has failed. */
void scheduler_close(collector *gc);
/* These two come before and after gc->options changes. */
void scheduler_before_options(collector *gc, const settings *next);
void scheduler_after_options(collector *gc);
/* The heap is about to be freed: ends the major under way. */
void scheduler_before_exit(collector *gc);

/* What a call that may collect must keep alive. Either may be NULL. */
typedef struct {
    node *first;
    node *second;
} arguments;

/* Does what is due. Only these calls, and the explicit ones, reclaim objects. */
void scheduler_before_allocation(collector *gc, arguments kept, size_t size);
/* After a failed allocation of `size`: makes room, with each effort in turn until there is enough. */
typedef enum { EFFORT_MINOR, EFFORT_ALL, EFFORT_COUNT } effort;
void scheduler_make_room(collector *gc, arguments kept, size_t size, effort how_hard);
/* `bytes` is 0 if the allocation failed. */
void scheduler_after_allocation(collector *gc, size_t bytes);

/* For gc_clone, which makes any number of links in one call. Later calls, at a slice each, might never catch
 * up with that, so it does their share itself. It may reclaim objects. */
void scheduler_after_copy(collector *gc, arguments kept, size_t links);

/* An object owns that many more bytes outside the heap. It reclaims no object. */
void scheduler_after_external(collector *gc, size_t bytes);
/* Has the call mark or do chores, if it owes that. It reclaims no object. */
void scheduler_settle(collector *gc);
/* For a call that reclaims nothing and has been refused memory: ends the dead entries and frames. */
void scheduler_make_room_in_place(collector *gc);
/* For the slow path of each call that drops what a scope holds. */
void scheduler_scope_ended(collector *gc);

/* For the end of each slow path that may have been charged, and that did not allocate. */
ALWAYS_INLINE void scheduler_after_call(collector *gc) {
    if (UNLIKELY(allowance_is_spent(&gc->world))) {
        scheduler_settle(gc);
    }
}

#endif
