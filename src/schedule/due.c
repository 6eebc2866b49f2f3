#include "schedule/due.h"

#include "collect/finalizer.h"
#include "collect/statistics.h"
#include "graph/link_cache.h"
#include "graph/scope.h"
#include "graph/usage.h"

/* The scheduler looks at least this often, and so publishes the statistics. */
static const size_t grant_max = 256 * KIB;

/* Calls that do not allocate have the scheduler look this many times for each slice that they are charged. */
enum { LOOKS_PER_SLICE = 4 };
/* A link or a side record takes about this much memory for each unit that it is charged. */
enum { SIDE_BYTES_PER_UNDO = 3 };

void due_read(collector *gc, size_t bytes) {
    scheduler *const self = gc->scheduler;
    ledger_read(&self->accounts, &gc->world, bytes);
    if (self->accounts.cleanup_debt >= self->due.slice && !cleanup_is_waiting(gc)) {
        ledger_pay_cleanup(&self->accounts, 0, false);
    }
}

void due_plan_minor(collector *gc) {
    due_state *const due = &gc->scheduler->due;
    const usage *const sizes = &gc->world.usage;
    due->slice = policy_slice(&gc->options);
    due->minor =
        policy_minor(&gc->options, sizes->cell_bytes + sizes->remote_bytes + gc->world.memory.external,
                     trigger_due_bytes(&gc->scheduler->trigger));
    due->scope_ended = false;
    /* verify reports a misuse at the call that makes it. */
    due->link_cache_length =
        option_of(gc, GC_OPT_VERIFY) ? 0 : policy_link_cache_length(&gc->options, LINK_CACHE_LENGTH);
    gc->world.stack_capacity_max = policy_stack_capacity(&gc->options, STACK_CAPACITY_MAX);
}

static bool owes_cleanup(const scheduler *self) {
    return self->accounts.cleanup_debt >= self->due.slice;
}

cause due_minor(const collector *gc) {
    const scheduler *const self = gc->scheduler;
    const minor_thresholds *const minor = &self->due.minor;
    if (self->due.scope_ended) {
        return CAUSE_SCOPE_END;
    }
    if (self->accounts.young_bytes + ledger_unread_bytes(&self->accounts, &gc->world) >= minor->forced ||
        self->accounts.young_work >= minor->young_work) {
        return CAUSE_THRESHOLD;
    }
    /* Early freeing can run only right after a minor. */
    return owes_cleanup(self) && minor->fits_pause && early_free_has_candidates(gc) ? CAUSE_BACKLOG
                                                                                    : CAUSE_NONE;
}

cause due_major(const collector *gc) {
    return trigger_cause(&gc->scheduler->trigger, gc, gc->scheduler->accounts.allocated);
}

bool due_chores(const collector *gc) {
    return owes_cleanup(gc->scheduler) && chores_are_waiting(gc);
}

/* Allocation pays for the major as it goes. Other calls join in only once it is well behind, so that a burst,
 * as when many table pages split in a row, does not put a slice into every call of one request. */
bool due_marking(const collector *gc) {
    enum { SLICES_BEHIND = 8 };
    const scheduler *const self = gc->scheduler;
    return phase_is_between(gc, PHASE_MARK, PHASE_CLEAR_KEYS) && option_of(gc, GC_OPT_AUTO) &&
           ledger_major_debt(&self->accounts) > SLICES_BEHIND * self->due.slice;
}

static bool waits_for_scope_end(const collector *gc) {
    const scheduler *const self = gc->scheduler;
    return option_of(gc, GC_OPT_AUTO) && !self->due.scope_ended &&
           (self->accounts.young_bytes >= self->due.minor.at_scope_end ||
            self->accounts.young_work >= self->due.minor.young_work / 2);
}

/* Little survives a minor that comes just after a scope has dropped all that is new on the stack. */
void due_note_scope_end(collector *gc) {
    if (gc->world.stack->top == gc->world.stack->watermark && waits_for_scope_end(gc)) {
        gc->scheduler->due.scope_ended = true;
    }
}

/* Objects that are born old, labelled, poisoned or past the hard limit are all for the slow path. */
static size_t bytes_until_due(const collector *gc) {
    const scheduler *const self = gc->scheduler;
    const space *const memory = &gc->world.memory;
    if (is_incremental(gc) || gc->world.delays_reuse || gc->labels ||
        (memory->hard_limit && memory->committed + memory->external > memory->hard_limit)) {
        return 0;
    }
    if (!option_of(gc, GC_OPT_AUTO)) {
        return grant_max;
    }
    if (due_minor(gc) || due_major(gc) || due_chores(gc)) {
        return 0;
    }
    const size_t young = self->accounts.young_bytes;
    const size_t minor =
        young < self->due.minor.at_scope_end ? self->due.minor.at_scope_end : self->due.minor.forced;
    const size_t slice = min_size(ledger_bytes_until_slice(&self->accounts),
                                  ledger_bytes_until_cleanup(&self->accounts, self->due.slice));
    return min_size(min_size(minor - young, grant_max), slice);
}

/* A major charges for the bytes of links and side records too, but only when the scheduler looks. If it
 * looked too seldom, several slices would fall due together. */
static work_units undo_until_look(const scheduler *self) {
    const work_units usual = self->due.slice / LOOKS_PER_SLICE;
    return self->accounts.is_in_major
               ? min_size(usual, self->accounts.pace.interval / SIDE_BYTES_PER_UNDO / LOOKS_PER_SLICE)
               : usual;
}

void due_grant(collector *gc) {
    scheduler *const self = gc->scheduler;
    const bool is_behind = due_chores(gc) || due_marking(gc);
    /* Without automatic minors, nothing is promoted for the sake of the next one. */
    const work_units young_room = option_of(gc, GC_OPT_AUTO) ? self->due.minor.young_work : WORK_UNBOUNDED;
    ledger_grant(&self->accounts, &gc->world,
                 (allowance){.bytes = (ptrdiff_t)bytes_until_due(gc),
                             .young_work = (ptrdiff_t)young_room - (ptrdiff_t)self->accounts.young_work,
                             .undo_work = is_behind ? -1 : (ptrdiff_t)undo_until_look(self)});
    link_cache_allow(&gc->world, is_behind ? 0 : self->due.link_cache_length);
    gc->leave_is_slow =
        is_behind || waits_for_scope_end(gc) || finalizers_are_due(gc) || gc->finalizers.running_stack;
    if (self->accounts.allocated - self->due.allocated_at_publish >= grant_max) {
        self->due.allocated_at_publish = self->accounts.allocated;
        statistics_publish(gc);
    }
}
