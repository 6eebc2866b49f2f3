#include "schedule/policy.h"

#include "base/compiler.h"

enum {
    /* The size of the young generation for each microsecond of max_pause. At worst it is all cells of 32
     * bytes that survive, and then a minor takes 0.6 of a slice. */
    YOUNG_BYTES_PER_MICROSECOND = 512,
    /* Up to this stepsize a slice stays within max_pause. A larger one is a request for longer slices. */
    BOUNDED_STEPSIZE = 16,
    /* A major starts when the heap has grown by half. Even with what is allocated while it runs, that is well
     * within the 2.5 times that docs/limits.md promises, and leaves room for blocks that are partly empty. */
    AUTO_MAJOR_PERCENT = 50,
    /* For a heap that shows no sign of cycles. It is the most that keeps the promise if all the growth is
     * garbage after all. */
    PATIENT_MAJOR_PERCENT = 100,
    /* A heap of large objects is little work to mark, so its major need not take a long window. It does at
     * least one unit of work for this many bytes allocated. */
    BYTES_PER_WORK_MAX = 12
};

/* Past this the young generation leaves the processor's cache, and a longer pause buys nothing. */
static const size_t auto_minor_max = MIB;
static const size_t effectively_endless = SIZE_MAX / 4;

static size_t option(const settings *options, gc_option which) {
    return (size_t)options->value[which];
}

static bool is_incremental_mode(const settings *options) {
    return option(options, GC_OPT_MODE) == GC_INCREMENTAL;
}

static size_t percent_of(size_t whole, size_t percent) {
    return whole * percent / 100;
}

/* A thread may have to wait for one step, and then take one itself, within the 300 microseconds that
 * background=on aims at. */
work_units policy_step(const settings *options) {
    const work_units slice = policy_slice(options);
    return option(options, GC_OPT_SHARED) ? min_size(slice / 2, 40 * (work_units)WORK_PER_MICROSECOND)
                                          : slice;
}

static minor_thresholds unbounded_minor(size_t at_scope_end, size_t forced) {
    return (minor_thresholds){.at_scope_end = at_scope_end,
                              .forced = forced,
                              .large_divisor = 1,
                              .young_work = WORK_UNBOUNDED,
                              .aging_work = WORK_UNBOUNDED};
}

/* A large payload is no more work for a minor than a small object, and the program often touches little of
 * it. So the young generation may take more of those: up to a quarter of the heap, or of the room under the
 * soft limit, and at most 32 times its usual size.
 *
 * A thread of a shared heap takes only 1 to 4 MiB. What it frees has to fit in its stock of runs, and what it
 * drops comes back an epoch at a time, and has to fit in the heap's run cache. Runs that do not are joined
 * and cut anew, after which other pages of theirs are touched. */
static size_t large_divisor(const settings *options, size_t live_bytes, size_t room) {
    const bool is_shared = option(options, GC_OPT_SHARED);
    return min_size(max_size(min_size(live_bytes, room) / 4 / auto_minor_max, is_shared ? 4 : 1),
                    is_shared ? 16 : 32);
}

minor_thresholds policy_minor(const settings *options, size_t heap_bytes, size_t major_due_bytes) {
    size_t bytes = min_size(option(options, GC_OPT_MINOR_BYTES), effectively_endless);
    if (option(options, GC_OPT_MINOR_PERCENT)) {
        bytes =
            max_size(percent_of(min_size(heap_bytes, major_due_bytes), option(options, GC_OPT_MINOR_PERCENT)),
                     MINOR_FLOOR_BYTES);
    }
    const size_t limit = policy_soft_limit(options);
    if (limit) {
        /* Half of the room that is left, but not so little that the heap does nothing but minors. */
        bytes =
            min_size(bytes, max_size(excess(limit, heap_bytes) / 2, max_size(limit / 64, MINOR_FLOOR_BYTES)));
    }
    if (bytes) {
        minor_thresholds chosen = unbounded_minor(bytes, bytes);
        /* With nothing young, a minor is only the moment for early freeing. */
        chosen.fits_pause = is_incremental_mode(options);
        return chosen;
    }
    bytes =
        min_size(policy_slice(options) / WORK_PER_MICROSECOND * YOUNG_BYTES_PER_MICROSECOND, auto_minor_max);
    /* Little survives at the end of a scope, so a minor there is worth having four times as often. */
    const size_t at_scope_end = bytes / 4;
    if (option(options, GC_OPT_VERIFY)) {
        /* verify reads the whole heap at each collection. This keeps its total cost linear. */
        return unbounded_minor(max_size(at_scope_end, heap_bytes / 4), max_size(bytes, heap_bytes / 4));
    }
    /* Links and side records get half a slice of the minor. Nodes that stay young get only a quarter of that,
     * because early freeing has to go over them twice more. */
    const work_units young_work = bytes / YOUNG_BYTES_PER_MICROSECOND * WORK_PER_MICROSECOND / 2;
    /* What survives a minor of a shared heap is handed over in one step, so its minors come sooner. */
    const size_t sooner = option(options, GC_OPT_SHARED) ? 4 : 1;
    return (minor_thresholds){.at_scope_end = min_size(at_scope_end, bytes / sooner / 2),
                              .forced = bytes / sooner,
                              .young_work = young_work,
                              .aging_work = young_work / 4,
                              .large_divisor = large_divisor(options, min_size(heap_bytes, major_due_bytes),
                                                             limit ? excess(limit, heap_bytes) : SIZE_MAX),
                              .fits_pause = true};
}

