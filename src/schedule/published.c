#include "schedule/published.h"

#include <string.h>

enum { WORDS = sizeof(heap_figures) / sizeof(uint64_t) };

const nanoseconds pause_bounds[PAUSE_BUCKETS] = {10 * MICROSECOND,  25 * MICROSECOND,   50 * MICROSECOND,
                                                 100 * MICROSECOND, 250 * MICROSECOND,  500 * MICROSECOND,
                                                 MILLISECOND,       2500 * MICROSECOND, 5 * MILLISECOND,
                                                 10 * MILLISECOND,  100 * MILLISECOND,  SECOND};

void published_write(published_state *published, const heap_figures *figures) {
    uint64_t words[WORDS];
    memcpy(words, figures, sizeof words);
    for (size_t i = 0; i < WORDS; i++) {
        atomic_store_explicit(&published->words[i], words[i], memory_order_relaxed);
    }
}

heap_figures published_read(const published_state *published) {
    uint64_t words[WORDS];
    for (size_t i = 0; i < WORDS; i++) {
        words[i] = atomic_load_explicit(&published->words[i], memory_order_relaxed);
    }
    heap_figures figures;
    memcpy(&figures, words, sizeof figures);
    return figures;
}
