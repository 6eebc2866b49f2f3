#include "monitor.h"

#include "support/process.h"
#include "support/slices.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static size_t option(gc_option which) {
    return (size_t)gc_get_option(which);
}

static size_t larger(size_t left, size_t right) {
    return left > right ? left : right;
}

/* How much the options let the old generation grow between majors, beyond what the defaults do. */
static size_t extra_growth(size_t live) {
    const bool is_incremental = option(GC_OPT_MODE) == GC_INCREMENTAL;
    const size_t percent = is_incremental ? option(GC_OPT_CYCLE_PERCENT) - 100 : option(GC_OPT_MAJOR_PERCENT);
    if (!is_incremental && percent == 0 && option(GC_OPT_MAJOR_BYTES) == 0) {
        return 0;
    }
    const size_t growth = larger(live * percent / 100, 4 * MIB);
    return growth - (growth < live / 2 ? growth : live / 2);
}

static size_t own_nursery(size_t heap_bytes) {
    return option(GC_OPT_MINOR_BYTES) + heap_bytes * option(GC_OPT_MINOR_PERCENT) / 100;
}

/* The promise of docs/limits.md. */
static size_t allowed_memory(const monitor *watch) {
    const size_t live = watch->peak_reachable;
    size_t allowed = live * 5 / 2 + 8 * MIB + extra_growth(live) * 5 / 4;
    allowed += option(GC_OPT_STEPMUL) < 100 ? live / 4 + MIB : 0;
    allowed += option(GC_OPT_SHARED) ? live / 4 + 4 * MIB : 0;
    allowed += option(GC_OPT_BACKGROUND) ? 4 * MIB : 0;
    allowed += watch->has_finalizers ? live + 4 * MIB + extra_growth(live) * 2 : 0;
    /* A nursery of the program's choosing holds that much for each age. With the smallest objects, the lists
     * of each age take as much again, and so does the array of free cells. */
    for (size_t share = 0; share < 2 * option(GC_OPT_TENURE) + 1; share++) {
        allowed += own_nursery(allowed);
    }
    return allowed;
}

void monitor_start(monitor *watch, const server_plan *plan) {
    *watch = (monitor){.plan = plan, .last = gc_stats(), .slice = slice_of_work()};
    watch->has_own_minor = own_nursery(MIB) > 0 && option(GC_OPT_MODE) == GC_GENERATIONAL;
    for (size_t i = 0; i < plan->tenant_count; i++) {
        watch->has_finalizers |= plan->tenants[i].record.finalizer_every > 0;
        watch->has_cycles |=
            plan->tenants[i].record.cycles != ACYCLIC || plan->tenants[i].holder == IN_DOUBLY_LINKED_QUEUE;
    }
    watch->allowed = allowed_memory(watch);
    forget_peak();
    watch->resident_at_start = resident_bytes();
}

void monitor_fail(const monitor *watch, const char *format, ...) {
    const gc_statistics now = gc_stats();
    va_list arguments;
    va_start(arguments, format);
    printf("FAILED: ");
    vprintf(format, arguments);
    va_end(arguments);
    printf("\n  %zu KiB reachable, %zu at the peak, %zu ever; %" PRIu64 " KiB of objects, %" PRIu64
           " committed; %" PRIu64 " minors, %" PRIu64 " majors, %" PRIu64 " finalizers waiting\n",
           watch->reachable / KIB, watch->peak_reachable / KIB, watch->churned / KIB, now.bytes / KIB,
           now.committed_bytes / KIB, now.minors, now.majors, now.pending_finalizers);
    plan_print(watch->plan, stdout);
    exit(EXIT_FAILURE);
}

bool witness_is_there(witness object) {
    return gc_owns(object.address) && memcmp(object.address, &object.stamp, sizeof object.stamp) == 0;
}

enum { EPOCHS_HELD = 3 };

/* A waiting finalizer may still revive what it reaches, so a major that starts then counts only for others.
 */
