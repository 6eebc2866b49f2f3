/* How the options verify and log, and gc_on_collection, get to see each collection. */
#ifndef GENGC_SCHEDULE_OBSERVER_H
#define GENGC_SCHEDULE_OBSERVER_H

#include "base/units.h"
#include "collect/heap.h"
#include "schedule/cause.h"

typedef struct {
    bool is_major;
    uint64_t number; /* among the collections of its kind, from 1 */
    cause why;
    size_t bytes_before;
    size_t bytes_after;
    uint64_t promoted;
    uint64_t slices;
    nanoseconds pause_ns; /* for a major, of its longest slice */
} collection_record;

/* Either function may be NULL. They change no link or hold, except by flushing the link cache. */
typedef struct {
    void (*before)(gc_heap *heap);
    void (*after)(void *context, const gc_heap *heap, const collection_record *record);
    void *context;
} collection_observer;

#endif
