/* Free records of the heap's, which one thread of a shared heap takes and gives back without the lock. To the
 * space they are all in use. */
#ifndef GENGC_MEMORY_RECORD_CACHE_H
#define GENGC_MEMORY_RECORD_CACHE_H

#include "memory/space.h"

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
