/* Decides when the next major starts: when the old generation and its side records have grown enough beyond
 * what the last major left alive, or when there is some other cause. The danger is to take garbage for live
 * data, which would put the next major off, and so lead to more garbage. It also decides when the weak trial
 * runs. pressure.h has what the limits call for. */
#ifndef GENGC_SCHEDULE_TRIGGER_H
#define GENGC_SCHEDULE_TRIGGER_H

#include "collect/cycle.h"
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
    nanoseconds started;
    nanoseconds ended;
    bool was_sheltered; /* finalizers that were waiting at its start may have kept garbage from it */
    bool saw_cycle;     /* among the suspects, at its start */
    bool found_little;
} major_history;

typedef struct {
    weak_trial progress;
    bool is_under_way;
    size_t least_named; /* since the last trial */
    size_t reads;       /* since its last step */
} weak_watch;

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

    /* An object with a finalizer or destructor may own far more than its bytes, so their number counts too.
     */
    size_t armed;         /* those that had yet to run when `finished` was noted */
    uint64_t finished;    /* see finalizers_finished */
    size_t least_armed;   /* since the last major */
    uint64_t work_at_end; /* of that */
    size_t found_by_weak_trial;
    weak_watch weak;
} trigger_state;

old_size old_size_of(const gc_heap *heap);

static inline size_t total_of(old_size size) {
    return size.old_bytes + size.side_bytes;
}

/* ---- What has happened. */

/* The first period of a new heap begins now. */
void trigger_start(trigger_state *trigger);
void trigger_note_options(trigger_state *trigger, const gc_heap *heap);
/* Lowers the base as the heap shrinks. `before` is its size at the start of the cleanup that has just ended,
 * or else its size now. */
void trigger_follow_shrinking(trigger_state *trigger, const gc_heap *heap, old_size before);
/* After a minor and its early freeing. */
void trigger_note_minor(trigger_state *trigger, const gc_heap *heap);
/* An object has been given a finalizer or destructor, or has lost it without its running. */
void trigger_note_arming(trigger_state *trigger, const gc_heap *heap, bool is_armed);
void trigger_major_started(trigger_state *trigger, const gc_heap *heap, cause why, bool saw_cycle);
void trigger_major_ended(trigger_state *trigger, const gc_heap *heap, major_findings found);

static inline void trigger_request(trigger_state *trigger, cause why) {
    trigger->requested = why;
}

/* For a read from a weak container. Returns whether a step of the weak trial is to come first. */
bool trigger_note_weak_read(trigger_state *trigger, const gc_heap *heap);
void trigger_run_weak_trial(trigger_state *trigger, gc_heap *heap, cycle_search room);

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
/* Whether there are so many more objects with finalizers or destructors that a major should hurry. */
bool trigger_armed_have_grown(const trigger_state *trigger, const gc_heap *heap);
/* Whether a major that may find garbage has let the heap grow by more than `window`. */
bool trigger_major_is_outgrown(const trigger_state *trigger, const gc_heap *heap, size_t window);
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

#endif
