/* Work in the units that gc_stats counts, and how much of it max_pause allows. */
#ifndef GENGC_TESTS_SLICES_H
#define GENGC_TESTS_SLICES_H

#include <gengc/gc.h>

/* As docs/limits.md states them. */
enum { UNITS_PER_MICROSECOND = 40, RELEASED_BYTES_PER_UNIT = 32 };

static inline uint64_t slice_of_work(void) {
    return (uint64_t)gc_get_option(GC_OPT_MAX_PAUSE_US) * UNITS_PER_MICROSECOND;
}

static inline uint64_t work_of(const gc_statistics *figures) {
    return figures->minor_work + figures->major_work + figures->early_free_work + figures->upkeep_work;
}

#endif
