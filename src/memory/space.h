/* All the memory of one heap, and raw memory of any size from it. Raw memory is what the collector
 * uses for itself. It is aligned to 16 bytes, and its size has to be given again to free it. */
#ifndef GENGC_MEMORY_SPACE_H
#define GENGC_MEMORY_SPACE_H

#include "memory/pool.h"
#include "memory/table.h"

#include <assert.h>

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

/* A stack of ids. It grows by segments, so it is never copied, and its first segment needs no allocation. */

enum { ID_SEGMENT_LENGTH = 1024 };

typedef struct id_segment {
    struct id_segment *below;
    cell_id ids[ID_SEGMENT_LENGTH];
} id_segment;

typedef struct {
    space_state *space;
    id_segment *top;
    size_t length; /* of the top segment; 0 only when the stack is empty */
    size_t below;  /* ids in the other segments */
    id_segment first;
} id_stack;

/* `stack` is all zeros. */
void id_stack_init(id_stack *stack, space_state *space);
bool id_stack_grow(id_stack *stack);
void id_stack_shrink(id_stack *stack);

static inline bool id_stack_is_empty(const id_stack *stack) {
    return stack->length == 0;
}

static inline size_t id_stack_count(const id_stack *stack) {
    return stack->below + stack->length;
}

static inline bool id_stack_has_grown(const id_stack *stack) {
    return stack->top->below != NULL;
}

/* False without memory. */
ALWAYS_INLINE bool id_stack_push(id_stack *stack, cell_id id) {
    if (UNLIKELY(stack->length == ID_SEGMENT_LENGTH) && !id_stack_grow(stack)) {
        return false;
    }
    stack->top->ids[stack->length++] = id;
    return true;
}

/* The id that so many pops from now will give, or the first of the top segment. The stack is not empty. */
ALWAYS_INLINE cell_id id_stack_peek(const id_stack *stack, size_t pops) {
    return stack->top->ids[excess(stack->length, pops)];
}

ALWAYS_INLINE cell_id id_stack_pop(id_stack *stack) {
    assert(!id_stack_is_empty(stack));
    const cell_id id = stack->top->ids[--stack->length];
    if (UNLIKELY(stack->length == 0) && stack->top->below) {
        id_stack_shrink(stack);
    }
    return id;
}

/* Delays the reuse of dead objects' memory under `stress` or a sanitizer, so that a stale pointer finds its
 * object dead rather than replaced by a new one. */

enum { QUARANTINE_LENGTH = 1024 };

typedef struct {
    space_state *space;
    bool is_on;
    size_t first;
    size_t count;
    size_t bytes;
    extent ring[QUARANTINE_LENGTH];
} quarantine_state;

/* `quarantine` is all zeros. */
void quarantine_init(quarantine_state *quarantine, space_state *space);
void quarantine_turn(quarantine_state *quarantine, bool on);

/* Takes a piece, or with a capacity of 0 a cell, and frees the oldest if it has too much. */
void quarantine_add(quarantine_state *quarantine, extent freed);
void quarantine_drain(quarantine_state *quarantine);

/* Free records of the heap's, which one thread of a shared heap takes and gives back without the lock. To the
 * space they are all in use. */

typedef struct cached_record {
    struct cached_record *next;
} cached_record;

/* All zeros is an empty cache. */
typedef struct {
    size_t bytes;
    uint64_t missed; /* a bit for each class of which a record was wanted in vain */
    cached_record *first[CLASS_COUNT];
} record_cache_state;

/* These two need the lock. The first adds records of the classes that were missed. */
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
