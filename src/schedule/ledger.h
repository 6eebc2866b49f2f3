/* The ledger: what the program's calls have cost, and how much work they therefore owe. It has three
 * accounts.
 *
 *   young    what the next minor will have to do: bytes of cells, and work for links and side records
 *   cleanup  owed to early freeing and the chores: a multiple of what it will cost to undo what calls made
 *   major    owed to the major under way, for each byte by which objects, links and records take memory
 *
 * A debt is paid a slice at a time, however large it is. When the collector falls behind, the rate rises. */
#ifndef GENGC_SCHEDULE_LEDGER_H
#define GENGC_SCHEDULE_LEDGER_H

#include "graph/graph.h"
#include "schedule/policy.h"

typedef struct {
    allowance seen;     /* the graph's, when it was last read or granted */
    size_t side_bytes;  /* the same */
    uint64_t allocated; /* bytes ever */

    size_t young_bytes;
    work_units young_work;

    work_units undo_since_minor;
    work_units cleanup_debt;
    work_units paid_in_backlog; /* since cleanup last had nothing left to do */
    bool has_backlog;

    bool is_in_major;
    major_pace pace;
    size_t taken_in_major;
    double major_debt;
} ledger;

/* Enters what calls have used of their allowance, and `bytes` that a slow path has allocated. */
void ledger_read(ledger *accounts, const graph *world, size_t bytes);
/* Leaves out the memory that the collector itself has taken since the last reading. */
void ledger_excuse_collector(ledger *accounts, const graph *world);
void ledger_grant(ledger *accounts, graph *world, allowance granted);

/* `young_work` is what the last minor left for the next. */
void ledger_restart_young(ledger *accounts, work_units young_work);

/* What calls since the last minor owe to cleanup, at the usual rate. */
work_units ledger_cleanup_since_minor(const ledger *accounts);
/* The allocation that will bring a backlog's debt up to `debt`. Endless if it is there, or without a backlog.
 */
size_t ledger_bytes_until_cleanup(const ledger *accounts, work_units debt);
/* With nothing left, the debt is forgiven: what was charged for is alive, or gone already. */
void ledger_pay_cleanup(ledger *accounts, work_units done, bool is_any_left);

/* For a major that starts, or whose options change. The first slice is due at once. */
void ledger_pace_major(ledger *accounts, major_pace pace);
void ledger_pay_major(ledger *accounts, work_units done);
void ledger_close_major(ledger *accounts);
work_units ledger_major_debt(const ledger *accounts);
/* 0 when a slice is due, and endless without a major. */
size_t ledger_bytes_until_slice(const ledger *accounts);

/* What the fast path has allocated since the last reading. */
static inline size_t ledger_unread_bytes(const ledger *accounts, const graph *world) {
    return (size_t)(accounts->seen.bytes - world->allowed.bytes);
}

#endif
