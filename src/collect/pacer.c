#include "collect/pacer.h"

#include "collect/cycle.h"
#include "collect/finalizer.h"
#include "collect/statistics.h"
#include "collect/weak.h"
#include "graph/count.h"
#include "graph/link_cache.h"
#include "graph/usage.h"
#include "memory/release.h"

/* The pacer looks at least this often, and so publishes the statistics. */
static const size_t grant_max = 256 * KIB;
/* Spare memory that this much allocation did not need goes back to the system. */
static const size_t epoch_bytes = 32 * MIB;

static uint64_t allocated_now(const collector *gc) {
    return gc->pacer.allocated + (uint64_t)(gc->pacer.granted - gc->world.budget);
}

static size_t minor_progress(const collector *gc) {
    const size_t bytes = allocated_now(gc) - gc->pacer.allocated_at_minor;
    return bytes + (policy_minor_is_auto(&gc->options) ? gc->pacer.bookkeeping : 0);
}

bool pacer_minor_is_due(const collector *gc) {
    return gc->pacer.scope_ended || minor_progress(gc) >= gc->pacer.minor.forced;
}

const char *pacer_major_cause(const collector *gc) {
    if (gc->major.phase != PHASE_IDLE) {
        return NULL;
    }
    if (gc->pacer.requested_major) {
        return gc->pacer.requested_major;
    }
    const pacer_state *const pacer = &gc->pacer;
    const size_t old_bytes = gc->world.usage.old_bytes;
    if (old_bytes >= pacer->live_bytes + pacer->major_growth) {
        return "threshold";
    }
    if (usage_side_bytes(&gc->world) >= pacer->side_bytes_due) {
        return "links";
    }
    const bool is_stale = gc->world.may_have_lost && old_bytes >= STALE_FLOOR_BYTES &&
                          pacer->allocated >= pacer->allocated_when_stale;
    return is_stale ? cause_stale : NULL;
}

/* What a major has to keep up with. Links and weak entries take memory too. */
static size_t unpaid_bytes(const collector *gc) {
    return gc->pacer.allocated - gc->pacer.allocated_at_slice + gc->world.memory.bookkeeping_allocated -
           gc->pacer.bookkeeping_at_slice;
}

static bool slice_is_due(const collector *gc) {
    return gc->major.phase != PHASE_IDLE &&
           gc->pacer.allocated_at_slice + unpaid_bytes(gc) >= gc->pacer.next_slice;
}

bool pacer_may_have_garbage(const collector *gc) {
    return gc->world.may_have_lost || link_cache_length(&gc->world) > 0 ||
           allocated_now(gc) != gc->pacer.allocated_at_major;
}

static bool waits_for_scope_end(const collector *gc) {
    return option_of(gc, GC_OPT_AUTO) && !gc->pacer.scope_ended &&
           minor_progress(gc) >= gc->pacer.minor.at_scope_end;
}

static void choose_leave_path(collector *gc) {
    gc->leave_is_slow = waits_for_scope_end(gc) || finalizers_are_due(gc) || gc->finalizers.running_stack;
}

static size_t bytes_until_due(const collector *gc) {
    const pacer_state *const pacer = &gc->pacer;
    if (!option_of(gc, GC_OPT_AUTO)) {
        return grant_max;
    }
    if (pacer->scope_ended || pacer_major_cause(gc)) {
        return 0;
    }
    const size_t progress = minor_progress(gc);
    const size_t minor =
        progress < pacer->minor.at_scope_end ? pacer->minor.at_scope_end : pacer->minor.forced;
    const size_t bytes = min_size(excess(minor, progress), grant_max);
    return gc->major.phase == PHASE_IDLE ? bytes
                                         : min_size(bytes, excess(pacer->next_slice, pacer->allocated));
}

