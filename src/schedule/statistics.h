/* Counts collections and pauses, and gathers gc_statistics from the modules that know the rest. */
#ifndef GENGC_SCHEDULE_STATISTICS_H
#define GENGC_SCHEDULE_STATISTICS_H

#include "schedule/ledger.h"
#include "schedule/published.h"
#include "schedule/roster.h"

typedef struct {
    heap_figures counted; /* only what the functions below are told is filled in */
    published_state published;
    const ledger_state *ledger;
    const roster_state *roster;
} statistics_state;

/* `statistics` is all zeros. */
void statistics_init(statistics_state *statistics, const ledger_state *ledger, const roster_state *roster);

/* Returns how many of that kind there have been now. */
uint64_t statistics_add_collection(statistics_state *statistics, bool is_major);
void statistics_add_pause(statistics_state *statistics, nanoseconds length);
void statistics_add_pressure_call(statistics_state *statistics);
/* Adds, modulo 2^64, to what the ledger has as allocated. */
void statistics_correct_allocated(statistics_state *statistics, size_t correction);
void statistics_note_thresholds(statistics_state *statistics, size_t minor, size_t major);

gc_statistics statistics_of(const statistics_state *statistics, const gc_heap *heap);
/* Updates the copy that other threads read. The scheduler does so as the program allocates, and
 * after every major and every explicit collection. */
void statistics_publish(statistics_state *statistics, const gc_heap *heap);

/* Of every kind, ever. */
uint64_t total_work_done(const gc_heap *heap);

#endif
