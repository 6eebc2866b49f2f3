/* A copy of a heap's statistics that any thread may read, for gc_write_metrics. Each number is read whole,
 * but they need not all be from the same moment. */
#ifndef GENGC_SCHEDULE_PUBLISHED_H
#define GENGC_SCHEDULE_PUBLISHED_H

#include "base/units.h"

#include <gengc/gc.h>

#include <stdatomic.h>

enum { PAUSE_BUCKETS = 12 };

/* The upper bounds of the buckets of pauses. One more bucket has no bound. Each pause is in only one
 * bucket. */
extern const nanoseconds pause_bounds[PAUSE_BUCKETS];

typedef struct {
    gc_statistics totals;
    uint64_t soft_limit;
    uint64_t hard_limit;
    uint64_t minor_threshold;
    uint64_t major_threshold;
    uint64_t pause_buckets[PAUSE_BUCKETS + 1];
} heap_figures;

typedef struct {
    _Atomic uint64_t words[sizeof(heap_figures) / sizeof(uint64_t)];
} published_state;

void published_write(published_state *published, const heap_figures *figures);
heap_figures published_read(const published_state *published);

#endif
