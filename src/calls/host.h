/* The life of a heap in its process: making it, changing its options and freeing it, and the list of all
 * heaps, which is for gc_write_metrics, for a debugger, for fork and for the unloading of a plugin. */
#ifndef GENGC_CALLS_HOST_H
#define GENGC_CALLS_HOST_H

#include "calls/store.h"
#include "inspect/metrics.h"
#include "inspect/observe.h"

/* A heap, with what the folders after collect/ keep of it. */
typedef struct {
    /* Other threads read these under the lock of the list, which no collection takes. */
    list_link in_list;
    uint64_t serial; /* 1 for the first heap of the process */
    char name[HEAP_NAME_MAX + 1];

    observation_state observation;
    _Atomic(void *) context;
    bool is_ending;    /* its last finalizers are running */
    bool is_from_init; /* and so it may become the default */
    heap_shell shell;
    statistics_state statistics;
    gc_heap heap;
    scheduler_state scheduler;
    threads_state threads;
} hosted_heap;

/* NULL after a report, with errno set. */
gc_heap *host_create(const char *call, const settings *options);
/* Failures are reported. The heap is current, and the call has begun with LOCK_IF_SHARED. */
gc_error host_configure(gc_heap *heap, const char *call, settings options);
/* For the current heap, which gc_init has just made. It becomes the default once it is shared, if there is
 * none then. */
void host_note_init(gc_heap *heap);
/* Makes a new shared heap the default, and joins it. False if there is one already, which is joined instead.
 */
bool host_offer_implicit(gc_heap *heap);
/* On the main thread: chooses the heap that host_offer_implicit has made the default, if that is still so. */
gc_heap *host_take_implicit(void);
/* Runs the heap's last finalizers and frees it, unless it reports why it cannot. */
void host_close(gc_heap *heap, const char *call);

/* As heap_for_call, for a call that does not take the lock. It may use only the atomic fields of a shared
 * heap.
 */
gc_heap *heap_for_unlocked_call(const char *call);

/* Copies what every heap has exported, oldest heap first, into memory from malloc. NULL without memory. With
 * a copy, the caller can write to a slow stream without holding a lock. */
heap_sample *hosts_copy_statistics(size_t *count);

static inline hosted_heap *host_of(gc_heap *heap) {
    return CONTAINER_OF(heap, hosted_heap, heap);
}

#endif