bool policy_majors_are_continuous(const settings *options) {
    return is_incremental_mode(options) && option(options, GC_OPT_CYCLE_PERCENT) <= 100;
}

bool policy_major_is_auto(const settings *options) {
    return !is_incremental_mode(options) && option(options, GC_OPT_MAJOR_PERCENT) == 0 &&
           option(options, GC_OPT_MAJOR_BYTES) == 0;
}

/* A sliced major before the hard limit spares the program the whole one at it. It starts when half of the
 * room is taken, but a heap that is nearly full does not mark all the time. A soft limit that holds
 * takes the place of that. */
static size_t within_hard_limit(const settings *options, size_t growth, size_t used) {
    const size_t limit = option(options, GC_OPT_HARD_LIMIT);
    const size_t soft = option(options, GC_OPT_SOFT_LIMIT);
    const bool soft_holds = soft && soft + soft / 8 < limit && used < soft + soft / 8;
    return limit && !soft_holds ? min_size(growth, max_size(excess(limit, used) / 2, limit / 16)) : growth;
}

/* 0 unless the program chose a percent. */
static size_t chosen_percent(const settings *options) {
    return is_incremental_mode(options) ? excess(option(options, GC_OPT_CYCLE_PERCENT), 100)
                                        : option(options, GC_OPT_MAJOR_PERCENT);
}

static size_t chosen_growth(const settings *options, size_t live_bytes) {
    if (policy_major_is_auto(options)) {
        return max_size(percent_of(live_bytes, AUTO_MAJOR_PERCENT), AUTO_MAJOR_FLOOR_BYTES);
    }
    if (!is_incremental_mode(options) && option(options, GC_OPT_MAJOR_BYTES)) {
        return min_size(option(options, GC_OPT_MAJOR_BYTES), effectively_endless);
    }
    return max_size(percent_of(live_bytes, chosen_percent(options)), MAJOR_FLOOR_BYTES);
}

/* The lowest estimate of live bytes that is allowed. If all that was left is really garbage, the next
 * threshold is then at most a quarter of it whatever the percent, so each round of garbage is smaller than
 * the last. */
size_t policy_least_live(const settings *options, size_t left_bytes) {
    return left_bytes / 4 * 100 / max_size(chosen_percent(options), 100);
}

size_t policy_major_growth(const settings *options, size_t live_bytes, size_t used) {
    return within_hard_limit(options, chosen_growth(options, live_bytes), used);
}

/* A program that sets a small threshold means it for its objects, so side records need more growth to reach
 * this one. */
size_t policy_total_growth(const settings *options, size_t live_bytes, size_t used) {
    const size_t least = policy_major_is_auto(options)
                             ? 0
                             : max_size(percent_of(live_bytes, AUTO_MAJOR_PERCENT), MAJOR_FLOOR_BYTES);
    return within_hard_limit(options, max_size(chosen_growth(options, live_bytes), least), used);
}

size_t policy_patient_growth(const settings *options, size_t live_bytes, size_t used) {
    const size_t patient = policy_major_is_auto(options) ? percent_of(live_bytes, PATIENT_MAJOR_PERCENT) : 0;
    return max_size(policy_total_growth(options, live_bytes, used),
                    within_hard_limit(options, patient, used));
}

/* Marking once for every 32 thresholds of allocation costs a few percent of the time. Each such major that
 * finds little makes the next wait four times as long, up to sixteen times. */
