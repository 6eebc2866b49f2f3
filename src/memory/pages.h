/* All that a heap has from the system, as blocks and large pieces, and the hard limit on it.
 *
 * Committed memory is what may be resident. The part of it that holds nothing is spare. How much spare memory
 * a heap keeps is decided in schedule/retention.c, and this module only carries that out. */
#ifndef GENGC_MEMORY_PAGES_H
#define GENGC_MEMORY_PAGES_H

#include "memory/chunk.h"
#include "memory/large.h"

/* The hard limit refuses memory for objects. It never refuses the collector's own records: a link that cannot
 * be recorded would keep its object for good. */
typedef enum { REFUSABLE, ESSENTIAL } urgency;

typedef struct {
    arena arena;
    size_t apart_bytes;    /* committed outside chunks and large pieces: the heap's own struct, and handles */
    size_t external_bytes; /* that objects own outside the heap, and that count towards the limits */
    size_t hard_limit;     /* 0 is off */
    size_t spare_kept_while_growing;
    uint64_t released_bytes; /* ever given back to the system */
    chunk_state chunks;
    large_state large;
} pages_state;

/* `pages` is all zeros. */
void pages_init(pages_state *pages, address_map_state *map, arena from);

void pages_set_hard_limit(pages_state *pages, size_t limit);
/* Spare memory beyond `bytes` goes back to the system as fast as new memory is taken. It is of sizes that did
 * not fit, and keeping it would raise the peak. */
void pages_keep_while_growing(pages_state *pages, size_t bytes);
void pages_change_apart(pages_state *pages, size_t before, size_t after);
void pages_change_external(pages_state *pages, size_t before, size_t after);

/* These two return NULL without memory. */
block *pages_take_block(pages_state *pages, urgency need);
void *pages_take_large(pages_state *pages, size_t capacity, urgency need, bool zeroed);

/* Whether the hard limit lets objects take `growth` more bytes. It releases spare memory to make the room. */
bool pages_admit(pages_state *pages, size_t growth);
/* Gives about `wanted` spare bytes to the system, and returns how many it gave. */
size_t pages_release(pages_state *pages, size_t wanted);

static inline size_t pages_committed(const pages_state *pages) {
    return pages->apart_bytes + pages->chunks.committed + pages->large.committed;
}

static inline size_t pages_spare(const pages_state *pages) {
    return pages->chunks.spare_bytes + pages->large.spare_bytes;
}

static inline size_t pages_in_use(const pages_state *pages) {
    return pages_committed(pages) - pages_spare(pages);
}

/* What the soft and hard limits are compared with. */
static inline size_t pages_limited(const pages_state *pages) {
    return pages_committed(pages) + pages->external_bytes;
}

/* The same if all spare memory were released. */
static inline size_t pages_limited_in_use(const pages_state *pages) {
    return pages_limited(pages) - pages_spare(pages);
}

#endif
