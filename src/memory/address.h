/* Addresses: the units of memory, the 32-bit ids that stand for cells, and the two maps that say what lies at
 * an address.
 *
 *   chunk  4 MiB from jemalloc, aligned to its size
 *   page   4 KiB of a chunk, whatever the size of the kernel's pages
 *   block  16 pages, cut into cells of one size
 *   cell   a whole number of 16-byte granules
 *
 * A cell's id is bits 4 to 35 of its address. It takes half the room of a pointer, so three links fit in a
 * 16-byte node. The address map turns an id back into an address. */
#ifndef GENGC_MEMORY_ADDRESS_H
#define GENGC_MEMORY_ADDRESS_H

#include "base/compiler.h"
#include "memory/system.h"

#include <gengc/gc.h>
#include <stdatomic.h>

enum {
    GRANULE_BITS = 4,
    BLOCK_BITS = 16,
    CHUNK_BITS = 22,
    GRANULE_SIZE = 1 << GRANULE_BITS,
    BLOCK_SIZE = 1 << BLOCK_BITS,
    CHUNK_SIZE = 1 << CHUNK_BITS,
    ID_BLOCK_SHIFT = BLOCK_BITS - GRANULE_BITS,
    ID_CHUNK_SHIFT = CHUNK_BITS - GRANULE_BITS,
    BLOCK_GRANULES = 1 << ID_BLOCK_SHIFT,
    CHUNK_GRANULES = 1 << ID_CHUNK_SHIFT,
    CHUNK_BLOCKS = CHUNK_SIZE / BLOCK_SIZE,
    CHUNK_PAGES = CHUNK_SIZE / PAGE_BYTES,
    BLOCK_PAGES = BLOCK_SIZE / PAGE_BYTES,
    BLOCK_CELLS_MAX = BLOCK_GRANULES / 2
};

/* The first block of a chunk holds no cells, so no cell has an id below BLOCK_GRANULES. The id 0 means none,
 * and is also what id_of gives for NULL. */
typedef gengc_id cell_id;

typedef struct {
    void *address;
    size_t capacity;
} extent;

ALWAYS_INLINE bool extent_has(extent range, const void *address) {
    return (uintptr_t)address - (uintptr_t)range.address < range.capacity;
}

ALWAYS_INLINE cell_id id_of(const void *cell) {
    return gengc_id_of(cell);
}

/* Size classes. A cell has one granule of header and then a payload. Payloads step by a
 * granule up to 512 bytes, and from there by a quarter of each power of two. Past MEDIUM_PAYLOAD_MAX, whole
 * pages fit as closely. */

/* Classes are numbered from 1, and 0 means none. */
typedef unsigned size_class;

enum {
    CLASS_COUNT = GENGC_CLASSES,
    MEDIUM_PAYLOAD_MAX = GENGC_MEDIUM_SIZE_MAX,
    CELL_SIZE_MAX = MEDIUM_PAYLOAD_MAX + GRANULE_SIZE
};

/* The bytes of a cell, header included. */
extern HIDDEN const uint32_t class_size[CLASS_COUNT];
/* 2^32 divided by the granules of a cell, rounded up. Multiplying by it takes the place of a division. */
extern HIDDEN const uint32_t class_inverse[CLASS_COUNT];

/* The smallest class with room for `size` bytes, which is at most MEDIUM_PAYLOAD_MAX. */
static inline size_class class_of_payload(size_t size) {
    if (size <= GENGC_FINE_SIZE_MAX) {
        return (size_class)max_size((size + GRANULE_SIZE - 1) / GRANULE_SIZE, 1);
    }
    const unsigned power = highest_bit(size - 1);
    const size_t quarter = ((size - 1) >> (power - 2)) % 4;
    return (size_class)(GENGC_FINE_SIZE_MAX / GRANULE_SIZE + (power - 9) * 4 + quarter + 1);
}

/* Raw memory has no header, so it has the whole cell. `size` is at most CELL_SIZE_MAX. */
static inline size_class class_of_raw(size_t size) {
    return class_of_payload(excess(size, GRANULE_SIZE));
}

