/* Memory without a heap around it, and repeatable random numbers. */
#ifndef GENGC_TESTS_BARE_SPACE_H
#define GENGC_TESTS_BARE_SPACE_H

#include "memory/table.h"
#include "support/require.h"

/* Each test is a process of its own, so it has this to itself. */
static inline space_state *space_open(void) {
    static space_state memory;
    poison_detect();
    return &memory;
}

static inline size_t raw_blocks_in_use(space_state *memory) {
    pools_trim(memory);
    size_t blocks = 0;
    for (list_link *link = memory->pages.runs.chunks.indexed.first; link; link = link->next) {
        for (size_t i = 1; i < CHUNK_BLOCKS; i++) {
            const block *const owner = &CONTAINER_OF(link, chunk, link)->blocks[i];
            blocks += owner->size_class != 0 && owner->kind == POOL_RAW;
        }
    }
    return blocks;
}

static inline size_t random_below(size_t bound) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state >> 33) % bound;
}

#endif
