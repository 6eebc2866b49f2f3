/* The chunks of a heap: where they come from, which of them have ids, and walks over their blocks. run.h
 * deals with the pages inside.
 *
 * Only cells need ids. So a chunk takes its slot in the address map when it gets its first block, and chunks
 * that have only runs do not count against the limit that ids put on a heap. */
#ifndef GENGC_MEMORY_CHUNK_H
#define GENGC_MEMORY_CHUNK_H

#include "memory/address_map.h"
#include "memory/block.h"
#include "memory/page_map.h"

typedef struct {
    address_map_state *map;
    list with_slot; /* its cursor and `walk_index` are the place of the walk */
    list without_slot;
    unsigned walk_index;
    bool uses_huge_pages;
} chunk_state;

/* `chunks` is all zeros. */
void chunks_init(chunk_state *chunks, address_map_state *map);
void chunks_free_all(chunk_state *chunks);
void chunks_use_huge_pages(chunk_state *chunks, bool wanted);

/* A chunk of zeros whose slot is free. NULL without memory, or if no slot is. */
chunk *chunk_new(chunk_state *chunks);
void chunk_free(chunk_state *chunks, chunk *home);
/* Makes sure that the chunk has its slot. False if another has taken it meanwhile. */
bool chunk_claim_slot(chunk_state *chunks, chunk *home);

/* A walk over the blocks of nodes, or else over the chunks with slots, that can stop and resume while blocks
 * come and go. It may miss those taken since its start. A heap has one such walk at a time. The last two
 * return NULL at the end. */
void chunks_start_walk(chunk_state *chunks);
block *chunks_next_block(chunk_state *chunks);
chunk *chunks_next_chunk(chunk_state *chunks);

/* For a walk during which nothing changes: the block of nodes after `previous`, or for NULL the first. */
block *node_block_after(const chunk_state *chunks, const block *previous);

/* What stands for a heap in the page map. */
ALWAYS_INLINE tenant_id tenant_of(const address_map_state *map) {
    return (tenant_id){map};
}

#endif
