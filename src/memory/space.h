/* All the memory of one heap.
 *
 *   chunk  4 MiB from jemalloc, aligned. Its first block holds the descriptors and mark bits of the others.
 *   block  64 KiB of cells of one size class: nodes, or raw cells for bookkeeping and moved payloads.
 *   large  anything bigger than a cell, straight from jemalloc.
 *
 * A cell's id is bits 4 to 35 of its address. No two chunks of a space share those bits, so an id becomes an
 * address with one table load, and an address becomes an id with none. */
#ifndef GENGC_MEMORY_SPACE_H
#define GENGC_MEMORY_SPACE_H

#include "base/compiler.h"
#include "base/list.h"
#include "memory/system.h"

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
    CHUNK_SLOTS = 1 << (32 - ID_CHUNK_SHIFT),
    BLOCK_CELLS_MAX = BLOCK_GRANULES / 2,

    /* Class 0 is no class. A cell is one granule of header and a payload of up to SMALL_PAYLOAD_MAX. */
    CLASS_COUNT = 49,
    SMALL_PAYLOAD_MAX = 8192,
    CELL_SIZE_MAX = SMALL_PAYLOAD_MAX + GRANULE_SIZE,
    LARGE_BINS = 4 * 48,
    QUARANTINE_LENGTH = 1024,
    QUICK_SLOTS = 1 << (32 - BLOCK_BITS)
};

#define LARGE_SIZE_MAX ((size_t)1 << 40)

/* No cell has an id below BLOCK_GRANULES; 0 is none. */
typedef struct {
    uint32_t bits;
} cell_id;

typedef unsigned size_class;

typedef enum { POOL_NODES, POOL_RAW, POOL_KINDS } pool_kind;

/* The hard limit refuses objects. It never refuses bookkeeping, which would have to pin objects instead. */
typedef enum { FOR_OBJECT, FOR_BOOKKEEPING } purpose;

typedef struct {
    list_link link; /* in its pool while `listed`; in `spare` or `vacant` while it has no class */
    uint16_t cell_count;
    uint16_t free_count;
    uint16_t swept_granules; /* how far the sweep has come, while it is inside this block */
    uint8_t size_class;
    uint8_t kind;
    uint8_t first_free_word;
    bool listed;
    bool zeroed;
    bool sweep_parity; /* equals the space's once the sweep has passed it */
    bool frozen;
    bool has_pinned;
    bool needs_rescan;
    uint64_t free[BLOCK_CELLS_MAX / 64];
} block;

typedef struct {
    list_link link;
    list_link vacant_link; /* in `vacant_chunks` while every block is vacant */
    unsigned vacant_count;
    block blocks[CHUNK_BLOCKS];
    uint64_t marks[CHUNK_GRANULES / 64];
} chunk;

/* See table.h. All zeros is an empty table. */
typedef struct {
    struct table_page *root;
    size_t count;
} table;

typedef struct {
    void *memory;
    size_t size; /* 0 for a node's cell */
} quarantined;

/* See is_payload_quickly. */
typedef struct {
    uint64_t factor;
    uint64_t term;
} quick_check;

typedef struct {
    uint32_t class_inverse[CLASS_COUNT]; /* 2^32 over the granules of a cell, rounded up */
    uint32_t class_size[CLASS_COUNT];
    uint8_t class_by_granules[SMALL_PAYLOAD_MAX / GRANULE_SIZE + 1];
    list pools[POOL_KINDS][CLASS_COUNT]; /* blocks with cells to give */

    list chunks;
    list vacant_chunks;
    list colliding_chunks; /* unusable for their ids; kept so that jemalloc does not offer them again */
    list spare;            /* empty blocks that are still resident */
    list vacant;           /* empty blocks that are not */
    size_t empty_blocks;   /* spare and vacant */
    unsigned walk_index;   /* with chunks.cursor, the place of the walk over blocks */
    unsigned lowest_free_rank;
    bool sweep_parity;
    bool keeps_chunks;

    table large_in_use;           /* sizes by address */
    void *large_bins[LARGE_BINS]; /* freed large memory, by size, waiting for reuse or release */
    char *draining;               /* large memory that is being released a piece at a time */
    size_t draining_size;
    size_t draining_left;

    size_t committed;
    size_t raw_bytes;        /* in use, by capacity */
    size_t scratch_bytes;    /* the part of that which is the collector's own */
    size_t table_bytes;      /* the part of it which is pages of tables */
    size_t table_keys;       /* in those pages */
    uint64_t released_bytes; /* ever given back to the system */
    size_t spare_blocks_bytes;
    size_t spare_large_bytes;
    size_t external;
    size_t hard_limit;          /* 0 is off */
    size_t spare_while_growing; /* spare memory past this goes back as fast as new memory is taken */
    arena arena;
    bool poisoned; /* a sanitizer or Memcheck is watching */

    size_t quarantine_first;
    size_t quarantine_count;
    size_t quarantine_bytes;
    quarantined quarantine[QUARANTINE_LENGTH];

    /* Sparse: only the pages for the chunks in use are ever touched. */
    quick_check quick[QUICK_SLOTS];
    uintptr_t chunk_bias[CHUNK_SLOTS]; /* the address bits above an id, plus one; 0 without a chunk */
    uint16_t rank_of_slot[CHUNK_SLOTS];
    uint16_t slot_of_rank[CHUNK_SLOTS];
    uint64_t ranks_in_use[CHUNK_SLOTS / 64];
    uint8_t node_class[CHUNK_SLOTS * CHUNK_BLOCKS]; /* 0 unless the block holds nodes */
} space;