uint64_t policy_stale_after(size_t live_bytes, size_t major_growth, unsigned fruitless_majors) {
    const size_t factor = (size_t)32 << 2 * min_size(fruitless_majors, 2);
    return min_size(max_size(major_growth, live_bytes / 2), effectively_endless / factor) * factor;
}

/* The wait doubles up to 64 periods, which is about ten minutes by default: a dead cycle still goes some
 * time. */
unsigned policy_idle_periods(unsigned fruitless_majors) {
    return 1U << min_size(fruitless_majors, 6);
}

major_pace policy_major_pace(const settings *options, size_t live_bytes, size_t used, work_units estimate) {
    /* The heap may grow by half a threshold while the major runs. Aiming at a quarter leaves a margin for an
     * estimate that is too low. */
    size_t window =
        min_size(policy_major_growth(options, live_bytes, used), max_size(live_bytes, MAJOR_FLOOR_BYTES)) / 4;
    if (policy_soft_limit(options)) {
        window = min_size(window, max_size(excess(policy_soft_limit(options), used) / 2, MINOR_FLOOR_BYTES));
    }
    /* However small the threshold is, the program has to get on during a major. If one major follows another,
     * that is all the time it has. */
    window = max_size(window, policy_majors_are_continuous(options) ? live_bytes / 4 : live_bytes / 32);
    window = min_size(window, max_size(estimate, 1) * BYTES_PER_WORK_MAX);
    window = max_size(window * 100 / option(options, GC_OPT_STEPMUL), 1);

    major_pace pace = {.work_per_byte = (double)estimate / (double)window,
                       .interval = (size_t)1 << option(options, GC_OPT_STEPSIZE),
                       .window = window,
                       .slice_max = WORK_UNBOUNDED};
    if (option(options, GC_OPT_STEPSIZE) <= BOUNDED_STEPSIZE) {
        pace.slice_max = policy_slice(options);
        if (pace.work_per_byte * (double)pace.interval > (double)pace.slice_max) {
            pace.interval = max_size((size_t)((double)pace.slice_max / pace.work_per_byte), 1);
        }
    }
    return pace;
}

/* Enough to mark twice as many bytes of the smallest cells. */
work_units policy_large_share(size_t allocated) {
    return allocated >= 128 * KIB
               ? 2 * (min_size(allocated, effectively_endless) / 32) * (COST_COLD + 2 * COST_SHADE)
               : 0;
}

work_units policy_major_work_in_spare_time(const settings *options) {
    const size_t stepsize = option(options, GC_OPT_STEPSIZE);
    const work_units work = policy_slice(options);
    if (stepsize <= BOUNDED_STEPSIZE) {
        return max_size(work >> (BOUNDED_STEPSIZE - stepsize), COST_CHASED);
    }
    return work << min_size(stepsize - BOUNDED_STEPSIZE, highest_bit(WORK_UNBOUNDED) - highest_bit(work));
}

/* An eighth of a slice, if every change is to a link set. */
size_t policy_link_cache_length(const settings *options, size_t most) {
    return min_size(policy_slice(options) / 8 / (COST_TABLE + 2 * COST_WARM), most);
}

/* A third of a slice, if every entry has been counted. */
size_t policy_stack_capacity(const settings *options, size_t most) {
    return min_size(policy_slice(options) / 3 / (COST_CHASED + COST_COLD), most);
}

/* The last eighth leaves time for a major to end before the limit is reached. */
bool policy_is_near_soft_limit(const settings *options, size_t bytes) {
    const size_t limit = policy_soft_limit(options);
    return limit && bytes >= limit - limit / 8;
}

/* Collecting may take 45% of the time, which is just under the half that is promised. It cannot be much less,
 * because minors alone can take a third. */
bool policy_has_time_to_collect(nanoseconds collecting, nanoseconds elapsed) {
    return collecting <= elapsed / 20 * 9;
}

/* The young objects of all threads, and the free cells that each keeps for twice as many, then take about a
 * tenth of the limit. */
minor_thresholds policy_minor_within(minor_thresholds usual, size_t leeway, size_t threads) {
    const size_t least = 16 * KIB;
    const size_t most = max_size(leeway / max_size(threads, 2) * 4, least);
    if (usual.fits_pause && usual.forced > most) {
        usual.at_scope_end = min_size(usual.at_scope_end, most / 2);
        usual.forced = most;
    }
    return usual;
}
