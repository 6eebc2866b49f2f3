#include "schedule/ledger.h"

#include "graph/usage.h"

enum {
    /* Cleanup goes half as fast again as garbage can be made, so a backlog shrinks while the program keeps
     * on. Any faster, and the freed cells have left the cache before they are used again. */
    CLEANUP_PERCENT = 150,
    /* The rate rises by a point for each this much that a backlog has outlasted, which doubles it in 0.1 s of
     * work. So even a cost that is charged too low cannot make a backlog grow for ever. */
    PAID_PER_PERCENT = 100000 * WORK_PER_MICROSECOND / CLEANUP_PERCENT,
    /* During a backlog, calls are charged at least what it costs to free as much memory in the smallest
       cells. */
    BYTES_PER_CLEANUP_UNIT = 32 / COST_CHASED,
    /* By then a major that is late has a slice due at every call. */
    MAJOR_DOUBLINGS_MAX = 20
};

/* It doubles with each window that the major outlasts, so a low estimate delays the end by only a few. */
static double major_rate(const ledger *accounts) {
    const size_t doublings = min_size(accounts->taken_in_major / accounts->pace.window, MAJOR_DOUBLINGS_MAX);
    return accounts->pace.work_per_byte * (double)((size_t)1 << doublings);
}

static double slice_of_pace(const ledger *accounts) {
    return accounts->pace.work_per_byte * (double)accounts->pace.interval;
}

static size_t cleanup_percent(const ledger *accounts) {
    return CLEANUP_PERCENT + accounts->paid_in_backlog / PAID_PER_PERCENT;
}

static void owe_cleanup(ledger *accounts, work_units undo) {
    accounts->cleanup_debt =
        min_size(accounts->cleanup_debt + undo * cleanup_percent(accounts) / 100, WORK_UNBOUNDED);
}

void ledger_read(ledger *accounts, const graph *world, size_t bytes) {
    bytes += ledger_unread_bytes(accounts, world);
    const work_units undo = (work_units)(accounts->seen.undo_work - world->allowed.undo_work);
    accounts->allocated += bytes;
    accounts->young_bytes += bytes;
    accounts->young_work += (work_units)(accounts->seen.young_work - world->allowed.young_work);
    accounts->undo_since_minor += undo;
    accounts->seen = world->allowed;
    if (accounts->has_backlog) {
        owe_cleanup(accounts, max_size(undo, bytes / BYTES_PER_CLEANUP_UNIT));
    } else if (undo > 0) {
        owe_cleanup(accounts, undo);
    }
    if (accounts->is_in_major) {
        const size_t side_bytes = usage_side_bytes(world);
        const size_t taken = bytes + excess(side_bytes, accounts->side_bytes);
        accounts->side_bytes = side_bytes;
        accounts->major_debt += major_rate(accounts) * (double)taken;
        accounts->taken_in_major += taken;
    }
}

void ledger_excuse_collector(ledger *accounts, const graph *world) {
    accounts->side_bytes = usage_side_bytes(world);
}

void ledger_grant(ledger *accounts, graph *world, allowance granted) {
    accounts->seen = world->allowed = granted;
}

void ledger_restart_young(ledger *accounts, work_units young_work) {
    accounts->young_bytes = 0;
    accounts->young_work = young_work;
    accounts->undo_since_minor = 0;
}

work_units ledger_cleanup_since_minor(const ledger *accounts) {
    return accounts->undo_since_minor * CLEANUP_PERCENT / 100;
}

size_t ledger_bytes_until_cleanup(const ledger *accounts, work_units debt) {
    if (!accounts->has_backlog || accounts->cleanup_debt >= debt) {
        return SIZE_MAX;
    }
    return ((debt - accounts->cleanup_debt) * 100 / cleanup_percent(accounts) + 1) * BYTES_PER_CLEANUP_UNIT;
}

void ledger_pay_cleanup(ledger *accounts, work_units done, bool is_any_left) {
    accounts->cleanup_debt = is_any_left ? excess(accounts->cleanup_debt, done) : 0;
    accounts->paid_in_backlog = is_any_left ? accounts->paid_in_backlog + done : 0;
    accounts->has_backlog = is_any_left;
}

void ledger_pace_major(ledger *accounts, major_pace pace) {
    accounts->pace = pace;
    accounts->is_in_major = true;
    accounts->taken_in_major = 0;
    if (accounts->major_debt < slice_of_pace(accounts)) {
        accounts->major_debt = slice_of_pace(accounts);
    }
}

void ledger_pay_major(ledger *accounts, work_units done) {
    accounts->major_debt -= (double)done;
}

void ledger_close_major(ledger *accounts) {
    accounts->is_in_major = false;
    accounts->major_debt = 0;
}

static size_t rounded_up(double amount) {
    return amount <= 0 ? 0 : amount < (double)WORK_UNBOUNDED ? (size_t)amount + 1 : WORK_UNBOUNDED;
}

work_units ledger_major_debt(const ledger *accounts) {
    return rounded_up(accounts->major_debt);
}

size_t ledger_bytes_until_slice(const ledger *accounts) {
    if (!accounts->is_in_major) {
        return SIZE_MAX;
    }
    return rounded_up((slice_of_pace(accounts) - accounts->major_debt) / major_rate(accounts));
}
