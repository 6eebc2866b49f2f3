/* The scheduler decides what the collector does, and when. Calls tell it what has happened, and between those
 * events the fast paths only count down what it has granted. */
#ifndef GENGC_SCHEDULE_SCHEDULER_H
#define GENGC_SCHEDULE_SCHEDULER_H

#include "schedule/observer.h"
#include "schedule/published.h"

/* The heap's `scheduler` points to this many bytes, all zeros, when scheduler_init is called. */
size_t scheduler_size(void);
void scheduler_init(gc_heap *heap);
/* It fails, after a report, only if the thread of background=on cannot be started. */
gc_error scheduler_set_options(gc_heap *heap, const settings *options);
void scheduler_observe(gc_heap *heap, collection_observer observer);
/* The heap is about to be freed. This ends the major under way. */
void scheduler_before_exit(gc_heap *heap);

gc_statistics scheduler_statistics(gc_heap *heap);
void scheduler_publish(gc_heap *heap);
const published_state *scheduler_published(const gc_heap *heap);
const list *scheduler_active_members(const gc_heap *heap);

/* ---- Events in which objects may be freed. Apart from these, only explicit collections and gc_step free
 * any. */

/* What the call must keep alive meanwhile. Either may be NULL. */
typedef struct {
    node *first;
    node *second;
} kept_nodes;

/* Does what is due. */
void scheduler_before_allocation(gc_heap *heap, kept_nodes kept, size_t size);

/* After a failed allocation of `size`. The caller tries each effort in turn, until there is room. */
typedef enum { EFFORT_MINOR, EFFORT_ALL, EFFORT_COUNT } effort;
void scheduler_make_room(gc_heap *heap, kept_nodes kept, size_t size, effort how_hard);

/* Returns once the node has the links that any thread has given it before the call. */
void scheduler_await_links(gc_heap *heap, const node *parent);
/* gc_clone makes any number of links in one call. Later calls, at a slice each, might never catch up with
 * that, so it does the work that those links owe itself. */
void scheduler_after_copy(gc_heap *heap, kept_nodes kept, size_t links);

/* ---- Events in which no object is freed. */

/* For inspection: tells the graph of every hold but the newest scope entries. In a shared heap it stops all
 * other threads until the visit ends. */
void scheduler_count_every_hold(gc_heap *heap);
/* `bytes` is 0 if the allocation failed. */
void scheduler_after_allocation(gc_heap *heap, size_t bytes);
/* An object owns that many more bytes outside the heap. */
void scheduler_after_external(gc_heap *heap, size_t bytes);
/* For a call that has been refused memory and may not collect: does all chores, and releases all spare
 * memory. */
void scheduler_make_room_in_place(gc_heap *heap);
/* For the slow path of each call that drops what a scope holds. */
void scheduler_scope_ended(gc_heap *heap);
/* Has the call mark or do chores, if that is overdue. */
void scheduler_settle(gc_heap *heap);

/* For the end of each slow path that may have been charged, and that did not allocate. */
ALWAYS_INLINE void scheduler_after_call(gc_heap *heap) {
    if (UNLIKELY((heap->mutator.budget.young_work | heap->graph.meter.allowance) < 0)) {
        scheduler_settle(heap);
    }
}

#endif