/* The number of a cell within its block, counting from 0. */
ALWAYS_INLINE size_t cell_index(cell_id id, size_class class_index) {
    return (size_t)((uint64_t)(id.bits % BLOCK_GRANULES) * class_inverse[class_index] >> 32);
}

/* The address map knows which addresses belong to one heap. It turns ids into addresses, and tells whether a
 * node lies at an address without reading memory that may not be there.
 *
 * The high 14 bits of an id are its chunk's index. No two chunks of a heap share an index, so one table gives
 * the rest of the address. The tables are large, but only the pages for chunks in use are ever touched. */

enum { CHUNK_INDEXES = 1 << (32 - ID_CHUNK_SHIFT) };

/* All zeros is an empty map. */
typedef struct {
    gengc_map exposed; /* what the inline cases read */
    unsigned lowest_free_rank;
    uint64_t ranks_in_use[CHUNK_INDEXES / 64];
    uintptr_t
        chunk_bias[CHUNK_INDEXES]; /* the address bits above an id, plus one; 0 at an index with no chunk */
    uint16_t rank_of_index[CHUNK_INDEXES];
    uint16_t index_of_rank[CHUNK_INDEXES];
    uint8_t node_class[CHUNK_INDEXES * CHUNK_BLOCKS]; /* for each block; 0 unless it holds nodes */
    bool has_loose_fields;                            /* see graph/fields.h */
} address_map_state;

bool address_map_is_full(address_map_state *map);
bool address_map_has_room_for(const address_map_state *map, const void *new_chunk);
/* The highest place for a chunk below `near` whose index is free. The map is not full. */
uintptr_t address_map_free_place_below(const address_map_state *map, uintptr_t near);
/* For any memory that the heap takes, be it a chunk or a mapping. */
void address_map_lower_floor(address_map_state *map, const void *taken);
void address_map_add_chunk(address_map_state *map, const void *added);
void address_map_remove_chunk(address_map_state *map, const void *removed);

/* `start` is the address at which a block starts. */
void address_map_add_nodes(address_map_state *map, const void *start, size_class class_index);
void address_map_remove_nodes(address_map_state *map, const void *start);
/* Makes address_check_inline answer for this block of nodes, in the place of any other that shares its entry.
 */
void address_map_prefer(address_map_state *map, const void *start, size_class class_index);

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
ALWAYS_INLINE bool id_is_node_cell(const address_map_state *map, cell_id id) {
    const uint32_t inverse = class_inverse[class_at(map, id)];
    return (id.bits % BLOCK_GRANULES) * inverse < inverse;
}

/* Whether a cell of a block of nodes starts at `address`, which may be any number at all. */
ALWAYS_INLINE bool address_is_node(const address_map_state *map, uintptr_t address) {
    const cell_id id = {(uint32_t)(address >> GRANULE_BITS)};
    return address_of(map, id) == address && id_is_node_cell(map, id);
}

/* Whether a payload starts at `address`, in a block of nodes. Calls check every pointer this way, at the cost
 * of one multiplication. True is certain, but false means only that the caller must ask address_is_node. */
RACING_READER bool address_check_inline(const address_map_state *map, uintptr_t address) {
    return gengc_follows_header(&map->exposed, address);
}

/* True only of an address that is in no memory of this heap. */
RACING_READER bool address_is_foreign(const address_map_state *map, const void *address) {
    return (uintptr_t)address < map->exposed.floor;
}

static inline void address_map_note_loose_field(address_map_state *map) {
    map->has_loose_fields = true;
}

/* A cell's rank is its id with the chunk's index replaced by the chunk's number in this heap. The index
 * depends on where the kernel put the chunk, and the rank does not. Tables are ordered by rank, so that the
 * same calls give the same collections in every run. */
static inline uint32_t rank_of(const address_map_state *map, cell_id id) {
    return (uint32_t)map->rank_of_index[id.bits >> ID_CHUNK_SHIFT] << ID_CHUNK_SHIFT |
           id.bits % CHUNK_GRANULES;
}

