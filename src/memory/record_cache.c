#include "memory/record_cache.h"

/* Enough to make a refill rare, and little for a size that is wanted only once. */
enum { REFILL_BYTES = 8192 };

void record_cache_refill(record_cache_state *cache, space_state *space) {
    for (; cache->missed; cache->missed &= cache->missed - 1) {
        const size_t size = class_size[lowest_bit(cache->missed)];
        void *record = NULL;
        for (size_t added = 0; added < REFILL_BYTES && (record = space_alloc(space, size)); added += size) {
            record_cache_give(cache, record, size);
        }
    }
}

void record_cache_trim(record_cache_state *cache, space_state *space, size_t bytes_kept) {
    for (size_class class_index = CLASS_COUNT - 1; cache->bytes > bytes_kept; class_index--) {
        while (cache->first[class_index] && cache->bytes > bytes_kept) {
            space_free(space, record_cache_take(cache, class_size[class_index]), class_size[class_index]);
        }
    }
}
