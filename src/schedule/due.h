/* Says what work is due, going by the ledger, and grants calls what they may do before more can be. */
#ifndef GENGC_SCHEDULE_DUE_H
#define GENGC_SCHEDULE_DUE_H

#include "schedule/trigger.h"

typedef struct {
    gc_heap *heap;
    ledger_state *ledger;
    const trigger_state *trigger;
    statistics_state *statistics;

    work_units slice;
    work_units step;
    size_t link_cache_length;
    minor_thresholds minor;
    bool scope_ended; /* at a good moment for a minor, which the next allocation will run */
    uint64_t allocated_at_publish;
} due_state;

/* `due` is all zeros. */
void due_init(due_state *due, ledger_state *ledger, const trigger_state *trigger,
              statistics_state *statistics);

/* The scheduler begins each event with due_read and ends it with due_grant. `bytes` is what a slow path has
 * allocated. */
void due_read(due_state *due, size_t bytes);
void due_grant(due_state *due);

/* After a collection or a change of options. */
void due_plan_minor(due_state *due);
/* Brings the minor forward, if enough is young for that to pay. */
void due_note_scope_end(due_state *due);

/* The fast path can only make a young object, with no zeroing for `verify`, no poisoning and no look at the
 * hard limit. */
bool due_allows_fast_allocation(const gc_heap *heap);

/* CAUSE_NONE unless one is due. */
cause due_minor(const due_state *due);
/* These two kinds of work free no object, so any call may do them. */
bool due_chores(const due_state *due);
bool due_marking(const due_state *due);

#endif
