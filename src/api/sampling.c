#include "api/sampling.h"

#include "mutator/charge.h"

static uint64_t scaled(size_t amount, double weight) {
    return (uint64_t)((double)amount * weight);
}

ALWAYS_INLINE void record(gc_heap *heap, node *owner, label made, sample_amount amount) {
    call_stack calls;
    call_stack_read(&calls, made.site);
    charge_side_record(&heap->mutator, owner, COST_TABLE);
    sample_add(&heap->graph.metadata, owner, &calls, made.name, amount);
}

void sample_new_object(gc_heap *heap, node *fresh, double weight, label made) {
    const size_t size = payload_size(&heap->graph.payloads, fresh);
    record(heap, fresh, made, (sample_amount){scaled(PARTS_PER_OBJECT, weight), scaled(size, weight)});
}

void sample_resized_object(gc_heap *heap, node *object, double weight, size_t capacity_before,
                           const void *site) {
    const size_t capacity = payload_extent(&heap->graph.space, object).capacity;
    if (capacity < capacity_before) {
        samples_shrink(&heap->graph.metadata, object, (double)capacity / (double)capacity_before);
    } else if (weight > 0) {
        record(heap, object, (label){.site = site},
               (sample_amount){.bytes = scaled(capacity - capacity_before, weight)});
    }
}
