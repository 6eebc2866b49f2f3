#include "schedule/ledger.h"

enum {
    /* Cleanup goes at one and a half times the speed at which garbage can be made, so a backlog shrinks even
     * while the program goes on. Any faster, and freed cells would leave the processor's cache before they
     * are used again. */
    CLEANUP_PERCENT = 150,
    /* While a backlog lasts, the percent rises by one for each this much work done on it, and so doubles
     * after 0.1 s of work. Even if some call is charged too little, a backlog therefore cannot grow for
     * ever. */
    PAID_PER_PERCENT = 100000 * WORK_PER_MICROSECOND / CLEANUP_PERCENT,
    /* During a backlog, an allocation owes at least what it costs to free as many bytes of the smallest
     * cells. */
    BYTES_PER_CLEANUP_UNIT = 32 / COST_CHASED,
    /* More doublings would change nothing, since a slice is then due at every call. */
    MAJOR_DOUBLINGS_MAX = 20
};

void ledger_init(ledger_state *ledger, gc_heap *heap) {
    ledger->heap = heap;
}

/* The rate doubles with each window that the major outlasts. So if its work was underestimated, it is late by
 * only a few windows. */
static double major_rate(const ledger_state *ledger) {
    const size_t doublings = min_size(ledger->taken_in_major / ledger->pace.window, MAJOR_DOUBLINGS_MAX);
    return ledger->pace.work_per_byte * (double)((size_t)1 << doublings);
}

/* The debt at which a slice of the major is due. */
static double slice_of_pace(const ledger_state *ledger) {
    return ledger->pace.work_per_byte * (double)ledger->pace.interval;
}

static size_t cleanup_percent(const ledger_state *ledger) {
    return CLEANUP_PERCENT + ledger->paid_in_backlog / PAID_PER_PERCENT;
}

static void owe_cleanup(ledger_state *ledger, work_units undo) {
    ledger->cleanup_debt =
        min_size(ledger->cleanup_debt + undo * cleanup_percent(ledger) / 100, WORK_UNBOUNDED);
}

void ledger_read(ledger_state *ledger, size_t bytes) {
    gc_heap *const heap = ledger->heap;
    const allowance left = {heap->mutator.budget, heap->graph.meter.allowance};
    assert(left.budget.bytes <= ledger->seen.budget.bytes && left.undo_work <= ledger->seen.undo_work);
    ledger->allocated = ledger_allocated_now(ledger) + bytes;
    sampler_pass(&heap->mutator.sampler, ledger_unread_bytes(ledger));
    bytes += ledger_unread_bytes(ledger);
    const work_units undo = (work_units)(ledger->seen.undo_work - left.undo_work);
    bytes += heap->graph.epochs.promoted_bytes - ledger->promoted_bytes;
    ledger->promoted_bytes = heap->graph.epochs.promoted_bytes;
    ledger->young_bytes += bytes;
    ledger->young_work += (work_units)(ledger->seen.budget.young_work - left.budget.young_work);
    ledger->undo_since_minor += undo;
    ledger->seen = left;
    if (ledger->has_backlog) {
        owe_cleanup(ledger, max_size(undo, bytes / BYTES_PER_CLEANUP_UNIT));
    } else if (undo > 0) {
        owe_cleanup(ledger, undo);
    }
    if (ledger->is_in_major) {
        const size_t side_bytes = space_side_bytes(&heap->graph.space);
        const size_t taken = bytes + excess(side_bytes, ledger->side_bytes);
        ledger->side_bytes = side_bytes;
        ledger->major_debt += major_rate(ledger) * (double)taken;
        ledger->taken_in_major += taken;
    }
}

uint64_t ledger_allocated_now(const ledger_state *ledger) {
    return ledger->allocated + ledger_unread_bytes(ledger) +
           (ledger->heap->mutator.budget.large_bytes - ledger->seen.budget.large_bytes);
}

void ledger_note_allocated(ledger_state *ledger, size_t bytes) {
    ledger->allocated += bytes;
}

void ledger_discount_young(ledger_state *ledger, size_t bytes) {
    assert(bytes <= ledger->young_bytes);
    ledger->young_bytes -= bytes;
}

void ledger_excuse_collector(ledger_state *ledger) {
    ledger->side_bytes = space_side_bytes(&ledger->heap->graph.space);
}

void ledger_grant(ledger_state *ledger, allowance granted) {
    gc_heap *const heap = ledger->heap;
    assert(ledger_unread_bytes(ledger) == 0 && heap->graph.meter.allowance == ledger->seen.undo_work);
    ledger->seen = granted;
    budget_grant(&heap->mutator.budget, granted.budget);
    meter_allow(&heap->graph.meter, granted.undo_work);
}

void ledger_restart_young(ledger_state *ledger, work_units young_work) {
    ledger->young_bytes = 0;
    ledger->young_work = young_work;
    ledger->undo_since_minor = 0;
}

work_units ledger_cleanup_since_minor(const ledger_state *ledger) {
    return ledger->undo_since_minor * CLEANUP_PERCENT / 100;
}

size_t ledger_bytes_until_cleanup(const ledger_state *ledger, work_units debt) {
    if (!ledger->has_backlog || ledger->cleanup_debt >= debt) {
        return SIZE_MAX;
    }
    return ((debt - ledger->cleanup_debt) * 100 / cleanup_percent(ledger) + 1) * BYTES_PER_CLEANUP_UNIT;
}

void ledger_pay_cleanup(ledger_state *ledger, work_units done, bool is_any_left) {
    ledger->cleanup_debt = is_any_left ? excess(ledger->cleanup_debt, done) : 0;
    ledger->paid_in_backlog = is_any_left ? ledger->paid_in_backlog + done : 0;
    ledger->has_backlog = is_any_left;
}

void ledger_note_minor_backlog(ledger_state *ledger, bool is_any_left) {
    ledger->minor_left_backlog = is_any_left;
}

void ledger_pace_major(ledger_state *ledger, major_pace pace) {
    ledger->pace = pace;
    ledger->is_in_major = true;
    ledger->taken_in_major = 0;
    if (ledger->major_debt < slice_of_pace(ledger)) {
        ledger->major_debt = slice_of_pace(ledger);
    }
}

void ledger_pay_major(ledger_state *ledger, work_units done) {
    ledger->major_debt -= (double)done;
}

void ledger_close_major(ledger_state *ledger) {
    ledger->is_in_major = false;
    ledger->major_debt = 0;
}

static size_t rounded_up(double amount) {
    return amount <= 0 ? 0 : amount < (double)WORK_UNBOUNDED ? (size_t)amount + 1 : WORK_UNBOUNDED;
}

work_units ledger_major_debt(const ledger_state *ledger) {
    return rounded_up(ledger->major_debt);
}

size_t ledger_bytes_until_slice(const ledger_state *ledger) {
    if (!ledger->is_in_major) {
        return SIZE_MAX;
    }
    return rounded_up((slice_of_pace(ledger) - ledger->major_debt) / major_rate(ledger));
}