static void major_started(monitor *watch, const gc_statistics *now) {
    /* gc_collect may end one major and do another, and then run what the first found. */
    const bool none_waits =
        watch->last.pending_finalizers == 0 && now->pending_finalizers == 0 && !watch->last.major_active;
    for (size_t i = 0; i < watch->corpse_count; i++) {
        /* A shared heap keeps each hold until the third epoch after its end has ended, at the latest. */
        const bool has_lost_its_holds =
            !option(GC_OPT_SHARED) || watch->last.epochs >= watch->corpses[i].epoch + EPOCHS_HELD;
        watch->corpses[i].is_in_snapshot =
            has_lost_its_holds && (none_waits || !watch->corpses[i].is_finalizable);
    }
}

static void major_ended(monitor *watch) {
    size_t kept = 0;
    for (size_t i = 0; i < watch->corpse_count; i++) {
        corpse dead = watch->corpses[i];
        if (!witness_is_there(dead.object)) {
            continue;
        }
        dead.majors_left -= dead.is_in_snapshot;
        dead.is_in_snapshot = false;
        if (dead.majors_left == 0) {
            monitor_fail(watch, "a major left %p, which was unreachable at its start", dead.object.address);
        }
        watch->corpses[kept++] = dead;
    }
    watch->corpse_count = kept;
}

static void follow_majors(monitor *watch, const gc_statistics *now) {
    bool is_active = watch->last.major_active;
    for (uint64_t ended = watch->last.majors; ended < now->majors; ended++, is_active = false) {
        if (!is_active) {
            major_started(watch, now);
        }
        major_ended(watch);
    }
    if (now->major_active && !is_active) {
        major_started(watch, now);
    }
}

static void check_memory_and_majors(monitor *watch, const gc_statistics *now) {
    const size_t memory = now->committed_bytes + now->external_bytes;
    watch->peak_memory = larger(watch->peak_memory, memory);
    if (memory > watch->allowed) {
        monitor_fail(watch, "the heap holds %zu KiB, and may hold %zu", memory / KIB, watch->allowed / KIB);
    }
    follow_majors(watch, now);
    watch->last = *now;
}

static void check_work(monitor *watch, const char *call, const gc_statistics *now) {
    const gc_statistics *const last = &watch->last;
    const uint64_t work = work_of(now) - work_of(last);
    const bool is_own_minor =
        watch->has_own_minor &&
        (now->minors > last->minors || now->major_active + now->majors > last->major_active + last->majors);
    /* The counters do not tell the work of the library's thread from that of a call. */
    if (is_own_minor || option(GC_OPT_BACKGROUND)) {
        return;
    }
    watch->most_work = larger(watch->most_work, work);
    /* In a shared heap, the gc_stats that measures a call also applies what that call has logged. */
    if (work > (option(GC_OPT_SHARED) ? 3 : 2) * watch->slice) {
        monitor_fail(watch,
                     "%s did %" PRIu64 " units of work (minor %" PRIu64 ", major %" PRIu64
                     ", early freeing %" PRIu64 "), and a slice is %" PRIu64,
                     call, work, now->minor_work - last->minor_work, now->major_work - last->major_work,
                     now->early_free_work - last->early_free_work, watch->slice);
    }
}

void after_call(monitor *watch, const char *call) {
    const gc_statistics now = gc_stats();
    check_work(watch, call, &now);
    check_memory_and_majors(watch, &now);
}

void after_long_call(monitor *watch) {
    const gc_statistics now = gc_stats();
    check_memory_and_majors(watch, &now);
}

/* Objects stop a sixteenth short of the limit, and the heap grows by a block at least. */
static bool meets_hard_limit(const monitor *watch, size_t bytes) {
    const size_t limit = option(GC_OPT_HARD_LIMIT);
    const size_t growth = bytes * 5 / 4 + 256 * KIB;
    return limit && watch->last.committed_bytes + watch->last.external_bytes + growth > limit - limit / 16;
}

