/* Chunks, and the empty blocks in them.
 *
 *   vacant --take--> in a pool --retire--> spare --take--> in a pool
 *      ^                                     |
 *      +---------------discard---------------+          A chunk that is all vacant goes back to jemalloc. */
#ifndef GENGC_MEMORY_CHUNK_H
#define GENGC_MEMORY_CHUNK_H

#include "memory/space.h"

block *block_take(space *memory, purpose why);
void block_retire(space *memory, block *empty);

/* Gives about `wanted` bytes of spare blocks and vacant chunks to the system, and returns how many. */
size_t chunks_release(space *memory, size_t wanted);
bool chunks_can_release_vacant(const space *memory);
void chunks_free_all(space *memory);

/* A walk over the blocks of nodes that can stop and resume. It may miss blocks taken since its start. */
void block_walk_start(space *memory);
block *block_walk_next(space *memory);

/* The block of nodes after `previous` (NULL: the first), for a walk in one piece. */
block *node_block_after(const space *memory, const block *previous);

#endif
