#include "mutator/sampler.h"

#include "base/units.h"
#include "memory/table.h"

static void move_to_next_point(sampler_state *sampler) {
    sampler->random = siphash((siphash_key){0}, &sampler->random, sizeof sampler->random);
    const size_t offset = sampler->random % sampler->interval;
    sampler->distance += (ptrdiff_t)(sampler->rest + offset);
    sampler->rest = sampler->interval - offset;
}

static void start_window(sampler_state *sampler) {
    sampler->distance = 0;
    sampler->rest = 0;
    move_to_next_point(sampler);
}

/* With a fixed seed, short-lived threads and processes would all sample the same allocations. */
void sampler_set_interval(sampler_state *sampler, size_t interval) {
    if (interval == sampler->interval) {
        return;
    }
    sampler->interval = interval;
    if (interval > 0) {
        sampler->random = clock_now() ^ (uintptr_t)sampler;
        start_window(sampler);
    }
}

double sampler_pick(sampler_state *sampler, size_t bytes) {
    if (sampler->interval == 0 || bytes == 0) {
        return 0;
    }
    /* A budget from before the interval was set has gone past the point. */
    if (sampler->distance < 0) {
        start_window(sampler);
    }
    if (bytes >= sampler->interval) {
        return 1;
    }
    size_t points = 0;
    for (sampler_pass(sampler, bytes); sampler->distance < 0; points++) {
        move_to_next_point(sampler);
    }
    return (double)(points * sampler->interval) / (double)bytes;
}
