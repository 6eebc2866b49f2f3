/* Which addresses belong to one heap. It turns ids into addresses, and tells whether a node lies at an
 * address without reading memory that may not be there.
 *
 * The high 14 bits of an id are its chunk's slot. No two chunks of a heap share a slot, so one table gives
 * the rest of the address. The tables are large, but only the pages for chunks in use are ever touched. */
#ifndef GENGC_MEMORY_ADDRESS_MAP_H
#define GENGC_MEMORY_ADDRESS_MAP_H

#include "base/racing.h"
#include "memory/size_class.h"

#include <stdbool.h>

enum { CHUNK_SLOTS = 1 << (32 - ID_CHUNK_SHIFT), QUICK_SLOTS = 1 << (32 - BLOCK_BITS) };

typedef struct {
    unsigned lowest_free_rank;
    uint64_t ranks_in_use[CHUNK_SLOTS / 64];
    /* These three are for is_payload_quickly, and with all zeros it refuses every address. The limit is a
     * field, and the arrays are two, since each saves that check an instruction. */
    uintptr_t quick_limit;
    uint64_t quick_factor[QUICK_SLOTS];
    uint64_t quick_term[QUICK_SLOTS];
    uintptr_t chunk_bias[CHUNK_SLOTS]; /* the address bits above an id, plus one; 0 in a slot with no chunk */
    uint16_t rank_of_slot[CHUNK_SLOTS];
    uint16_t slot_of_rank[CHUNK_SLOTS];
    uint8_t node_class[CHUNK_SLOTS * CHUNK_BLOCKS]; /* for each block; 0 unless it holds nodes */
} address_map_state;

/* `map` is all zeros. */
void address_map_init(address_map_state *map);
bool address_map_is_full(address_map_state *map);
bool address_map_has_slot_for(const address_map_state *map, const void *new_chunk);
/* The highest place for a chunk below `near` whose slot is free. Some slot is. */
uintptr_t address_map_free_place_below(const address_map_state *map, uintptr_t near);
void address_map_add_chunk(address_map_state *map, const void *added);
void address_map_remove_chunk(address_map_state *map, const void *removed);

/* Each of these takes the address at which a block starts. */
void address_map_add_nodes(address_map_state *map, const void *start, size_class class_index);
void address_map_remove_nodes(address_map_state *map, const void *start);
/* Makes is_payload_quickly answer for this block of nodes, in the place of any other that shares its slot. */
void address_map_make_quick(address_map_state *map, const void *start, size_class class_index);

ALWAYS_INLINE uintptr_t address_of(const address_map_state *map, cell_id id) {
    return RACING(uintptr_t, map->chunk_bias[id.bits >> ID_CHUNK_SHIFT]) - 1 +
           ((uintptr_t)id.bits << GRANULE_BITS);
}

ALWAYS_INLINE void *cell_at(const address_map_state *map, cell_id id) {
    return (void *)address_of(map, id);
}

ALWAYS_INLINE size_class class_at(const address_map_state *map, cell_id id) {
    return RACING(uint8_t, map->node_class[id.bits >> ID_BLOCK_SHIFT]);
}

/* Whether a cell of a block of nodes starts at `id`, so that its header may be read. The id may be that of a
 * node which is long gone.
 *
 * A cell starts where the offset in the block is a multiple of the cell size. Such an offset, times the
 * inverse of the size, overflows to less than the inverse, and no other does. Without a class the inverse is
 * 0. */
ALWAYS_INLINE bool is_node_cell(const address_map_state *map, cell_id id) {
    const uint32_t inverse = class_inverse[class_at(map, id)];
    return (id.bits % BLOCK_GRANULES) * inverse < inverse;
}

/* The same for any address at all. */
ALWAYS_INLINE bool is_node_address(const address_map_state *map, uintptr_t address) {
    const cell_id id = {(uint32_t)(address >> GRANULE_BITS)};
    return address_of(map, id) == address && is_node_cell(map, id);
}

#define QUICK_ORIGIN (UINT64_MAX << 18)

ALWAYS_INLINE size_t quick_slot(uintptr_t address) {
    return (uint32_t)address >> BLOCK_BITS;
}

/* Whether `address` is where a payload starts in a block of nodes, so that the header before it may be read.
 * The fast paths check every pointer this way, at the cost of one multiplication.
 *
 * The factor is just above 2^64 divided by the cell size, so stepping by a whole cell overflows and adds very
 * little, while any other step adds a lot. The term puts the block's first payload at QUICK_ORIGIN. Its later
 * payloads then land a little above that, and every other address below 2^48 lands under it. Higher bits
 * could overflow without a trace, so they are tested apart.
 *
 * Blocks that lie 4 GiB apart share a slot, and it describes only one of them. So true is certain, but false
 * means only that the caller must ask is_node_address. */
ALWAYS_INLINE bool is_payload_quickly(const address_map_state *map, uintptr_t address) {
    const size_t slot = quick_slot(address);
    return LIKELY(address < RACING(uintptr_t, map->quick_limit)) &&
           address * RACING(uint64_t, map->quick_factor[slot]) + RACING(uint64_t, map->quick_term[slot]) >=
               QUICK_ORIGIN;
}

/* A cell's rank is its id with the chunk's slot replaced by the chunk's number in this heap. The slot depends
 * on where the kernel put the chunk, and the rank does not. Tables are ordered by rank, so that the same
 * calls give the same collections in every run. */
static inline uint32_t rank_of(const address_map_state *map, cell_id id) {
    return (uint32_t)map->rank_of_slot[id.bits >> ID_CHUNK_SHIFT] << ID_CHUNK_SHIFT |
           id.bits % CHUNK_GRANULES;
}

static inline cell_id id_of_rank(const address_map_state *map, uint32_t rank) {
    return (cell_id){(uint32_t)map->slot_of_rank[rank >> ID_CHUNK_SHIFT] << ID_CHUNK_SHIFT |
                     rank % CHUNK_GRANULES};
}

#endif