/* Objects that are born old, labelled, poisoned or past the hard limit are all for the slow path. */
void pacer_grant(collector *gc) {
    const space *const memory = &gc->world.memory;
    const bool is_over_limit =
        memory->hard_limit && memory->committed + memory->external > memory->hard_limit;
    const bool is_plain = !is_incremental(gc) && !gc->world.delays_reuse && !gc->labels && !is_over_limit;
    gc->pacer.granted = gc->world.budget = is_plain ? (ptrdiff_t)bytes_until_due(gc) : 0;
    choose_leave_path(gc);
}

/* Little survives a minor that comes just after a scope has dropped all that is new on the stack. */
void pacer_scope_ended(collector *gc) {
    if (gc->world.stack->top == gc->world.stack->watermark && waits_for_scope_end(gc)) {
        pacer_sync(gc);
        gc->pacer.scope_ended = true;
    }
    choose_leave_path(gc);
}

void pacer_check_soft_limit(collector *gc) {
    pacer_state *const pacer = &gc->pacer;
    if (!policy_is_near_soft_limit(&gc->options, cycle_used_bytes(gc)) || gc->major.phase != PHASE_IDLE ||
        pacer->requested_major) {
        return;
    }
    const size_t taken = pacer->allocated - pacer->allocated_at_major +
                         excess(usage_side_bytes(&gc->world), pacer->live_side_bytes);
    if (taken >= (size_t)option_of(gc, GC_OPT_SOFT_LIMIT) / 64 &&
        policy_presses(&gc->options, cycle_used_bytes(gc), gc->totals.pause_total_ns - pacer->paused_at_major,
                       clock_now() - pacer->major_started)) {
        pacer->requested_major = "soft limit";
    }
}

static void release_unused_memory(collector *gc) {
    pacer_state *const pacer = &gc->pacer;
    space *const memory = &gc->world.memory;
    const size_t spare = space_spare(memory);
    pacer->least_spare = min_size(pacer->least_spare, spare);
    if (pacer->allocated - pacer->allocated_at_epoch >= epoch_bytes) {
        pacer->allocated_at_epoch = pacer->allocated;
        pacer->unused_spare = excess(pacer->least_spare, MIB);
        pacer->least_spare = spare;
    }
    const bool is_pressed = policy_is_near_soft_limit(&gc->options, memory->committed + memory->external);
    const size_t kept = is_pressed ? MIB / 4 : max_size(epoch_bytes, space_used(memory) / 2);
    const size_t surplus = max_size(min_size(pacer->unused_spare, spare), excess(spare, kept));
    if (surplus > 0) {
        const size_t released = space_release(memory, min_size(surplus, policy_release_bytes(&gc->options)));
        pacer->unused_spare = excess(pacer->unused_spare, released);
    }
}

static bool major_is_late(const collector *gc) {
    const major_state *const major = &gc->major;
    const size_t window = gc->pacer.pace.window;
    return gc->world.usage.old_bytes + major->swept_bytes > major->old_bytes_at_start + window ||
           gc->world.memory.bookkeeping_allocated - major->bookkeeping_at_start >
               max_size(window, MIB + major->side_bytes_at_start / 4);
}

/* Debt past one slice waits for the next allocations. Only a program that grows the heap in pieces so large
 * that the major would end too late pays for each piece at once. */
static void pay_for_allocation(collector *gc) {
    pacer_state *const pacer = &gc->pacer;
    pacer->debt += pacer->pace.work_per_byte * (double)unpaid_bytes(gc);
    pacer->bookkeeping_at_slice = gc->world.memory.bookkeeping_allocated;
    pacer->allocated_at_slice = pacer->allocated;
    const size_t most = major_is_late(gc) ? WORK_UNBOUNDED : pacer->pace.slice_max;
    if (pacer->debt > 0) {
        cycle_slice(gc, pacer->debt < (double)most ? (work_units)pacer->debt + 1 : most);
    }
    pacer->next_slice = pacer->allocated + (pacer->debt > 0 ? 0 : pacer->pace.interval);
}

