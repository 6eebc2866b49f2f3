/* The ledger: what the program's calls have cost, how much work they therefore owe, and how much of that the
 * pause under way has room for. What a minor is owed is in each mutator's budget. The ledger has the accounts
 * of the old generation:
 *
 *   cleanup  owed to early freeing and decrements: somewhat more than undoing the calls will cost
 *   major    owed to the major under way, for each byte that objects and records have taken since its start
 *
 * A debt is paid a slice at a time, however large it is. When the collector falls behind, it is the rate that
 * rises. */
#ifndef GENGC_SCHEDULE_LEDGER_H
#define GENGC_SCHEDULE_LEDGER_H

#include "collect/statistics.h"
#include "schedule/policy.h"

typedef struct {
    /* As they were at the last reading. */
    ptrdiff_t allowance;
    uint64_t allocated;
    uint64_t promoted_bytes;
    size_t side_bytes;
    size_t suspects;

    work_units undo_since_minor;
    work_units cleanup_debt;
    work_units paid_in_backlog;
    bool has_backlog;        /* the last cleanup left some to do */
    bool minor_left_backlog; /* the last cleanup after a minor left some to do */

    major_pace pace;
    size_t bytes_per_suspect; /* that count as taken */
    size_t taken_in_major;
    double major_debt;

    bool is_in_pause;
    nanoseconds pause_started;
    uint64_t work_before_pause;
} ledger_state;

/* Enters what calls have allocated and been charged since the last reading. */
void ledger_read(ledger_state *ledger, gc_heap *heap);
/* Grants the heap's own mutator. It comes right after a reading, or what calls were charged would be lost. */
void ledger_grant(ledger_state *ledger, gc_heap *heap, const grant *granted, size_t bytes_per_suspect);

/* A pause is one stretch of collector work inside a call. Only a call's own flush of the link cache, or
 * packing of its stack, lies outside one. */
void ledger_begin_pause(ledger_state *ledger, gc_heap *heap);
void ledger_end_pause(ledger_state *ledger, gc_heap *heap);
/* The work that the pause has done, which is 0 if none has begun. */
work_units ledger_pause_work(const ledger_state *ledger, const gc_heap *heap);
/* The budget for the pause's next task: one step, or less once it has done half a slice. */
work_units ledger_pause_room(const ledger_state *ledger, const gc_heap *heap);

/* For a minor that has traced, or the start of a major. A minor prices each child as a cache hit, but one
 * that was old already is likely a miss. Calls were charged for those, so that charge counts as work done in
 * this pause, and leaves less room. */
void ledger_add_old_children_to_pause(ledger_state *ledger, const gc_heap *heap);
/* For a minor that has ended, and has left `young_work` for the next. */
void ledger_end_minor(ledger_state *ledger, gc_heap *heap, work_units young_work);
/* What the calls since the last minor owe to cleanup, at the usual rate. */
work_units ledger_cleanup_since_minor(const ledger_state *ledger);
/* If nothing is left to clean up, the debt is forgiven: what it was charged for is either alive or gone. */
void ledger_pay_cleanup(ledger_state *ledger, const gc_heap *heap, work_units done, bool is_after_minor);

/* For a major that starts, or whose options change. Its first slice is due at once. */
void ledger_pace_major(ledger_state *ledger, const gc_heap *heap, major_pace pace);
void ledger_pay_major(ledger_state *ledger, const gc_heap *heap, work_units done);
/* For a call that takes something scarcer than bytes. */
void ledger_owe_major(ledger_state *ledger, const gc_heap *heap, work_units owed);
work_units ledger_major_debt(const ledger_state *ledger);

/* How much allocation will make a slice of the major due: 0 if one is, and SIZE_MAX without a major. */
size_t ledger_bytes_until_slice(const ledger_state *ledger, const gc_heap *heap);
/* How much will bring the cleanup debt up to a slice. SIZE_MAX if it is there, or if there is no backlog. */
size_t ledger_bytes_until_cleanup(const ledger_state *ledger, const gc_heap *heap);

static inline bool ledger_owes_cleanup(const ledger_state *ledger, const gc_heap *heap) {
    return ledger->cleanup_debt >= policy_slice(&heap->options);
}

#endif
