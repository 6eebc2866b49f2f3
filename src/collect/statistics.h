/* The figures of a heap, and the timing of its pauses. */
#ifndef GENGC_COLLECT_STATISTICS_H
#define GENGC_COLLECT_STATISTICS_H

#include "collect/collector.h"

/* The upper bounds of the pause histogram. The last bucket has none. Buckets are not cumulative. */
extern const nanoseconds pause_bounds[PAUSE_BUCKETS];

gc_statistics statistics_of(const collector *gc);
/* Of every kind, ever. */
uint64_t statistics_total_work(const collector *gc);
void statistics_add_pause(collector *gc, nanoseconds length);

/* Updates the copy that other threads read. That happens at least every 256 KiB of allocation, and after
 * every major and explicit collection. */
void statistics_publish(collector *gc);
gc_statistics statistics_read_published(const published_statistics *published,
                                        uint64_t pause_buckets[PAUSE_BUCKETS + 1]);

#endif
