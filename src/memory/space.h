/* All the memory of one heap, and raw memory of any size from it. Raw memory is what the collector
 * uses for itself. It is aligned to 16 bytes, and its size has to be given again to free it. */
#ifndef GENGC_MEMORY_SPACE_H
#define GENGC_MEMORY_SPACE_H

#include "memory/pool.h"
#include "memory/table.h"

typedef struct {
    size_t record_bytes; /* in use, from space_alloc */
    table_state tables;
    pages_state pages;
    pool_state pools;
    address_map_state map;
} space_state;

/* `space` is all zeros. */
void space_init(space_state *space);
/* Frees all that came from it. */
void space_destroy(space_state *space);

/* For a record of something that the program made, such as a spill or a weak entry. NULL without memory. */
void *space_alloc(space_state *space, size_t size);
void space_free(space_state *space, void *record, size_t size);

/* For the collector's work lists, which are no growth of the heap. */
void *space_alloc_raw(space_state *space, size_t size, urgency need);
void space_free_raw(space_state *space, void *raw, size_t size);

/* The side bytes are what records and tables take beside the objects. Their growth brings on a major, as that
 * of objects does. Tables count by their keys and not by their pages: room that garbage left in a page is not
 * live data, and garbage that fills it again is growth. */
static inline size_t space_side_bytes(const space_state *space) {
    return space->record_bytes + space->tables.keys * TABLE_KEY_BYTES;
}

#endif
