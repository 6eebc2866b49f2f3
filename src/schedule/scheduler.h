/* The scheduler decides what the collector does, and when. This is all that later folders see of it. Calls
 * tell it what has happened, and between those events they only count down what it has granted. */
#ifndef GENGC_SCHEDULE_SCHEDULER_H
#define GENGC_SCHEDULE_SCHEDULER_H

#include "schedule/plan.h"

void scheduler_start(gc_heap *heap);
/* It fails, after a report, only if the thread of background=on cannot be started. */
gc_error scheduler_set_options(gc_heap *heap, const settings *options);
void scheduler_observe(gc_heap *heap, collection_observer observer);
void scheduler_on_pressure(gc_heap *heap, pressure_handler handler, void *context);
gc_statistics scheduler_statistics(gc_heap *heap);
void scheduler_export_statistics(gc_heap *heap);

/* ---- Events in which objects may be freed. In a heap that is not shared, only gc_step and the explicit
 * collections free any besides. In a shared heap so does scheduler_lock.
 */

/* Does what is due, but not in a shared heap, where scheduler_lock has done that. */
void scheduler_before_allocation(gc_heap *heap, kept_nodes kept, size_t size);
/* After a failed allocation of `size`. The caller tries each effort in turn, until there is room. */
typedef enum {
    EFFORT_MINOR,
    EFFORT_ALL,
    EFFORT_LAST, /* the try before has taken new blocks for a few records, and most of their pages can go
                    again */
    EFFORT_COUNT
} effort;
void scheduler_make_room(gc_heap *heap, kept_nodes kept, size_t size, effort how_hard);
/* For the checked tier of gengc::make: applies what other threads have posted, and goes on with the search
 * for dead cycles if that is due. */
void scheduler_before_owned(gc_heap *heap, bool may_wait);
/* How many more owned objects a mutator may have before it comes to that again. */
size_t scheduler_owned_until_look(const gc_heap *heap);
void scheduler_abandon_search(gc_heap *heap);
/* Returns once the node has the links that any thread has given it before the call. */
void scheduler_await_links(gc_heap *heap, const node *parent);
/* gc_clone makes any number of links in one call. Later calls, at a slice each, might never catch up with
 * that, so it does the work that those links owe itself. */
void scheduler_after_copy(gc_heap *heap, kept_nodes kept, size_t links);

/* ---- Events in which no object is freed. */

/* `bytes` is 0 if the allocation failed. */
void scheduler_after_allocation(gc_heap *heap, size_t bytes);
/* An object owns that many more bytes outside the heap. */
void scheduler_after_external(gc_heap *heap, size_t bytes);
/* An object has been given a finalizer or destructor, or has lost it without its running. */
void scheduler_after_arming(gc_heap *heap, bool is_armed);
/* The same for a busy thread that is about to arm a destructor without the lock. False if it needs that. */
bool scheduler_try_arming(thread_state *thread);
/* The program is being told that there is no memory, for an object of that size or with 0 for a record. */
void scheduler_note_refusal(gc_heap *heap, size_t size);
/* gc_should_move has said so of a cell of that class. */
void scheduler_note_move_advised(gc_heap *heap, size_class class_index);
/* The containers may lose objects that are unreachable. */
void scheduler_before_weak_read(gc_heap *heap);
/* For the checked tier of each call that drops what a scope holds. */
void scheduler_scope_ended(gc_heap *heap);
/* Has the call mark or apply decrements, if that is overdue. A shared heap leaves it to scheduler_lock. */
void scheduler_catch_up(gc_heap *heap);
/* For a call that has been refused memory and may not collect: applies all decrements, and releases all spare
 * memory. */
void scheduler_make_room_in_place(gc_heap *heap);
/* For inspection: tells the graph of every hold but the newest scope entries. In a shared heap it stops all
 * other threads until the lock is given up. */
void scheduler_count_every_hold(gc_heap *heap);
/* Promotes every young node, dead or alive, for a heap that is about to become shared. */
void scheduler_promote_all(gc_heap *heap);

/* For the end of each checked tier that may have been charged, and that did not allocate. */
ALWAYS_INLINE void scheduler_after_call(gc_heap *heap) {
    if (UNLIKELY((heap->mutator.exposed.budget.young_work | heap->graph.meter.allowance) < 0)) {
        scheduler_catch_up(heap);
    }
}

/* As gc_room. It needs no lock. */
static inline ptrdiff_t scheduler_room(const gc_heap *heap) {
    return pressure_room(&heap->scheduler->pressure);
}

/* ---- finalizers_run_some and finalizers_run, for a thread that may have to wait for another's first. */

void scheduler_run_some_finalizers(gc_heap *heap);
size_t scheduler_run_finalizers(gc_heap *heap, size_t most);

/* ---- The lock of a shared heap. Neither taking nor giving it changes errno. */

/* Begins with what the thread owes: its checkpoint or hand-over, and its share of the collector's work. The
 * call then runs as in a heap that is not shared. */
void scheduler_lock(gc_heap *heap, thread_state *thread);
/* Grants the thread a new budget, and delivers the reports that were made under the lock. */
void scheduler_unlock(gc_heap *heap);
/* As `collect` and `forget_other_threads` of sharing_hooks. */
void scheduler_after_thread_end(gc_heap *heap);
void scheduler_after_fork(gc_heap *heap);

/* ---- As gc_step and gc_timeout. */

bool scheduler_step(gc_heap *heap, uint64_t budget_us);
int scheduler_timeout(gc_heap *heap);

/* ---- The collections that a program asks for, in explicit.c. max_pause does not cover them. */

void explicit_collect(gc_heap *heap);
void explicit_collect_minor(gc_heap *heap);
void explicit_request_major(gc_heap *heap);
void explicit_freeze(gc_heap *heap);
size_t explicit_trim(gc_heap *heap);
/* For a heap that is about to be freed. */
void explicit_finish_major(gc_heap *heap);

#endif
