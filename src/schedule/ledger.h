/* The ledger: what the program's calls have cost, and how much work they therefore owe. It has three
 * accounts.
 *
 *   young    what the next minor will have to do: bytes of new cells, and work for links and side records
 *   cleanup  owed to early freeing and chores: somewhat more than undoing the calls will cost
 *   major    owed to the major under way, for each byte that objects and records have taken since its start
 *
 * A debt is paid a slice at a time, however large it is. When the collector falls behind, it is the rate that
 * rises. */
#ifndef GENGC_SCHEDULE_LEDGER_H
#define GENGC_SCHEDULE_LEDGER_H

#include "collect/heap.h"
#include "schedule/policy.h"

/* What calls may do before the scheduler looks again. They count it down in the mutator's budget and in the
 * meter, and the ledger learns what they did from how much is gone. */
typedef struct {
    budget_state budget;
    ptrdiff_t undo_work;
} allowance;

typedef struct {
    gc_heap *heap;
    allowance seen;          /* when it was last read or granted */
    size_t side_bytes;       /* when they were last read */
    uint64_t promoted_bytes; /* the same, in a shared heap */
    uint64_t allocated;      /* bytes ever; the scheduler uses it as its clock */

    size_t young_bytes;
    work_units young_work;

    work_units undo_since_minor;
    work_units cleanup_debt;
    work_units paid_in_backlog;
    bool has_backlog;        /* the last cleanup left some to do */
    bool minor_left_backlog; /* so did the last one that came with a minor */

    bool is_in_major;
    major_pace pace;
    size_t taken_in_major;
    double major_debt;
} ledger_state;

/* `ledger` is all zeros. */
void ledger_init(ledger_state *ledger, gc_heap *heap);

/* Enters what calls have used of their allowance, and `bytes` that a slow path has allocated. */
void ledger_read(ledger_state *ledger, size_t bytes);
/* `allocated`, with what has not been read yet. */
uint64_t ledger_allocated_now(const ledger_state *ledger);
/* For what the members of a shared heap allocate. It only moves the clock on: their young nodes are their own
 * business, and owe the collector nothing unless they are promoted. */
void ledger_note_allocated(ledger_state *ledger, size_t bytes);
/* Takes some of the bytes that were just entered off the young account again. */
void ledger_discount_young(ledger_state *ledger, size_t bytes);
/* Keeps the program from being charged for records that the collector has made since the last ledger_read. */
void ledger_excuse_collector(ledger_state *ledger);
/* Comes right after a reading, or what calls have used would be lost. */
void ledger_grant(ledger_state *ledger, allowance granted);

/* After a minor. `young_work` is what it has left for the next. */
void ledger_restart_young(ledger_state *ledger, work_units young_work);

/* What the calls since the last minor owe to cleanup, at the usual rate. */
work_units ledger_cleanup_since_minor(const ledger_state *ledger);
/* How much allocation will bring the cleanup debt up to `debt`. SIZE_MAX if it is there, or if there is no
 * backlog. */
size_t ledger_bytes_until_cleanup(const ledger_state *ledger, work_units debt);
/* If nothing is left to clean up, the debt is forgiven: what it was charged for is either alive or gone
 * already. */
void ledger_pay_cleanup(ledger_state *ledger, work_units done, bool is_any_left);
void ledger_note_minor_backlog(ledger_state *ledger, bool is_any_left);

/* For a major that starts, or whose options change. Its first slice is due at once. */
void ledger_pace_major(ledger_state *ledger, major_pace pace);
void ledger_pay_major(ledger_state *ledger, work_units done);
void ledger_close_major(ledger_state *ledger);
work_units ledger_major_debt(const ledger_state *ledger);
/* 0 when a slice of the major is due, and SIZE_MAX without a major. */
size_t ledger_bytes_until_slice(const ledger_state *ledger);

/* What the fast path has allocated since the last reading. */
static inline size_t ledger_unread_bytes(const ledger_state *ledger) {
    return (size_t)(ledger->seen.budget.bytes - ledger->heap->mutator.budget.bytes);
}

#endif
