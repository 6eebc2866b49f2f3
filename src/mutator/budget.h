/* What a mutator may still do before the scheduler has to look again. The scheduler grants it, and calls only
 * count it down, so the fast paths need to know nothing of thresholds or debts. */
#ifndef GENGC_MUTATOR_BUDGET_H
#define GENGC_MUTATOR_BUDGET_H

#include "base/compiler.h"
#include "base/units.h"
#include "memory/address.h"

#include <stdbool.h>

enum {
    EVERY_LEAVE_IS_FAST = 0,
    /* The scheduler wants to hear of a scope whose end leaves no entry that is newer than the last minor. */
    OUTERMOST_LEAVE_IS_SLOW = 1,
    /* There are finalizers to run, or overdue work. */
    EVERY_LEAVE_IS_SLOW = INT32_MAX
};

typedef struct {
    ptrdiff_t bytes;      /* of cells that the fast path may allocate */
    ptrdiff_t young_work; /* that the next minor has room for, beyond visiting the young cells */
    /* A piece takes only its size divided by this from `bytes`, and adds the rest to `large_bytes`. With 0 it
     * needs the slow path. */
    size_t large_divisor;
    size_t large_bytes;
    size_t leave_margin; /* a scope ends by the fast path only if its base is further above the watermark */
    /* The payload of a cell that the fast path has taken since the grant, or nothing. Its fields are usually
     * the next to be assigned. Every collection ends with a new grant, so the cell is still there. */
    extent newest;
} budget_state;

static inline void budget_grant(budget_state *budget, budget_state granted) {
    *budget = granted;
}

static inline void budget_slow_leave(budget_state *budget) {
    budget->leave_margin = EVERY_LEAVE_IS_SLOW;
}

/* What would be left after allocating `bytes`. The fast path stores it only once nothing else can fail. */
ALWAYS_INLINE ptrdiff_t budget_bytes_after(const budget_state *budget, size_t bytes) {
    return budget->bytes - (ptrdiff_t)bytes;
}

ALWAYS_INLINE void budget_spend_down_to(budget_state *budget, ptrdiff_t bytes_left) {
    budget->bytes = bytes_left;
}

ALWAYS_INLINE void budget_note_newest(budget_state *budget, extent payload) {
    budget->newest = payload;
}

static inline void budget_spend_on_piece(budget_state *budget, size_t capacity) {
    const size_t charged = capacity / budget->large_divisor;
    budget->bytes -= (ptrdiff_t)charged;
    budget->large_bytes += capacity - charged;
}

/* For work that hangs on a young node, and that the next minor will therefore have to do. */
ALWAYS_INLINE void charge_next_minor(budget_state *budget, work_units work) {
    budget->young_work -= (ptrdiff_t)work;
}

/* Whether the next minor already has all the work that fits in its pause. */
ALWAYS_INLINE bool next_minor_is_full(const budget_state *budget) {
    return budget->young_work < 0;
}

#endif
