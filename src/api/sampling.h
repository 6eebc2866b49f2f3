/* Offers what the slow paths allocate to the heap profile. */
#ifndef GENGC_API_SAMPLING_H
#define GENGC_API_SAMPLING_H

#include "collect/heap.h"

/* How many like it an allocation of `taken` bytes stands for, or 0. It comes before the scheduler is told of
 * them, since its grant ends at the next sample.
 *
 * A member learns of a new interval only at the end of its visit, which would be too late for this call. */
static inline double sample_weight(gc_heap *heap, size_t taken) {
    if (LIKELY(!option_of(heap, GC_OPT_SAMPLE))) {
        return 0;
    }
    sampler_state *const sampler = &mutator_of_call(&heap->mutator)->sampler;
    sampler_set_interval(sampler, (size_t)option_of(heap, GC_OPT_SAMPLE));
    return sampler_pick(sampler, taken);
}

/* Most of a sample's cost is in going over the frames, so this is best called from near the public call. */
void sample_new_object(gc_heap *heap, node *fresh, double weight, label made);
/* The weight may be 0. */
void sample_resized_object(gc_heap *heap, node *object, double weight, size_t capacity_before,
                           const void *site);

#endif
