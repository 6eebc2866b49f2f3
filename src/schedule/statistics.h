/* Counts collections and pauses, and gathers gc_statistics from the modules that know the rest. */
#ifndef GENGC_SCHEDULE_STATISTICS_H
#define GENGC_SCHEDULE_STATISTICS_H

#include "collect/heap.h"
#include "schedule/published.h"
#include "schedule/roster.h"

typedef struct {
    heap_figures counted; /* only the collections and the pauses are filled in */
    published_state published;
    const roster_state *roster;
} statistics_state;

/* `statistics` is all zeros. */
void statistics_init(statistics_state *statistics, const roster_state *roster);

/* Returns how many of that kind there have been now. */
uint64_t statistics_add_collection(statistics_state *statistics, bool is_major);
void statistics_add_pause(statistics_state *statistics, nanoseconds length);

gc_statistics statistics_of(const statistics_state *statistics, const gc_heap *heap);
/* Updates the copy that other threads read. The scheduler does so as the program allocates, and
 * after every major and every explicit collection. */
void statistics_publish(statistics_state *statistics, const gc_heap *heap);

/* Of every kind, ever. */
uint64_t total_work_done(const gc_heap *heap);

#endif
