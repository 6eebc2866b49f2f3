/* All the memory of one heap. This module cuts blocks into cells, for nodes and for raw memory, and has the
 * three containers that take their memory from there and give it back: a stack of ids, the quarantine and the
 * record cache.
 *
 * A pool has the blocks of one kind and size class that have cells to give. It fills the densest first, so
 * that sparse ones drain. Survivors keep only the pages that they lie on: the other pages of their block can
 * go back to the kernel, and are taken again once the pool has nothing else.
 *
 * In a block of nodes, the header of every cell that is not taken ends in a zero word. That is how a stale
 * pointer is told from a live one, and whoever gives a node's cell back has to keep it so. */
#ifndef GENGC_MEMORY_SPACE_H
#define GENGC_MEMORY_SPACE_H

#include "base/units.h"
#include "memory/pages.h"

typedef struct {
    list bins[BINS - 1]; /* by pool_bin, from BIN_DENSE on */
    uint32_t used_bins;  /* a bit for each pool_bin */
    uint32_t blocks;
    size_t free_cells; /* also of its blocks that are in no bin */
} cell_pool;

/* All zeros is an empty space. */
typedef struct {
    size_t side_bytes;      /* see space_side_bytes */
    size_t free_cell_bytes; /* in all blocks, and on pages that are not vacant */
    bool sweep_parity;      /* flips when a sweep starts, which makes every block unswept in one step */
    bool has_frozen_blocks;
    list unexamined; /* blocks that may have pages with no taken cell, in the order in which they came to */
    cell_pool pools[POOL_KINDS][CLASS_COUNT];
    pages_state pages;
} space_state;

ALWAYS_INLINE const address_map_state *space_map(const space_state *space) {
    return &space->pages.runs.chunks.map;
}

/* Frees all that came from it. */
static inline void space_destroy(space_state *space) {
    pages_free_all(&space->pages);
}

/* Cells. */

/* Takes up to `wanted` cells for nodes from one block, in address order. Returns how many, or 0 without
 * memory. */
size_t pool_take_nodes(space_state *space, size_class class_index, void **cells, size_t wanted);
/* Takes cells for a thread of a shared heap, from the block `*claim`, which is replaced when it is NULL or
 * full. No other thread gets cells from a claimed block. Otherwise the cells that two threads keep reusing
 * would come to lie among each other, and they would write to the same cache lines. */
size_t pool_take_claimed(space_state *space, size_class class_index, block **claim, void **cells,
                         size_t wanted);
void pool_end_claim(space_state *space, block **claim);
void *pool_take_raw(space_state *space, size_class class_index, urgency need);
void pool_give(space_state *space, void *cell);
/* Faster where neighbours in the array are of one block. */
void pool_give_all(space_state *space, void *const *cells, size_t count);

/* Makes the side metadata if the block has none. NULL without memory. Its words start as 0. */
void *block_metadata(space_state *space, block *owner, metadata_kind kind, urgency need);

/* The smallest class from `least` to `most` that has a free cell for a node at hand, or else `least`. */
size_class pools_class_with_cells(const space_state *space, size_class least, size_class most);
/* What moving a taken cell's contents would free in the end, if its neighbours moved too: its share of the
 * pages that it lies on. It is only the cell's size if a copy would be no better off. */
size_t pool_bytes_pinned_by(const space_state *space, const void *cell);

/* Gives the system about `wanted` bytes of pages that have no taken cell, as far as the budget goes. That has
 * to pay for the pages too, though the work that it returns is only that of finding them. */
work_units pools_release_pages(space_state *space, size_t wanted, work_units budget);
/* Retires the one empty block that each pool may keep. */
void pools_trim(space_state *space);
/* A block that is nearly full is in no pool. This puts all such blocks back, for when there is no other
 * memory. */
void pools_use_every_cell(space_state *space);
/* Stops using the free cells of all present blocks, so that a forked child does not write to their pages. */
void pools_abandon(space_state *space);
void block_freeze(space_state *space, block *owner);

/* Whether less than half of the cell's block is taken. A thread may ask without the lock. */
ALWAYS_INLINE bool cell_is_in_sparse_block(const void *cell) {
    return RACING(uint8_t, block_of(cell)->bin) > BIN_DENSE;
}

/* The sweep's progress is kept here because a block that is formatted during a sweep must count as swept. */
static inline void pools_start_sweep(space_state *space) {
    space->sweep_parity = !space->sweep_parity;
}

static inline void block_note_swept_to(block *owner, size_t granules) {
    owner->swept_granules = (uint16_t)granules;
}

static inline void block_note_swept(const space_state *space, block *owner) {
    owner->sweep_parity = space->sweep_parity;
    owner->swept_granules = 0;
}

