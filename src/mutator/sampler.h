/* Picks the allocations that the heap profile samples.
 *
 * The bytes that a mutator allocates are cut into windows of `interval`, and each window has one point, at a
 * random place. An allocation is sampled if it has a point in it. So every byte has the same chance, whatever
 * the program's rhythm, and the number of samples varies less than if the gaps were independent.
 *
 * The fast paths know nothing of this. Their budget ends before the next point. */
#ifndef GENGC_MUTATOR_SAMPLER_H
#define GENGC_MUTATOR_SAMPLER_H

#include "base/compiler.h"

typedef struct {
    size_t interval;    /* 0 is off */
    ptrdiff_t distance; /* bytes before the next point; negative if that has been passed */
    size_t rest;        /* of its window, from the point on */
    uint64_t random;
} sampler_state;

void sampler_set_interval(sampler_state *sampler, size_t interval);
/* For an allocation on the slow path. Returns how many like it this one stands for, or 0. */
double sampler_pick(sampler_state *sampler, size_t bytes);

/* Counts the bytes by which the budget of the fast paths has gone down. */
static inline void sampler_pass(sampler_state *sampler, size_t bytes) {
    sampler->distance -= (ptrdiff_t)bytes;
}

/* Takes back the part of the passed bytes that no fast path has allocated. */
static inline void sampler_excuse(sampler_state *sampler, size_t bytes) {
    sampler->distance += (ptrdiff_t)bytes;
}

/* What the fast paths may allocate. That is never a whole interval, since so large an object is always
 * sampled. */
static inline size_t sampler_room(const sampler_state *sampler) {
    if (sampler->interval == 0) {
        return PTRDIFF_MAX;
    }
    return sampler->distance < 0 ? 0 : min_size((size_t)sampler->distance, sampler->interval - 1);
}

#endif