/* `memory` is all zeros. */
void space_init(space *memory, arena from);
/* Frees all that came from it. */
void space_destroy(space *memory);

/* Raw memory, 16-byte aligned. Its size is given again to free it. */
void *space_alloc(space *memory, size_t size);
void *space_alloc_payload(space *memory, size_t size, bool zeroed);
void space_free(space *memory, void *raw, size_t size);
/* The same for the collector's own lists and stacks. They are no growth of the heap, and bring no major. */
void *space_alloc_scratch(space *memory, size_t size, purpose why);
void space_free_scratch(space *memory, void *raw, size_t size);
/* How much raw memory a request really gets. */
size_t space_capacity(const space *memory, size_t size);

/* Whether the hard limit lets objects take `growth` more bytes. It releases spare memory to make room. */
bool space_admits(space *memory, size_t growth);

static inline size_t space_spare(const space *memory) {
    return memory->spare_blocks_bytes + memory->spare_large_bytes;
}

static inline size_t space_used(const space *memory) {
    return memory->committed - space_spare(memory);
}

ALWAYS_INLINE size_class class_of_payload(const space *memory, size_t size) {
    return memory->class_by_granules[(size + GRANULE_SIZE - 1) >> GRANULE_BITS];
}

ALWAYS_INLINE cell_id id_of(const void *cell) {
    return (cell_id){(uint32_t)((uintptr_t)cell >> GRANULE_BITS)};
}

ALWAYS_INLINE uintptr_t address_of(const space *memory, cell_id id) {
    return memory->chunk_bias[id.bits >> ID_CHUNK_SHIFT] - 1 + ((uintptr_t)id.bits << GRANULE_BITS);
}

ALWAYS_INLINE void *cell_at(const space *memory, cell_id id) {
    return (void *)address_of(memory, id);
}

ALWAYS_INLINE size_class class_at(const space *memory, cell_id id) {
    return memory->node_class[id.bits >> ID_BLOCK_SHIFT];
}

/* Whether a node's header may be read at `id`, which can be stale. A multiple of a cell's granules, times
 * their inverse, wraps to just above zero; without a class the inverse is 0. */
ALWAYS_INLINE bool is_node_cell(const space *memory, cell_id id) {
    const uint32_t inverse = memory->class_inverse[class_at(memory, id)];
    return (id.bits % BLOCK_GRANULES) * inverse < inverse;
}

/* The same for any address at all. */
ALWAYS_INLINE bool is_node_address(const space *memory, uintptr_t address) {
    const cell_id id = {(uint32_t)(address >> GRANULE_BITS)};
    return address_of(memory, id) == address && is_node_cell(memory, id);
}

#define QUICK_ORIGIN (UINT64_MAX << 18)

ALWAYS_INLINE size_t quick_slot(uintptr_t address) {
    return (uint32_t)address >> BLOCK_BITS;
}

/* Whether a node's header may be read in front of `address`, in one multiplication. The factor is just above
 * 2^64 over the cell size, and the term puts the block's first payload at QUICK_ORIGIN: each later payload of
 * the block lands a little above that, and every other address below 2^48 lands under it.
 *
 * Blocks 4 GiB apart share a slot, which the last to give cells has. So false means only: ask
 * is_node_address. */
ALWAYS_INLINE bool is_payload_quickly(const space *memory, uintptr_t address) {
    const quick_check *const check = &memory->quick[quick_slot(address)];
    return address * check->factor + check->term >= QUICK_ORIGIN;
}

/* A number for a cell that does not depend on where the kernel put its chunk. Tables are ordered by it, so
 * that the same calls give the same collections. */
static inline uint32_t rank_of(const space *memory, cell_id id) {
    return (uint32_t)memory->rank_of_slot[id.bits >> ID_CHUNK_SHIFT] << ID_CHUNK_SHIFT |
           id.bits % CHUNK_GRANULES;
}

static inline cell_id id_of_rank(const space *memory, uint32_t rank) {
    return (cell_id){(uint32_t)memory->slot_of_rank[rank >> ID_CHUNK_SHIFT] << ID_CHUNK_SHIFT |
                     rank % CHUNK_GRANULES};
}

ALWAYS_INLINE chunk *chunk_of(const void *inside) {
    return (chunk *)((uintptr_t)inside & ~(uintptr_t)(CHUNK_SIZE - 1));
}

ALWAYS_INLINE block *block_of(const void *cell) {
    return &chunk_of(cell)->blocks[((uintptr_t)cell >> BLOCK_BITS) % CHUNK_BLOCKS];
}

static inline char *block_start(const block *owner) {
    chunk *const home = chunk_of(owner);
    return (char *)home + (size_t)(owner - home->blocks) * BLOCK_SIZE;
}

static inline bool block_holds_nodes(const block *owner) {
    return owner->size_class != 0 && owner->kind == POOL_NODES;
}

ALWAYS_INLINE uint64_t *mark_word(const void *cell) {
    return &chunk_of(cell)->marks[id_of(cell).bits % CHUNK_GRANULES / 64];
}

ALWAYS_INLINE uint64_t mark_bit(const void *cell) {
    return (uint64_t)1 << (id_of(cell).bits % 64);
}

ALWAYS_INLINE bool is_marked(const void *cell) {
    return (*mark_word(cell) & mark_bit(cell)) != 0;
}

ALWAYS_INLINE void set_mark(const void *cell) {
    *mark_word(cell) |= mark_bit(cell);
}

#endif