ALWAYS_INLINE bool block_is_swept(const space_state *space, const block *owner) {
    return owner->sweep_parity == space->sweep_parity;
}

/* Whether the sweep under way has yet to reach this cell. */
ALWAYS_INLINE bool cell_is_unswept(const space_state *space, const void *cell) {
    const block *const owner = block_of(cell);
    return !block_is_swept(space, owner) && id_of(cell).bits % BLOCK_GRANULES >= owner->swept_granules;
}

/* Raw memory is what the collector uses for itself. It has any size and is aligned to 16 bytes. Its size has
 * to be given again to free it. */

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
    return space->side_bytes;
}

static inline void space_change_side_bytes(space_state *space, size_t before, size_t after) {
    assert(space->side_bytes >= before);
    space->side_bytes += after - before;
}

/* A stack of ids. It grows by segments, so it is never copied, and its first segment needs no allocation. */

enum { ID_SEGMENT_LENGTH = 1024 };

typedef struct id_segment {
    struct id_segment *below;
    cell_id ids[ID_SEGMENT_LENGTH];
} id_segment;

/* All zeros is an empty stack. */
typedef struct {
    id_segment *top;
    size_t capacity; /* of the top segment; 0 until the first push */
    size_t length;   /* of the top segment; 0 only when the stack is empty */
    size_t below;    /* ids in the other segments */
    id_segment first;
} id_stack;

bool id_stack_grow(id_stack *stack, space_state *space);
void id_stack_shrink(id_stack *stack, space_state *space);

static inline bool id_stack_is_empty(const id_stack *stack) {
    return stack->length == 0;
}

static inline size_t id_stack_count(const id_stack *stack) {
    return stack->below + stack->length;
}

static inline bool id_stack_has_grown(const id_stack *stack) {
    return stack->below > 0;
}

/* False without memory. */
ALWAYS_INLINE bool id_stack_push(id_stack *stack, space_state *space, cell_id id) {
    if (UNLIKELY(stack->length == stack->capacity) && !id_stack_grow(stack, space)) {
        return false;
    }
    stack->top->ids[stack->length++] = id;
    return true;
}

/* The id that so many pops from now will give, or the first of the top segment. The stack is not empty. */
ALWAYS_INLINE cell_id id_stack_peek(const id_stack *stack, size_t pops) {
    return stack->top->ids[excess(stack->length, pops)];
}

ALWAYS_INLINE cell_id id_stack_pop(id_stack *stack, space_state *space) {
    assert(!id_stack_is_empty(stack));
    const cell_id id = stack->top->ids[--stack->length];
    if (UNLIKELY(stack->length == 0) && id_stack_has_grown(stack)) {
        id_stack_shrink(stack, space);
    }
    return id;
}

/* The quarantine delays the reuse of dead objects' memory under `stress` or a sanitizer, so that a stale
 * pointer finds its object dead rather than replaced by a new one. */

enum { QUARANTINE_LENGTH = 1024 };

typedef struct {
    bool is_on;
    size_t first;
    size_t count;
    size_t bytes;
    extent ring[QUARANTINE_LENGTH];
} quarantine_state;

void quarantine_turn(quarantine_state *quarantine, space_state *space, bool on);

/* Takes an extent of pages, or with a capacity of 0 a cell, and frees the oldest if it has too much. */
void quarantine_add(quarantine_state *quarantine, space_state *space, extent freed);
void quarantine_drain(quarantine_state *quarantine, space_state *space);

/* A record cache has free records of the heap's, which one thread of a shared heap takes and gives back
 * without the lock. To the space they are all in use. */

typedef struct cached_record {
    struct cached_record *next;
} cached_record;

/* All zeros is an empty cache. */
typedef struct {
    size_t bytes;
    uint64_t missed; /* a bit for each class of which a record was wanted in vain */
    cached_record *first[CLASS_COUNT];
} record_cache_state;

/* Refilling adds records of the classes that were missed. Refilling and trimming need the lock. */
void record_cache_refill(record_cache_state *cache, space_state *space);
void record_cache_trim(record_cache_state *cache, space_state *space, size_t bytes_kept);

/* NULL if there is none. `size` is at most CELL_SIZE_MAX. */
static inline void *record_cache_take(record_cache_state *cache, size_t size) {
    const size_class class_index = class_of_raw(size);
    cached_record *const taken = cache->first[class_index];
    if (taken) {
        cache->first[class_index] = taken->next;
        cache->bytes -= class_size[class_index];
    } else {
        cache->missed |= (uint64_t)1 << class_index;
    }
    return taken;
}

static inline void record_cache_give(record_cache_state *cache, void *record, size_t size) {
    const size_class class_index = class_of_raw(size);
    cached_record *const given = record;
    given->next = cache->first[class_index];
    cache->first[class_index] = given;
    cache->bytes += class_size[class_index];
}

#endif
