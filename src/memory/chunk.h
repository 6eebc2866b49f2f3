/* The chunks of a heap, and the empty blocks in them. An empty block is spare while its pages are still
 * resident, and vacant once they are not.
 *
 *   vacant --take--> in use --retire--> spare --take--> in use
 *      ^                                  |
 *      +-------------release--------------+          A chunk that is all vacant goes back to jemalloc. */
#ifndef GENGC_MEMORY_CHUNK_H
#define GENGC_MEMORY_CHUNK_H

#include "memory/address_map.h"
#include "memory/block.h"
#include "memory/system.h"

/* Objects leave this many empty blocks to the collector's records. So links can still be recorded after the
 * system has begun to refuse memory. */
enum { RESERVED_BLOCKS = 12 };

typedef struct {
    address_map_state *map;
    arena arena;

    list all;           /* its cursor and `walk_index` are the place of the walk */
    list vacant_chunks; /* those of which every block is vacant */
    list colliding; /* unusable since their slot is taken; kept so that jemalloc does not offer them again */
    list spare;     /* newest first */
    list vacant;
    size_t empty_blocks; /* spare and vacant together */
    size_t committed;    /* bytes of headers, and of blocks that are not vacant */
    size_t spare_bytes;
    unsigned walk_index;
    bool keeps_vacant_chunks;
} chunk_state;

/* `chunks` is all zeros. */
void chunks_init(chunk_state *chunks, address_map_state *map, arena from);
void chunks_free_all(chunk_state *chunks);

/* Returns an empty block, leaving at least `reserved` others, or NULL without memory. With `populates` the
 * kernel maps all of its pages now, which is faster than a fault for each. */
block *chunks_take_block(chunk_state *chunks, size_t reserved, bool populates);
void chunks_retire_block(chunk_state *chunks, block *empty);

/* Gives about `wanted` bytes of spare blocks and vacant chunks to the system, and returns how many it
 * gave. */
size_t chunks_release(chunk_state *chunks, size_t wanted);
bool chunks_can_release_vacant(const chunk_state *chunks);
/* While this is set no chunk is freed, so the mark bit of any cell can be read, even of one that is gone. */
void chunks_keep_vacant(chunk_state *chunks, bool keeps);

/* A walk over the blocks of nodes, or else over the chunks, that can stop and resume while blocks come and
 * go. It may miss those taken since its start. A heap has one such walk at a time. The last two return NULL
 * at the end. */
void chunks_start_walk(chunk_state *chunks);
block *chunks_next_block(chunk_state *chunks);
chunk *chunks_next_chunk(chunk_state *chunks);

/* For a walk during which nothing changes: the block of nodes after `previous`, or for NULL the first. */
block *node_block_after(const chunk_state *chunks, const block *previous);

#endif
