/* Applies what gc_store has left in the store buffer (mutator/store_buffer.h). */
#ifndef GENGC_API_STORES_H
#define GENGC_API_STORES_H

#include "collect/heap.h"

/* Has the effect of gc_link for each store, errors included. It frees nothing. */
void stores_apply(gc_heap *heap);

ALWAYS_INLINE void stores_apply_any(const mutator_state *mutator) {
    if (UNLIKELY(stores_are_waiting(&mutator->stores))) {
        stores_apply(mutator->heap);
    }
}

#endif
