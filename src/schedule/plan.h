/* The two decisions of the scheduler. plan_next says what the collector does next, for whoever asks, and
 * plan_grant says what a mutator may do before it has to ask again. Neither does any of the work: task.h
 * does.
 *
 * Beside the work that is due, a quiet heap is looked after in periods, whose length is the option idle. Each
 * period ends with a minor, and some also with a major. */
#ifndef GENGC_SCHEDULE_PLAN_H
#define GENGC_SCHEDULE_PLAN_H

#include "collect/use_search.h"
#include "schedule/ledger.h"
#include "schedule/pressure.h"
#include "schedule/retention.h"
#include "schedule/stretch.h"
#include "schedule/throttle.h"
#include "schedule/trigger.h"
#include "threads/epochs.h"

/* Who is asking for work. */
typedef enum {
    BY_REQUEST,     /* not planned: the program has asked for this task, or there is no memory without it */
    BY_ALLOCATION,  /* in a heap that is not shared. It does each kind of task at most once */
    BY_OTHER_CALL,  /* which may free no object, and likewise does each kind at most once */
    BY_LOCK_HOLDER, /* a thread that has the lock for its own sake, and does only what it has made due */
    BY_GC_STEP,
    BY_BACKGROUND
} asker;

/* plan_next takes checkpoints, epochs and the faulting of pages first, and otherwise goes by this order.
 * Those from TASK_FINALIZE to TASK_END_PERIOD take turns, so that one which is always due does not starve the
 * others. */
typedef enum {
    TASK_NONE,
    TASK_CHECKPOINT, /* of the calling thread */
    TASK_HAND_OVER,  /* of its log alone, where no checkpoint is due */
    TASK_EPOCH,
    TASK_FINALIZE,
    TASK_DECREMENTS,
    TASK_MINOR, /* with early freeing, which in a shared heap is all that it is */
    TASK_START_MAJOR,
    TASK_ADVANCE_MAJOR,
    TASK_END_PERIOD,
    TASK_RELEASE_UNUSED,
    TASK_RELEASE_SURPLUS,
    TASK_FAULT_AHEAD,
    /* These are never due, and run only by request. */
    TASK_STOP_THREADS,
    TASK_PARK_THREADS,
    TASK_PROMOTE_ALL,
    TASK_WEAK_TRIAL,
    TASK_SEARCH_USES,
    TASK_WHOLE_MAJOR,
    TASK_RELEASE_ALL
} task_kind;

/* How much cleanup goes with a minor. */
typedef enum {
    CLEAN_WITHIN_PAUSE,
    CLEAN_WHAT_IS_OWED, /* for a minor that max_pause does not cover: in proportion to the calls before it */
    CLEAN_ALL
} cleanup_extent;

typedef struct {
    task_kind kind;
    cause why;
    work_units budget;
    cleanup_extent cleanup;
} task;

/* What a call must keep alive while it collects. Either may be NULL. */
typedef struct {
    node *first;
    node *second;
} kept_nodes;

/* One asker's go at the collector's work, which is at most one pause. */
typedef struct {
    asker who;
    kept_nodes kept;
    work_units extra_marking; /* what a very large allocation owes the major, beyond a slice */
    bool owes_minor;          /* the call has made more links than later calls could pay for */
    bool has_ended_scope;
    unsigned done; /* a bit for each task_kind */
    task_kind last;
} turn;

/* Some work could come for ever: the end of a period, finalizers that finalizers have armed, and the handler
 * of pressure. Each gets one go between two times that gc_step returns 0, so a loop on that always ends. */
typedef struct {
    bool has_finalized;
    bool has_called_handler;
    bool has_ended_period;
} step_loop;

typedef struct scheduler_state {
    ledger_state ledger;
    trigger_state trigger;
    retention_state retention;
    major_state major;
    use_search_state use_search;
    throttle_state throttle;
    stretch_state stretch;
    trial_members trial_room;

    minor_thresholds minor;
    size_t link_cache_length;
    work_units external_share; /* of a major, which gc_set_external could not pay, since it may not sweep */
    task_kind last_in_rotation;
    step_loop loop;
    nanoseconds period_ended;
    uint64_t allocated_at_period;
    unsigned periods_without_major;
    size_t bytes_when_caught_up;
    uint64_t allocated_at_export;
    pressure_state pressure; /* last, since most of it is seldom touched */
} scheduler_state;

/* TASK_NONE if the turn is over. The ledger has been read. */
task plan_next(const gc_heap *heap, const turn *current);
/* Whether the decrements of an epoch that has just ended are to be reserved for threads that need cells. */
bool plan_leaves_freeing_to_threads(const gc_heap *heap);
/* For the heap's own mutator, right after a reading of the ledger, or for the calling thread's. */
void plan_grant(gc_heap *heap, mutator_state *mutator);
/* Milliseconds until plan_next will have something for gc_step or the library's thread. -1 is never. */
int plan_timeout(const gc_heap *heap, asker who);
/* Whether early freeing has enough candidates left to be worth a minor. */
bool plan_has_early_backlog(const gc_heap *heap);
/* Whether a lock holder is leaving work that the library's thread should be woken for. */
bool plan_has_background_work(const gc_heap *heap);

/* Whether the young generation may have more survivors than fit in a pause. */
bool plan_nursery_is_stretched(const gc_heap *heap);

/* Those of a mutator's next minor. */
minor_thresholds plan_minor(const gc_heap *heap);

/* Works the thresholds out anew, after a collection or a change of options. */
void plan_thresholds(gc_heap *heap);
/* Comes before each task. */
void plan_note_task(gc_heap *heap, turn *current, task_kind kind);
/* For a shared heap, whenever the work that was due may have been done. */
void plan_note_progress(gc_heap *heap);
void plan_leave_external_share(gc_heap *heap, work_units share);
work_units plan_take_external_share(gc_heap *heap);
/* gc_step is about to return 0. */
void plan_note_end_of_steps(gc_heap *heap);
/* After the minor that ends a period. It may request a major. */
void plan_end_period(gc_heap *heap);

/* gc_statistics, and its copy for other threads. That is updated as the program allocates, and after every
 * major and every explicit collection. */
gc_statistics plan_statistics(const gc_heap *heap);
void plan_export_statistics(gc_heap *heap);

#endif
