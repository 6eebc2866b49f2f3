/* Decides when the next major starts: when the old generation and its side records have grown enough beyond
 * what the last major left alive, or when there is some other cause. It also decides when collecting has
 * failed to get a heap under its soft limit, so that the handler of gc_on_pressure is due.
 *
 * The danger in both is to take garbage for live data. That would put the next major off, and so lead to more
 * garbage, or have the program drop data in vain. So a verdict of pressure comes only from a collection that
 * has left no older garbage, and that began after the handler last returned. */
#ifndef GENGC_SCHEDULE_TRIGGER_H
#define GENGC_SCHEDULE_TRIGGER_H

#include "collect/early_free.h"
#include "collect/major.h"
#include "collect/statistics.h"
#include "schedule/policy.h"

/* The two measures of a heap whose growth brings on a major. */
typedef struct {
    size_t old_bytes;
    size_t side_bytes;
} old_size;

/* Of the major under way, or else of the last one. */
typedef struct {
    cause why;
    old_size size_at_start;
    uint64_t allocated_at_start;
    uint64_t allocated_at_end;
    uint64_t paused_ns_at_start;
    nanoseconds started;
    nanoseconds ended;
    bool was_sheltered; /* finalizers that were waiting at its start may have kept garbage from it */
    bool found_little;
} major_history;

typedef void (*pressure_handler)(size_t excess, void *context);

typedef enum {
    HANDLER_IDLE,
    HANDLER_RUNNING,
    HANDLER_UNHEARD /* a shared heap has yet to hear of all that it has dropped */
} handler_phase;

typedef struct {
    pressure_handler handler; /* NULL if there is none */
    void *context;
    pressure_callback call_handler;
    handler_phase phase;
    bool major_counts;  /* the one under way may give a verdict */
    bool wants_verdict; /* even if the program does nothing more */
    /* What the handler has dropped may have finalizers, and then takes a second collection. */
    bool may_await_finalizers;
    uint64_t awaited_runs; /* of finalizers */
    size_t verdict;        /* the excess, while the handler is due */
} pressure_watch;

typedef struct {
    old_size base;        /* what growth is measured from */
    size_t revived_bytes; /* the part of that which is garbage kept for finalizers */
    /* Growth by any of these makes a major due. */
    size_t old_growth;     /* of the old generation alone */
    size_t total_growth;   /* together with the side records */
    size_t patient_growth; /* takes the place of total_growth while there are few suspects */
    uint64_t allocated_when_stale;
    cause requested;
    major_history last;
    unsigned fruitless_stale_majors; /* in a row */
    unsigned fruitless_idle_majors;  /* in a row */
    size_t stressed_allocations;     /* since the last whole major of `stress` */
    pressure_watch pressure;
} trigger_state;

old_size old_size_of(const gc_heap *heap);

/* ---- What has happened. */

/* The first period of a new heap begins now. */
void trigger_start(trigger_state *trigger);
void trigger_note_options(trigger_state *trigger, const gc_heap *heap);
/* Lowers the base as the heap shrinks. `before` is its size at the start of the cleanup that has just ended,
 * or else its size now. */
void trigger_follow_shrinking(trigger_state *trigger, const gc_heap *heap, old_size before);
/* After a minor and its early freeing. */
void trigger_note_minor(trigger_state *trigger, gc_heap *heap);
/* Requests a major if the soft limit calls for one. */
void trigger_check_soft_limit(trigger_state *trigger, const gc_heap *heap);
void trigger_major_started(trigger_state *trigger, const gc_heap *heap, cause why);
void trigger_major_ended(trigger_state *trigger, gc_heap *heap, major_findings found);

static inline void trigger_request(trigger_state *trigger, cause why) {
    trigger->requested = why;
}

/* ---- What follows from it. */

/* Why a major is due. CAUSE_NONE if none is, or one is under way. */
cause trigger_cause(const trigger_state *trigger, const gc_heap *heap);
/* With cycle=100% or less, one major follows another after `interval` bytes. Only the program's own
 * allocations start the next, though, or finalizers that allocate could keep a loop on gc_step going for
 * ever.
 */
bool trigger_continuous_major_is_due(const trigger_state *trigger, const gc_heap *heap, size_t interval);
/* Under `stress`, says for each allocation whether it runs a whole major. */
bool trigger_stress_is_due(trigger_state *trigger, const gc_heap *heap);
/* Whether the heap is so near its soft limit that majors are to come as often as there is time for. */
bool trigger_is_pressed(const trigger_state *trigger, const gc_heap *heap);
/* The best guess at what is alive, with its side records. It leans low. */
size_t trigger_likely_live(const trigger_state *trigger, const gc_heap *heap, bool has_backlog);
/* The growth that makes a major due, as things stand. */
size_t trigger_threshold(const trigger_state *trigger, const gc_heap *heap);
/* The size that the heap may reach before a major is due. */
size_t trigger_due_bytes(const trigger_state *trigger);
/* For the major under way. */
major_pace trigger_pace(const trigger_state *trigger, const gc_heap *heap);
/* Whether early freeing may leave finalizers waiting that could keep garbage from the next major. */
trial_terms trigger_trial_terms(const trigger_state *trigger, const gc_heap *heap);

/* ---- The handler of pressure. Once it is due, `call_handler` runs where finalizers do. */

void pressure_set_handler(trigger_state *trigger, gc_heap *heap, pressure_handler handler, void *context,
                          pressure_callback call_handler);
/* Returns the excess to call the handler with, or 0 if that is no longer needed. */
size_t pressure_take_verdict(trigger_state *trigger, gc_heap *heap);
void pressure_enter_phase(trigger_state *trigger, handler_phase phase);
/* For the child of a fork, once the other threads have been dismissed. */
void pressure_note_fork(trigger_state *trigger, const gc_heap *heap);
/* Whether a heap in which nothing happens still needs a collection, for its verdict. */
bool pressure_awaits_collection(const trigger_state *trigger, const gc_heap *heap);

#endif
