/* The scheduler's state. Nothing outside this folder includes it: other modules tell the scheduler of events,
 * through scheduler.h, and it alone decides what runs. */
#ifndef GENGC_SCHEDULE_STATE_H
#define GENGC_SCHEDULE_STATE_H

#include "schedule/ledger.h"
#include "schedule/retention.h"
#include "schedule/trigger.h"

/* Written by pause.c. */
typedef struct {
    nanoseconds started;
    uint64_t work_at_start;
    work_units uncounted_work; /* that it must allow for, though the statistics do not show it */
    collection_record major;   /* of the one under way */
} pause_state;

/* Written by due.c. */
typedef struct {
    work_units slice;
    size_t link_cache_length;
    minor_thresholds minor;
    bool scope_ended; /* at a good moment for a minor, which the next allocation runs */
    uint64_t allocated_at_publish;
} due_state;

/* Written by step.c. A period of `idle` ends with a minor, and some end with a major. */
typedef struct {
    unsigned last_task;
    nanoseconds period_ended;
    uint64_t allocated_at_period;
    unsigned periods_without_major;
} step_state;

typedef struct scheduler {
    ledger accounts;
    major_trigger trigger;
    retention kept;
    due_state due;
    pause_state pause;
    step_state step;
    bool minor_left_cleanup; /* the last one ran out of budget */
    size_t stress_countdown;
} scheduler;

#endif
