/* Counts a heap's collections and pauses, tells an observer of each collection, and gathers gc_statistics
 * from the modules that know the rest. */
#ifndef GENGC_COLLECT_STATISTICS_H
#define GENGC_COLLECT_STATISTICS_H

#include "collect/heap.h"

#include <stdatomic.h>

/* Why a collection runs. docs/options.md says what each means to a program. */
typedef enum {
    CAUSE_NONE,
    CAUSE_THRESHOLD,
    CAUSE_SCOPE_END,
    CAUSE_BACKLOG,
    CAUSE_EPOCH,
    CAUSE_LINKS,
    CAUSE_STALE,
    CAUSE_WEAK_READ,
    CAUSE_FINALIZERS,
    CAUSE_CYCLE,
    CAUSE_IDLE,
    CAUSE_REQUESTED,
    CAUSE_SOFT_LIMIT,
    CAUSE_HARD_LIMIT,
    CAUSE_OUT_OF_MEMORY,
    CAUSE_STRESS,
    CAUSE_GC_STEP,
    CAUSE_GC_COLLECT,
    CAUSE_GC_COLLECT_MINOR,
    CAUSE_GC_FREEZE
} cause;

typedef enum { A_MINOR, A_MAJOR } collection_kind;

typedef struct {
    bool is_major;
    uint64_t number; /* among the collections of its kind, from 1 */
    cause why;
    size_t bytes_before;
    size_t bytes_after;
    uint64_t promoted;
    uint64_t slices;
    nanoseconds slice_started;
    nanoseconds pause_ns; /* for a major, of its longest slice */
} collection_record;

/* How the options verify and log, and gc_on_collection, get to see each collection. Either function may be
 * NULL. They change no link or hold, except by flushing the link cache. */
typedef struct {
    void (*before)(gc_heap *heap);
    void (*after)(void *context, const gc_heap *heap, const collection_record *record);
    void *context;
} collection_observer;

enum { PAUSE_BUCKETS = 12 };

/* The upper bounds of the buckets of pauses. One more bucket has no bound. */
extern const nanoseconds pause_bounds[PAUSE_BUCKETS];

typedef struct {
    gc_statistics totals;
    uint64_t soft_limit;
    uint64_t hard_limit;
    uint64_t minor_threshold;
    uint64_t major_threshold;
    uint64_t pause_buckets[PAUSE_BUCKETS + 1]; /* each pause is in only one */
} heap_figures;

enum { FIGURE_WORDS = sizeof(heap_figures) / sizeof(uint64_t) };

typedef struct statistics_state {
    /* A copy of the figures that any thread may read, for gc_write_metrics. Each number is read whole, but
     * they need not all be from the same moment. */
    _Atomic uint64_t exported[FIGURE_WORDS];
    heap_figures counted; /* has only what this module is told; `allocated_bytes` is that of the threads */
    collection_observer observer;
    collection_record under_way[2]; /* by collection_kind */
} statistics_state;

/* As the log prints it. */
const char *cause_name(cause why);

/* Returns the observer that it replaces. */
collection_observer statistics_observe(gc_heap *heap, collection_observer observer);

/* A collection begins with its first slice, and ends with its last. A minor has only one. */
void statistics_begin_collection(gc_heap *heap, collection_kind kind, cause why);
void statistics_begin_slice(gc_heap *heap, collection_kind kind);
void statistics_end_slice(gc_heap *heap, collection_kind kind);
void statistics_end_collection(gc_heap *heap, collection_kind kind);

void statistics_add_pause(gc_heap *heap, nanoseconds length);
/* For what a thread of a shared heap has done without the lock: each of its minors was a pause. */
void statistics_add_thread(gc_heap *heap, uint64_t allocated, const nanoseconds *minors, size_t minor_count);
void statistics_add_pressure_call(gc_heap *heap, size_t excess);

/* All but the figures of threads and the lock, which the thread registry has. */
gc_statistics statistics_gather(const gc_heap *heap);
void statistics_export(gc_heap *heap, gc_statistics totals, size_t minor_threshold, size_t major_threshold);
heap_figures statistics_read_exported(const statistics_state *statistics);

/* The work of every kind that the collector has ever done. */
uint64_t statistics_total_work(const gc_heap *heap);

/* The bytes ever allocated, which serve the scheduler as a clock. */
static inline uint64_t statistics_allocated(const gc_heap *heap) {
    return heap->statistics->counted.totals.allocated_bytes + budget_allocated(&heap->mutator.budget);
}

#endif
