/* A piece that is too large for a chunk has a mapping of its own, from the kernel, so that it can grow
 * without being copied.
 *
 *   | header | ...the piece... | ...spare... |
 *
 * Giving memory back takes time in proportion to its size. So freeing or shrinking a piece only makes its
 * pages spare. They are either used again, or cut off the mapping's end later, a part at a time. */
#ifndef GENGC_MEMORY_MAPPING_H
#define GENGC_MEMORY_MAPPING_H

#include "memory/run.h"

#define PIECE_SIZE_MAX ((size_t)1 << 40)
#define PIECE_ALIGNMENT_MAX (2 * MIB)

typedef struct mapping {
    list_link link;
    list_link in_spare; /* while it has spare bytes */
    size_t size;
    size_t used;   /* from its start; 0 if it is free */
    cell_id owner; /* written by pages.h */
} mapping;

typedef struct {
    tenant_id tenant;
    size_t committed;
    size_t spare_bytes;
    list in_use;
    list free;
    list with_spare; /* the one that gained some last in front */
    bool uses_huge_pages;
} mapping_state;

/* `mappings` is all zeros. */
void mappings_init(mapping_state *mappings, tenant_id tenant);
void mappings_free_all(mapping_state *mappings);
void mappings_use_huge_pages(mapping_state *mappings, bool wanted);

/* The capacity that a request gets. */
size_t mapping_capacity(page_request request);

/* These two return NULL, with nothing changed, without memory. The second takes a size from mapping_capacity,
 * and may move the piece. */
void *mapping_take(mapping_state *mappings, page_request request);
void *mapping_resize(mapping_state *mappings, mapping *home, void *piece, size_t capacity);
void mapping_give(mapping_state *mappings, mapping *home);
/* The addresses that mapping_resize has moved a piece from stay part of the heap, with no memory, until the
 * second. The first tells whether that has worked. */
bool mapping_is_reserved(const mapping_state *mappings, extent piece);
void mapping_end_reservation(extent piece);

/* Gives about `wanted` spare bytes to the system, and returns how many it gave. */
size_t mappings_release(mapping_state *mappings, size_t wanted);

#endif
