/* The heap that this thread's calls act on. */
#ifndef GENGC_API_CURRENT_H
#define GENGC_API_CURRENT_H

#include "collect/heap.h"

/* Never NULL: a thread without a heap has no_mutator. */
extern HIDDEN _Thread_local mutator_state *current_mutator TLS_MODEL;

/* NULL if there is none. */
static inline gc_heap *current_heap(void) {
    return current_mutator->heap;
}

/* The same, and it reports that there is none. */
gc_heap *heap_for_call(const char *call);

/* Where errors go, which is NULL without a heap. */
static inline const reporter *current_reporter(void) {
    return current_heap() ? &current_heap()->graph.errors : NULL;
}

#endif
