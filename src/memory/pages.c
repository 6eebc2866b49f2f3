#include "memory/pages.h"

#include <assert.h>

/* The pages of its own struct that a small heap touches. */
static const size_t structure_bytes = 48 * KIB;
/* Below this a heap touches its pages one by one, so that a small heap stays small. */
static const size_t populate_from_bytes = 8 * MIB;

void pages_init(pages_state *pages, address_map_state *map, arena from) {
    pages->arena = from;
    pages->apart_bytes = structure_bytes;
    chunks_init(&pages->chunks, map, from);
    large_init(&pages->large, from);
}

void pages_set_hard_limit(pages_state *pages, size_t limit) {
    pages->hard_limit = limit;
}

void pages_keep_while_growing(pages_state *pages, size_t bytes) {
    pages->spare_kept_while_growing = bytes;
}

void pages_change_apart(pages_state *pages, size_t before, size_t after) {
    assert(pages->apart_bytes >= before);
    pages->apart_bytes += after - before;
}

void pages_change_external(pages_state *pages, size_t before, size_t after) {
    assert(pages->external_bytes >= before);
    pages->external_bytes += after - before;
}

size_t pages_release(pages_state *pages, size_t wanted) {
    size_t released = large_release(&pages->large, wanted);
    released += chunks_release(&pages->chunks, excess(wanted, released));
    pages->released_bytes += released;
    return released;
}

static void release_for_growth(pages_state *pages, size_t growth) {
    pages_release(pages, min_size(growth, excess(pages_spare(pages), pages->spare_kept_while_growing)));
}

bool pages_admit(pages_state *pages, size_t growth) {
    if (pages->hard_limit == 0) {
        return true;
    }
    /* Objects stop short of the limit, to leave room for the records of their links. */
    const size_t headroom = growth ? min_size(pages->hard_limit / 16, 2 * MIB) : 0;
    const size_t allowed = excess(pages->hard_limit - headroom, pages->external_bytes);
    if (pages_in_use(pages) + growth > allowed) {
        return false;
    }
    pages_release(pages, excess(pages_committed(pages) + growth, allowed));
    return true;
}

block *pages_take_block(pages_state *pages, urgency need) {
    if (need == REFUSABLE && !pages_admit(pages, BLOCK_SIZE)) {
        return NULL;
    }
    if (pages->chunks.spare_bytes == 0) {
        release_for_growth(pages, BLOCK_SIZE);
    }
    return chunks_take_block(&pages->chunks, need == REFUSABLE ? RESERVED_BLOCKS : 0,
                             pages_committed(pages) + BLOCK_SIZE >= populate_from_bytes);
}

void *pages_take_large(pages_state *pages, size_t capacity, urgency need, bool zeroed) {
    void *const reused = large_reuse(&pages->large, capacity, zeroed);
    if (reused) {
        return reused;
    }
    /* An essential request may come inside a pause, which has no time to release as much as it takes. */
    if (need == REFUSABLE) {
        if (!pages_admit(pages, capacity)) {
            return NULL;
        }
        release_for_growth(pages, capacity);
    }
    return large_alloc(&pages->large, capacity, zeroed);
}
