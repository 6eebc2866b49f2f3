/* The lines that log=on and verify=on print to stderr. Nothing here changes errno. */
#ifndef GENGC_INSPECT_LOG_H
#define GENGC_INSPECT_LOG_H

#include "schedule/observer.h"

/* The largest scope, as the last few collections have seen it. */
typedef struct {
    uintptr_t frame; /* it may be gone, so it is only compared */
    size_t first_entries;
    size_t entries;
    unsigned growths;
    bool warned;
} scope_trend;

/* The finalizers that have been seen waiting since one last ran. */
typedef struct {
    uint64_t runs;
    size_t first_waiting;
    bool warned;
} finalizer_trend;

/* All zeros at first. */
typedef struct {
    scope_trend scope;
    finalizer_trend finalizers;
} log_state;

void log_collection(const gc_heap *heap, const collection_record *record);

/* These two follow each collection, and each warns at most once for a heap: of a scope that never stops
 * growing, and of finalizers that pile up because the program makes no call that runs them. */
void log_growing_scope(log_state *log, const gc_heap *heap);
void log_waiting_finalizers(log_state *log, const gc_heap *heap);

#endif
