/* What a mutator may do before the scheduler has to look again, and what it has done since its last minor.
 *
 * The scheduler grants terms, and budget_renew turns those into a few numbers that calls only count down. So
 * the inline tier knows nothing of thresholds, debts or samples. A thread of a shared heap renews its budget
 * from the same terms again and again, without the lock. */
#ifndef GENGC_MUTATOR_BUDGET_H
#define GENGC_MUTATOR_BUDGET_H

#include "base/compiler.h"
#include "base/units.h"
#include "memory/address.h"

#include <stdbool.h>

/* The values of `leave_margin`.  */
enum {
    EVERY_LEAVE_IS_INLINE = 0,
    /* A minor is nearly due, and is best run once a scope has ended that leaves no new entry behind. */
    OUTERMOST_LEAVE_IS_NOTED = 1,
    /* There are finalizers to run, or overdue work. */
    EVERY_LEAVE_IS_CHECKED = INT32_MAX
};

typedef struct {
    size_t at_scope_end;   /* from this many bytes on, the end of a scope brings the minor forward */
    size_t forced;         /* at this many bytes the minor runs wherever the program is */
    work_units young_work; /* the work that the minor has room for, beyond visiting the young cells */
    work_units aging_work; /* the most that it spends on nodes that stay young */
    size_t large_divisor;  /* a large payload counts as its bytes divided by this */
    bool fits_pause; /* otherwise the program has chosen its size, and a backlog causes no extra minors */
} minor_thresholds;

typedef struct {
    minor_thresholds minor;
    uint64_t look_at; /* the value of budget_spent at which the scheduler wants to look again */
    size_t sample_interval;
    work_units freeing_work; /* that a thread with a lease may do in one call */
    bool is_automatic;       /* the option auto; without it the thresholds do not end a budget */
    /* What may be done outside the checked tier. */
    bool allocates;
    bool allocates_large;
    bool leaves;
    bool runs_minors; /* by a thread of a shared heap, without the lock */
} budget_terms;

/* Picks the allocations that the heap profile samples. Allocated bytes are cut into windows of `interval`,
 * each with one point at a random place, and an allocation is sampled if it has a point in it. So every byte
 * has the same chance, whatever the program's rhythm, and the number of samples varies less than if the gaps
 * were independent. A budget always ends before the next point. */
typedef struct {
    size_t interval;    /* 0 is off */
    ptrdiff_t distance; /* bytes before the next point; negative if that has been passed */
    size_t rest;        /* of its window, from the point on */
    uint64_t random;
    ptrdiff_t bytes_seen; /* the budget's `bytes` when `distance` was last brought up to date */
} sampler;

typedef struct {
    gengc_budget *left; /* what calls count down, which the mutator exposes */
    /* `bytes` stops short of the next sample by what it may be overdrawn. This much of that is left to
     * callers which compare exactly. */
    ptrdiff_t reserve;
    budget_terms terms;
    bool scope_ended; /* at a good moment for a minor, which the next allocation will run */
    work_units young_work_granted;
    uint64_t spent_when_empty; /* what budget_spent will be once `bytes` is 0 */
    uint64_t spent_at_minor;
    uint64_t discount; /* bytes allocated less bytes spent, modulo 2^64 */
    sampler samples;
} budget_state;

static inline void budget_init(budget_state *budget, gengc_budget *left) {
    budget->left = left;
}

void budget_grant(budget_state *budget, const budget_terms *terms);
void budget_renew(budget_state *budget);
/* For a minor that has ended, and has left `young_work` for the next. */
void budget_restart(budget_state *budget, work_units young_work);
/* For a scope whose end has left no entry that is newer than the last minor. Most new objects have just died
 * then, so this brings the minor forward if enough is young for that to pay. */
void budget_note_scope_end(budget_state *budget);
/* The same, however little is young. */
void budget_bring_minor_forward(budget_state *budget);

/* For an allocation in the checked tier. Returns how many like it this one stands for in the profile, or 0.
 */
double budget_pick_sample(budget_state *budget, size_t interval, size_t bytes);
/* What may be allocated without passing the point of the next sample. */
size_t budget_room_before_sample(const budget_state *budget);

/* The bytes that have ever counted towards a minor. */
static inline uint64_t budget_spent(const budget_state *budget) {
    return budget->spent_when_empty - (uint64_t)budget->left->bytes;
}

static inline uint64_t budget_allocated(const budget_state *budget) {
    return budget_spent(budget) + budget->discount;
}

static inline size_t budget_young_bytes(const budget_state *budget) {
    return budget_spent(budget) - budget->spent_at_minor;
}

static inline work_units budget_young_work(const budget_state *budget) {
    return budget->young_work_granted - (work_units)budget->left->young_work;
}

static inline bool budget_minor_is_due(const budget_state *budget) {
    return budget->scope_ended || budget_young_bytes(budget) >= budget->terms.minor.forced ||
           budget_young_work(budget) >= budget->terms.minor.young_work;
}

ALWAYS_INLINE bool budget_has_in_reserve(const budget_state *budget, size_t bytes) {
    return budget->left->bytes + budget->reserve >= (ptrdiff_t)bytes;
}

ALWAYS_INLINE void budget_spend(budget_state *budget, size_t bytes) {
    budget->left->bytes -= (ptrdiff_t)bytes;
}

static inline void budget_spend_on_large(budget_state *budget, size_t capacity) {
    const size_t spent = capacity / budget->terms.minor.large_divisor;
    budget_spend(budget, spent);
    budget->discount += capacity - spent;
}

/* For the checked tier, which needs no budget: `allocated` bytes count as `spent` towards the minor. */
static inline void budget_charge(budget_state *budget, size_t spent, size_t allocated) {
    budget->spent_when_empty += spent;
    budget->discount += allocated - spent;
}

/* For work that hangs on a young node, and that the next minor will therefore have to do. */
ALWAYS_INLINE void budget_charge_minor(budget_state *budget, work_units work) {
    budget->left->young_work -= (ptrdiff_t)work;
}

ALWAYS_INLINE void budget_note_newest(budget_state *budget, extent payload) {
    budget->left->newest = payload.address;
    budget->left->newest_size = payload.capacity;
}

static inline void budget_check_every_leave(budget_state *budget) {
    budget->terms.leaves = false;
    budget->left->leave_margin = EVERY_LEAVE_IS_CHECKED;
}

#endif
