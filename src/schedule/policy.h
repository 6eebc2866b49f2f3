/* Turns the options into thresholds and rates. It has no state, and each of its constants has its reason
 * beside it. */
#ifndef GENGC_SCHEDULE_POLICY_H
#define GENGC_SCHEDULE_POLICY_H

#include "base/units.h"
#include "mutator/budget.h"
#include "options/settings.h"

/* Percent thresholds never go below these, so that a small heap does not thrash. */
#define MINOR_FLOOR_BYTES ((size_t)64 << 10)
#define MAJOR_FLOOR_BYTES ((size_t)4 << 20)
/* The floor of major=auto, which must leave room in the 8 MiB that a small heap may have beyond its data. */
#define AUTO_MAJOR_FLOOR_BYTES ((size_t)2 << 20)

/* A slice is the work that fits in max_pause. No call does more than two of these. */
static inline work_units policy_slice(const settings *options) {
    return min_size((size_t)options->value[GC_OPT_MAX_PAUSE_US], UINT32_MAX) * WORK_PER_MICROSECOND;
}

/* The work that is done without a break. In a shared heap other threads may be waiting for the lock, so there
 * it is a small part of a slice. */
work_units policy_step(const settings *options);

static inline work_units policy_search_step(const settings *options) {
    return policy_slice(options) / 2;
}

/* A threshold in percent is a share of `heap_bytes`, or of `major_due_bytes` if that is less. The part of a
 * heap beyond that is probably garbage, and a young generation that grew with it would add more garbage
 * before each major. */
minor_thresholds policy_minor(const settings *options, size_t heap_bytes, size_t major_due_bytes);

/* The thresholds of each thread near a limit. `leeway` is from pressure.h. */
minor_thresholds policy_minor_within(minor_thresholds usual, size_t leeway, size_t threads);

/* An object with a finalizer or destructor counts as this much towards a minor, so one comes after a few
 * dozen. */
#define BYTES_PER_ARMING ((size_t)4 << 10)

/* A major does `work_per_byte` for each byte that the heap takes, in a slice every `interval` bytes, and so
 * ends within `window` bytes. */
typedef struct {
    double work_per_byte;
    size_t interval;
    size_t window;
    work_units slice_max;
} major_pace;

/* Whether each major is to start as soon as the last has ended. */
bool policy_majors_are_continuous(const settings *options);
bool policy_major_is_auto(const settings *options);
/* Of what a major has left, the least that is taken to be alive, however much finalizers seem to have
 * kept. */
size_t policy_least_live(const settings *options, size_t left_bytes);
/* How much may be added to `live_bytes` before a major is due. `used` is all that the hard limit counts. */
size_t policy_major_growth(const settings *options, size_t live_bytes, size_t used);
/* How much objects may grow together with their links and side records. */
size_t policy_total_growth(const settings *options, size_t live_bytes, size_t used);
/* What takes the place of policy_total_growth in a heap that shows no sign of cyclic garbage. Only major=auto
 * makes a difference. */
size_t policy_patient_growth(const settings *options, size_t live_bytes, size_t used);
/* The allocation after which a major looks for dead cycles in an old generation that has not grown. */
uint64_t policy_stale_after(size_t live_bytes, size_t major_growth, unsigned fruitless_majors);
/* How many periods of `idle` lie between two majors of a quiet heap. */
unsigned policy_idle_periods(unsigned fruitless_majors);
major_pace policy_major_pace(const settings *options, size_t live_bytes, size_t used, work_units estimate);

/* The work on a major that one allocation may do beyond its slice, when memory is at stake. 0 for all but
 * large ones. */
work_units policy_large_share(size_t allocated);

/* The work of one slice of a major in gc_step. */
work_units policy_major_work_in_spare_time(const settings *options);

/* Any call may have to flush the link cache or pack its stack. Their sizes keep that to a small part of a
 * slice. */
size_t policy_link_cache_length(const settings *options, size_t most);
size_t policy_stack_capacity(const settings *options, size_t most);

/* The limit that the collector tries to stay under, or 0. */
static inline size_t policy_soft_limit(const settings *options) {
    const int64_t *const value = options->value;
    return value[GC_OPT_SOFT_LIMIT] || value[GC_OPT_HARD_LIMIT] ? (size_t)value[GC_OPT_SOFT_LIMIT]
                                                                : options->implied_limit;
}

static inline size_t policy_lowest_limit(const settings *options) {
    const size_t soft = policy_soft_limit(options);
    const size_t hard = (size_t)options->value[GC_OPT_HARD_LIMIT];
    return soft && hard ? min_size(soft, hard) : soft + hard;
}

/* Whether the soft limit may have another major. Both times are counted from the start of the last one. */
bool policy_has_time_to_collect(nanoseconds collecting, nanoseconds elapsed);
bool policy_is_near_soft_limit(const settings *options, size_t bytes);

#endif
