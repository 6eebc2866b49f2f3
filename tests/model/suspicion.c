#include "suspicion.h"

#include "calls/call.h"
#include "collect/heap.h"

bool collector_rules_out_garbage(void) {
    const gc_heap *const heap = current_heap();
    return !graph_has_suspects(&heap->graph) && heap_phase(heap) == PHASE_IDLE &&
           gc_stats().young_objects == 0 && !mutator_has_changes(&heap->mutator) && !cleanup_is_waiting(heap);
}

void collector_offer_blind_stores(void) {
    if (!is_shared(current_heap())) {
        store_buffer_set_gain(&current_heap()->mutator.stores, 1);
    }
}
