#include "collect/policy.h"

#include "base/compiler.h"

/* What fits a microsecond of max_pause. Each leaves room for the others in the same pause, and assumes the
 * worst: that the smallest objects all survive, and that most visits miss the cache. */
enum { YOUNG_BYTES_PER_US = 512, WORK_PER_US = 6, RELEASED_BYTES_PER_US = 512 };

/* Up to this stepsize a slice stays within max_pause. A larger one is a request for longer slices. */
enum { BOUNDED_STEPSIZE = 16, SLICE_WORK_MIN = 4, BYTES_PER_WORK_MAX = 32 };

/* Past this the young generation leaves the processor's cache, and a longer pause buys nothing. */
static const size_t auto_minor_max = MIB;
static const size_t effectively_endless = SIZE_MAX / 4;

static size_t option(const settings *options, gc_option which) {
    return (size_t)options->value[which];
}

static size_t max_pause_us(const settings *options) {
    return min_size(option(options, GC_OPT_MAX_PAUSE_US), UINT32_MAX);
}

static size_t percent_of(size_t whole, size_t percent) {
    return whole * percent / 100;
}

bool policy_minor_is_auto(const settings *options) {
    return option(options, GC_OPT_MINOR_BYTES) == 0 && option(options, GC_OPT_MINOR_PERCENT) == 0;
}

minor_thresholds policy_minor(const settings *options, size_t heap_bytes) {
    size_t bytes = min_size(option(options, GC_OPT_MINOR_BYTES), effectively_endless);
    if (option(options, GC_OPT_MINOR_PERCENT)) {
        bytes = max_size(percent_of(heap_bytes, option(options, GC_OPT_MINOR_PERCENT)), MINOR_FLOOR_BYTES);
    }
    const size_t limit = option(options, GC_OPT_SOFT_LIMIT);
    if (limit) {
        bytes =
            min_size(bytes, max_size(excess(limit, heap_bytes) / 2, max_size(limit / 64, MINOR_FLOOR_BYTES)));
    }
    if (bytes) {
        return (minor_thresholds){bytes, bytes};
    }
    bytes = min_size(max_pause_us(options) * YOUNG_BYTES_PER_US, auto_minor_max);
    /* verify reads the whole heap at each collection. This keeps its total cost linear. */
    const size_t verified = option(options, GC_OPT_VERIFY) ? heap_bytes / 4 : 0;
    return (minor_thresholds){max_size(bytes / 4, verified), max_size(bytes, verified)};
}

bool policy_never_waits(const settings *options) {
    return option(options, GC_OPT_MODE) == GC_INCREMENTAL && option(options, GC_OPT_CYCLE_PERCENT) <= 100;
}

size_t policy_major_growth(const settings *options, size_t live_bytes, size_t used) {
    const bool incremental = option(options, GC_OPT_MODE) == GC_INCREMENTAL;
    const size_t percent = incremental ? excess(option(options, GC_OPT_CYCLE_PERCENT), 100)
                                       : option(options, GC_OPT_MAJOR_PERCENT);
    size_t growth = max_size(percent_of(live_bytes, percent), MAJOR_FLOOR_BYTES);
    if (!incremental && option(options, GC_OPT_MAJOR_BYTES)) {
        growth = min_size(option(options, GC_OPT_MAJOR_BYTES), effectively_endless);
    }
    /* A sliced major before the hard limit spares the program the whole one at it. */
    const size_t limit = option(options, GC_OPT_HARD_LIMIT);
    return limit ? min_size(growth, max_size(excess(limit, used) / 2, limit / 16)) : growth;
}

size_t policy_side_bytes_due(size_t live_side_bytes, size_t major_growth) {
    return live_side_bytes + max_size(max_size(live_side_bytes, major_growth), 2 * MAJOR_FLOOR_BYTES);
}

/* Each such major that finds little makes the next wait four times as long, twice over. */
uint64_t policy_stale_after(size_t live_bytes, size_t major_growth, unsigned fruitless_majors) {
    const size_t factor = (size_t)32 << 2 * min_size(fruitless_majors, 2);
    return min_size(max_size(major_growth, live_bytes / 2), effectively_endless / factor) * factor;
}

major_pace policy_major_pace(const settings *options, size_t live_bytes, size_t used, size_t estimated_work) {
    /* A quarter of the threshold leaves a margin for the estimate, of the half that a heap may overshoot. */
    size_t window =
        min_size(policy_major_growth(options, live_bytes, used), max_size(live_bytes, 4 * MIB)) / 4;
    if (option(options, GC_OPT_SOFT_LIMIT)) {
        window = min_size(window, max_size(excess(option(options, GC_OPT_SOFT_LIMIT), used) / 2, 64 * KIB));
    }
    window = max_size(window, policy_never_waits(options) ? live_bytes / 4 : live_bytes / 32);
    /* A small heap still has a nursery to sweep and trim, which the estimate leaves out. */
    window = min_size(window, max_size(estimated_work, 1) * BYTES_PER_WORK_MAX);
    window = max_size(window * 100 / option(options, GC_OPT_STEPMUL), 1);

    major_pace pace = {.work_per_byte = (double)estimated_work / (double)window,
                       .interval = (size_t)1 << option(options, GC_OPT_STEPSIZE),
                       .window = window,
                       .slice_max = effectively_endless};
    if (option(options, GC_OPT_STEPSIZE) <= BOUNDED_STEPSIZE) {
        pace.slice_max = policy_pause_work(options);
        if (pace.work_per_byte * (double)pace.interval > (double)pace.slice_max) {
            pace.interval = max_size((size_t)((double)pace.slice_max / pace.work_per_byte), 1);
        }
    }
    return pace;
}

size_t policy_pause_work(const settings *options) {
    return max_pause_us(options) * WORK_PER_US;
}

size_t policy_step_work(const settings *options) {
    const size_t stepsize = option(options, GC_OPT_STEPSIZE);
    const size_t work = policy_pause_work(options);
    if (stepsize <= BOUNDED_STEPSIZE) {
        return max_size(work >> (BOUNDED_STEPSIZE - stepsize), SLICE_WORK_MIN);
    }
    return work << min_size(stepsize - BOUNDED_STEPSIZE, 61 - highest_bit(work));
}

size_t policy_release_bytes(const settings *options) {
    return max_size(max_pause_us(options) * RELEASED_BYTES_PER_US, 64 * KIB);
}

bool policy_is_near_soft_limit(const settings *options, size_t bytes) {
    const size_t limit = option(options, GC_OPT_SOFT_LIMIT);
    return limit && bytes >= limit - limit / 8;
}

bool policy_presses(const settings *options, size_t used, uint64_t collecting_ns, uint64_t elapsed_ns) {
    /* Both times run from the start of the last major, so this is the share in the long run. Minors alone can
     * take a third, and must leave room for majors. */
    return policy_is_near_soft_limit(options, used) && collecting_ns <= elapsed_ns / 20 * 9;
}
