/* The life of a heap in its process: making it, changing its options and freeing it, and the list of all
 * heaps, which is for gc_write_metrics, for a debugger, for fork and for the unloading of a plugin. */
#ifndef GENGC_CALLS_HOST_H
#define GENGC_CALLS_HOST_H

#include "calls/store.h"
#include "inspect/observe.h"
#include "inspect/reports.h"

/* A heap, with what the folders after collect/ keep of it. */
typedef struct {
    /* Other threads read these under the lock of the list, which no collection takes. */
    list_link in_list;
    uint64_t serial; /* 1 for the first heap of the process */
    char name[HEAP_NAME_MAX + 1];

    observation_state observation;
    _Atomic(void *) context;
    bool is_ending; /* its last finalizers are running */
    statistics_state statistics;
    gc_heap heap;
    scheduler_state scheduler;
    threads_state threads;
} hosted_heap;

/* NULL after a report, with errno set. */
gc_heap *host_create(const char *call, const settings *options);
/* Failures are reported. The heap is current, and the call has begun with LOCK_IF_SHARED. */
gc_error host_configure(gc_heap *heap, const char *call, settings options);
/* Runs the heap's last finalizers and frees it, unless it reports why it cannot. */
void host_close(gc_heap *heap, const char *call);

/* Copies what every heap has exported, oldest heap first, into memory from malloc. NULL without memory. With
 * a copy, the caller can write to a slow stream without holding a lock. */
heap_sample *hosts_copy_statistics(size_t *count);

static inline hosted_heap *host_of(gc_heap *heap) {
    return CONTAINER_OF(heap, hosted_heap, heap);
}

#endif