static inline cell_id id_of_rank(const address_map_state *map, uint32_t rank) {
    return (cell_id){(uint32_t)map->index_of_rank[rank >> ID_CHUNK_SHIFT] << ID_CHUNK_SHIFT |
                     rank % CHUNK_GRANULES};
}

/* The page map says, for any address at all, which heap's chunk or mapping it lies in. The process has one
 * such map, and any thread may read it.
 *
 * Chunks and mappings start at multiples of CHUNK_SIZE, so no two meet within one such stretch, and the map
 * has an entry for each stretch. But for `is_named`, an entry is written only by the heap that has the
 * addresses, and only while it has them. */

enum { PAGE_MAP_LEAF_BITS = 13, PAGE_MAP_LEAF_LENGTH = 1 << PAGE_MAP_LEAF_BITS, PAGE_MAP_LEAVES = 1 << 13 };

/* Stands for one heap. It is only compared. */
typedef struct {
    const void *address;
} tenant_id;

/* What stands for a heap in the page map. */
ALWAYS_INLINE tenant_id tenant_of(const address_map_state *map) {
    return (tenant_id){map};
}

typedef struct {
    _Atomic(const void *) tenant;
    _Atomic(struct mapping *) mapping; /* NULL for a chunk */
    _Atomic size_t bytes;              /* the tenant's, from the start of the stretch */
    _Atomic bool is_named;             /* see page_map_name */
} page_map_entry;

extern HIDDEN _Atomic(page_map_entry *) page_map_leaves[PAGE_MAP_LEAVES];

/* Makes sure that page_map_set can take the range. False without memory. */
bool page_map_prepare(const void *start, size_t size);
/* The range is the end of a chunk or mapping, from a multiple of CHUNK_SIZE on. */
void page_map_set(const void *start, size_t size, address_map_state *tenant, struct mapping *home);
/* Notes that a declared field is to point at this address, which is in no heap. Garbage may have it for
 * longer than the program has that memory, so a heap that takes it later has loose fields. False without
 * memory. */
bool page_map_name(uintptr_t address);
/* Forgets all but the first `kept` bytes of a chunk or mapping. Comes before the addresses go back to the
 * system. */
void page_map_shrink(const void *start, size_t size, size_t kept);
/* For when the library is unloaded. No heap is left. */
void page_map_free(void);

/* NULL if the map does not reach there yet. */
ALWAYS_INLINE const page_map_entry *page_map_entry_for(uintptr_t address) {
    const size_t stretch = address >> CHUNK_BITS;
    if (stretch >= (size_t)PAGE_MAP_LEAVES * PAGE_MAP_LEAF_LENGTH) {
        return NULL;
    }
    const page_map_entry *const leaf =
        atomic_load_explicit(&page_map_leaves[stretch >> PAGE_MAP_LEAF_BITS], memory_order_acquire);
    return leaf ? &leaf[stretch % PAGE_MAP_LEAF_LENGTH] : NULL;
}

/* Whether page_map_name has nothing to do. No heap can take what lies beyond the map. */
ALWAYS_INLINE bool page_map_is_named(uintptr_t address) {
    const page_map_entry *const entry = page_map_entry_for(address);
    return entry ? atomic_load_explicit(&entry->is_named, memory_order_relaxed)
                 : address >> (CHUNK_BITS + PAGE_MAP_LEAF_BITS) >= PAGE_MAP_LEAVES;
}

/* NULL if no heap has the address. */
ALWAYS_INLINE const page_map_entry *page_map_find(uintptr_t address) {
    const page_map_entry *const entry = page_map_entry_for(address);
    return entry && address % CHUNK_SIZE < atomic_load_explicit(&entry->bytes, memory_order_relaxed) ? entry
                                                                                                     : NULL;
}

ALWAYS_INLINE bool page_map_entry_is_of(const page_map_entry *entry, tenant_id tenant) {
    return atomic_load_explicit(&entry->tenant, memory_order_relaxed) == tenant.address;
}

/* Only the tenant may follow the result. */
ALWAYS_INLINE struct mapping *page_map_mapping(const page_map_entry *entry) {
    return atomic_load_explicit(&entry->mapping, memory_order_relaxed);
}

#endif
