/* When the next major starts. Each function's `allocated` is the ledger's count of bytes. */
#ifndef GENGC_SCHEDULE_TRIGGER_H
#define GENGC_SCHEDULE_TRIGGER_H

#include "collect/trial.h"
#include "schedule/cause.h"
#include "schedule/policy.h"

typedef struct {
    /* What the last major left, or the least that there has been since. */
    size_t old_bytes;
    size_t side_bytes;
    size_t revived_bytes; /* the part of the two that it kept only for finalizers */

    size_t old_growth; /* each of these, over that, makes a major due */
    size_t total_growth;
    size_t patient_growth;
    uint64_t allocated_when_stale;
    cause requested;

    /* Of the major under way, or else the last one. */
    cause why;
    size_t side_bytes_at_start;
    uint64_t allocated_at_start;
    uint64_t allocated_at_end;
    uint64_t paused_ns_at_start;
    nanoseconds started;
    nanoseconds ended;
    bool was_sheltered; /* finalizers that waited at its start may have kept garbage from it */
    bool found_little;

    unsigned fruitless_stale_majors; /* in a row */
    unsigned fruitless_idle_majors;
} major_trigger;

void trigger_init(major_trigger *trigger);
/* After a change of options. */
void trigger_plan(major_trigger *trigger, const collector *gc);

/* The two measures of the heap whose growth brings on a major. */
typedef struct {
    size_t old_bytes;
    size_t side_bytes;
} old_size;

old_size trigger_measure(const collector *gc);
/* `before` is the size at the start of the cleanup that has just ended, or else the size now. */
void trigger_follow_shrinking(major_trigger *trigger, const collector *gc, old_size before);

void trigger_request(major_trigger *trigger, cause why);
/* Requests a major if the soft limit calls for one. */
void trigger_check_soft_limit(major_trigger *trigger, const collector *gc, uint64_t allocated);
/* CAUSE_NONE if none is due, or one is under way. */
cause trigger_cause(const major_trigger *trigger, const collector *gc, uint64_t allocated);

/* The size of the heap by which a major is due for its growth. */
size_t trigger_due_bytes(const major_trigger *trigger);

void trigger_major_started(major_trigger *trigger, const collector *gc, cause why, uint64_t allocated);
void trigger_major_ended(major_trigger *trigger, const collector *gc, uint64_t allocated);
/* For the major under way. */
major_pace trigger_pace(const major_trigger *trigger, const collector *gc);

/* Whether early freeing may leave a finalizer waiting that keeps unknown garbage from the next major. */
trial_terms trigger_trial_terms(const major_trigger *trigger, const collector *gc);

#endif