void after_allocation(monitor *watch, const char *call, size_t bytes) {
    const gc_statistics now = gc_stats();
    /* A large object may give back as much spare memory as it takes, and so may the lists of a large nursery.
     */
    const size_t taken = bytes + (watch->has_own_minor ? own_nursery(watch->allowed) : 0);
    const uint64_t upkeep = now.upkeep_work - watch->last.upkeep_work;
    const uint64_t released = taken * 5 / 4 / RELEASED_BYTES_PER_UNIT;
    watch->last.upkeep_work += taken < MIB / 16 ? 0 : upkeep < released ? upkeep : released;
    /* Near the soft limit, or if the heap has outgrown a major, a large one also advances that by a unit for
     * every two bytes. Below a megabyte that takes cycles. */
    const uint64_t marked = now.major_work - watch->last.major_work;
    const uint64_t share = bytes >= (watch->has_cycles ? 128 * KIB : MIB) ? bytes / 2 : 0;
    watch->last.major_work += marked < share ? marked : share;
    if (work_of(&now) > work_of(&watch->last) && !meets_hard_limit(watch, bytes)) {
        check_work(watch, call, &now);
    }
    check_memory_and_majors(watch, &now);
}

void after_refusal(monitor *watch, const char *call, size_t bytes) {
    const size_t limit = option(GC_OPT_HARD_LIMIT);
    /* No allocation runs finalizers. A request's garbage is found during the next, or the one after if a
     * major is under way, and its finalizers run when that request ends. */
    const size_t waiting =
        gc_stats().pending_finalizers > 0 ? watch->recent_garbage[0] + watch->recent_garbage[1] : 0;
    /* Objects never move, so what the peak left partly empty may stay so. */
    if (limit == 0 || (watch->peak_reachable + waiting + bytes) * 3 / 2 + 4 * MIB < limit) {
        monitor_fail(watch, "%s of %zu bytes was refused under a hard limit of %zu KiB", call, bytes,
                     limit / KIB);
    }
    gc_set_option(GC_OPT_HARD_LIMIT, (int64_t)(limit + limit / 4));
    after_long_call(watch);
}

void check_resident_memory(const monitor *watch) {
    /* The test has its own tables, and code that was not resident at the start. */
    const struct mallinfo2 own = mallinfo2();
    const size_t others = watch->resident_at_start + own.arena + own.hblkhd + 2 * MIB;
    const size_t resident = resident_bytes();
    if (resident > others + watch->last.committed_bytes * 21 / 20) {
        monitor_fail(watch, "%zu KiB is resident, of which the test has %zu", resident / KIB, others / KIB);
    }
    if (peak_resident_bytes() > others + watch->allowed) {
        monitor_fail(watch, "%zu KiB was resident, of which the test has %zu, and the heap may hold %zu",
                     peak_resident_bytes() / KIB, others / KIB, watch->allowed / KIB);
    }
}

void monitor_gain(monitor *watch, size_t bytes) {
    watch->reachable += bytes;
    watch->churned += bytes;
    if (watch->reachable > watch->peak_reachable) {
        watch->peak_reachable = watch->reachable;
        watch->allowed = allowed_memory(watch);
    }
}

void monitor_lose(monitor *watch, size_t bytes) {
    watch->reachable -= bytes;
    watch->recent_garbage[1] = watch->recent_garbage[0];
    watch->recent_garbage[0] = bytes;
}

/* Once the list is full, the latest deaths take turns in its last place: a major is likeliest to miss those.
 */
void monitor_bury(monitor *watch, witness object, bool is_finalizable) {
    const bool is_full = watch->corpse_count == CORPSES_MAX;
    watch->corpse_count += !is_full;
    /* A shared heap may get to a released handle only after a major has started. */
    const unsigned majors = (is_finalizable ? 2U : 1U) + (option(GC_OPT_SHARED) ? 1U : 0U);
    watch->corpses[watch->corpse_count - 1] = (corpse){.object = object,
                                                       .majors_left = majors,
                                                       .is_finalizable = is_finalizable,
                                                       .epoch = gc_stats().epochs};
}

void monitor_forget_the_dead(monitor *watch) {
    watch->corpse_count = 0;
}
