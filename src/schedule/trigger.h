/* Decides when the next major starts: when the old generation and its side records have grown enough beyond
 * what the last major left alive, or when there is some other cause.
 *
 * The danger here is to take garbage for live data. That would put the next major off, and so lead to more
 * garbage. */
#ifndef GENGC_SCHEDULE_TRIGGER_H
#define GENGC_SCHEDULE_TRIGGER_H

#include "collect/early_free.h"
#include "collect/major.h"
#include "schedule/cause.h"
#include "schedule/ledger.h"
#include "schedule/pressure.h"
#include "schedule/statistics.h"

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

typedef struct {
    const gc_heap *heap;
    const ledger_state *ledger;
    const statistics_state *statistics;
    const pressure_state *pressure;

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
    size_t stress_countdown;
} trigger_state;

/* `trigger` is all zeros. */
void trigger_init(trigger_state *trigger, const statistics_state *statistics, const ledger_state *ledger,
                  const pressure_state *pressure);
/* After a change of options. */
void trigger_plan(trigger_state *trigger);

old_size old_size_of(const gc_heap *heap);
/* Lowers the base as the heap shrinks. `before` is its size at the start of the cleanup that has just ended,
 * or else its size now. */
void trigger_follow_shrinking(trigger_state *trigger, old_size before);

/* After a minor and its early freeing. */
void trigger_note_minor(trigger_state *trigger);

void trigger_request(trigger_state *trigger, cause why);
/* With cycle=100% or less, one major follows another. Only the program's own allocations start the next,
 * though, or finalizers that allocate could keep a loop on gc_step going for ever. */
bool trigger_next_cycle_is_due(const trigger_state *trigger);
/* Whether the heap is so near its soft limit that majors are to come as often as there is time for. */
bool trigger_is_pressed(const trigger_state *trigger);
/* Requests a major if the soft limit calls for one. */
void trigger_check_soft_limit(trigger_state *trigger);
/* CAUSE_NONE if none is due, or one is under way. */
cause trigger_cause(const trigger_state *trigger);
/* The best guess at what is alive, with its side records. It leans low. */
size_t trigger_likely_live(const trigger_state *trigger);
/* The growth that makes a major due, as things stand. */
size_t trigger_threshold(const trigger_state *trigger);
/* The size that the heap may reach before a major is due. */
size_t trigger_due_bytes(const trigger_state *trigger);

/* Under `stress`, the first says for each allocation whether it runs a whole major, and the second follows
 * that. */
bool trigger_stress_is_due(trigger_state *trigger);
void trigger_restart_stress(trigger_state *trigger);

void trigger_major_started(trigger_state *trigger, cause why);
void trigger_major_ended(trigger_state *trigger, major_findings found);
/* After that: the bytes that it has left, but that may well be garbage. */
size_t trigger_doubtful_bytes(const trigger_state *trigger);
/* For the major under way. */
major_pace trigger_pace(const trigger_state *trigger);

/* Whether early freeing may leave finalizers waiting that could keep garbage from the next major. */
trial_terms trigger_trial_terms(const trigger_state *trigger);

#endif