/* A whole major costs the heap's size, so it comes as often as keeps that cost per allocation constant. */
static void stress(collector *gc) {
    enum { OBJECTS_PER_ALLOCATION = 256 };
    cycle_minor(gc, "stress", WORK_UNBOUNDED);
    if (gc->pacer.stress_countdown-- == 0) {
        cycle_whole_major(gc, "stress");
        gc->pacer.stress_countdown = gc->world.usage.objects / OBJECTS_PER_ALLOCATION;
    }
}

static void collect_what_is_due(collector *gc, const char *major_cause) {
    pacer_state *const pacer = &gc->pacer;
    if (option_of(gc, GC_OPT_STRESS)) {
        stress(gc);
        return;
    }
    if (pacer_minor_is_due(gc)) {
        cycle_minor(gc, pacer->scope_ended ? "scope end" : "threshold", policy_pause_work(&gc->options) / 2);
        release_unused_memory(gc);
        pacer_check_soft_limit(gc);
        major_cause = major_cause ? major_cause : pacer_major_cause(gc);
    }
    if (major_cause) {
        cycle_start_major(gc, major_cause, MAJOR_SLICED);
    }
    if (slice_is_due(gc)) {
        pay_for_allocation(gc);
    }
}

/* A cycle that never waits still starts only for an allocation of the program's own, so that finalizers that
 * allocate cannot keep gc_step going for ever. */
static const char *automatic_major_cause(const collector *gc) {
    const bool never_waits = policy_never_waits(&gc->options) && !gc->finalizers.running_stack;
    if (never_waits && gc->major.phase == PHASE_IDLE && gc->pacer.allocated >= gc->pacer.next_slice) {
        return "cycle";
    }
    return pacer_major_cause(gc);
}

static void guard(collector *gc, arguments kept) {
    guard_set(&gc->world, GUARD_ARGUMENT, kept.first);
    guard_set(&gc->world, GUARD_OTHER_ARGUMENT, kept.second);
}

void pacer_before_allocation(collector *gc, arguments kept) {
    const pacer_state *const pacer = &gc->pacer;
    pacer_sync(gc);
    if (pacer->allocated - pacer->allocated_at_publish >= grant_max) {
        statistics_publish(gc);
    }
    if (!option_of(gc, GC_OPT_AUTO)) {
        return;
    }
    if (weak_has_garbage(gc)) {
        cycle_lower_baseline(gc);
    }
    const char *const major_cause = automatic_major_cause(gc);
    if (major_cause || pacer_minor_is_due(gc) || option_of(gc, GC_OPT_STRESS) || slice_is_due(gc)) {
        const nanoseconds started = clock_now();
        guard(gc, kept);
        collect_what_is_due(gc, major_cause);
        guard(gc, (arguments){0});
        statistics_end_pause(gc, started);
    }
}

/* Whether a whole major could free anything that the last one did not. */
static bool whole_major_may_help(const collector *gc) {
    return pacer_may_have_garbage(gc) || gc->major.phase != PHASE_IDLE || gc->major.kind == MAJOR_SLICED ||
           cycle_has_chores(gc);
}

void pacer_make_room(collector *gc, arguments kept, size_t size, effort how_hard) {
    const size_t limit = gc->world.memory.hard_limit;
    const char *const cause = limit ? "hard limit" : "out of memory";
    const bool collects =
        option_of(gc, GC_OPT_AUTO) && (limit == 0 || size <= limit) && whole_major_may_help(gc);
    const nanoseconds started = clock_now();
    if (collects) {
        guard(gc, kept);
        if (how_hard == EFFORT_MINOR) {
            cycle_minor(gc, cause, WORK_UNBOUNDED);
        } else {
            cycle_whole_major(gc, cause);
        }
        guard(gc, (arguments){0});
    }
    if (how_hard == EFFORT_ALL || !collects) {
        cycle_trim(gc);
    }
    statistics_end_pause(gc, started);
}

void pacer_count_allocation(collector *gc, size_t bytes) {
    pacer_sync(gc);
    gc->pacer.allocated += bytes;
    pacer_grant(gc);
}
