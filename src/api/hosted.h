/* A heap with what the folders above collect/ keep of it. The scheduler's state follows in the same
 * allocation. */
#ifndef GENGC_API_HOSTED_H
#define GENGC_API_HOSTED_H

#include "api/registry.h"
#include "inspect/observe.h"

typedef struct {
    listing_state listing;
    observation_state observation;
    _Atomic(void *) context;
    bool is_ending; /* its last finalizers are running */
    gc_heap heap;
} hosted_heap;

static inline hosted_heap *host_of(gc_heap *heap) {
    return CONTAINER_OF(heap, hosted_heap, heap);
}

#endif
