#include "memory/space.h"

#include "memory/chunk.h"
#include "memory/large.h"
#include "memory/poison.h"
#include "memory/pool.h"
#include "memory/release.h"

#include <string.h>

/* The pages of a heap's own structure that it touches while small. */
static const size_t structure_bytes = 48 * KIB;

/* Payloads step by a granule up to 512 bytes, then by a quarter of each power of two. */
static size_t next_payload_size(size_t payload) {
    return payload + (payload < 512 ? GRANULE_SIZE : (size_t)1 << (highest_bit(payload) - 2));
}

void space_init(space *memory, arena from) {
    memory->arena = from;
    memory->poisoned = poison_is_watched();
    memory->committed = structure_bytes;
    size_t payload = 0;
    size_t granules = 0;
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        payload = next_payload_size(payload);
        memory->class_size[class_index] = (uint32_t)(payload + GRANULE_SIZE);
        memory->class_inverse[class_index] =
            UINT32_MAX / (memory->class_size[class_index] / GRANULE_SIZE) + 1;
        while (granules * GRANULE_SIZE <= payload) {
            memory->class_by_granules[granules++] = (uint8_t)class_index;
        }
    }
}

void space_destroy(space *memory) {
    quarantine_drain(memory);
    large_free_all(memory);
    chunks_free_all(memory);
}

static size_class class_of_raw(const space *memory, size_t size) {
    return class_of_payload(memory, excess(size, GRANULE_SIZE));
}

size_t space_capacity(const space *memory, size_t size) {
    return size > CELL_SIZE_MAX ? large_capacity(size) : memory->class_size[class_of_raw(memory, size)];
}

ALWAYS_INLINE void *alloc_raw(space *memory, size_t size, purpose why, bool zeroed) {
    const size_t capacity = space_capacity(memory, size);
    void *const raw = size > CELL_SIZE_MAX ? large_alloc(memory, size, why, zeroed)
                                           : pool_take_raw(memory, class_of_raw(memory, size), why);
    memory->raw_bytes += raw ? capacity : 0;
    return raw && zeroed && size <= CELL_SIZE_MAX ? memset(raw, 0, capacity) : raw;
}

void *space_alloc(space *memory, size_t size) {
    return alloc_raw(memory, size, FOR_BOOKKEEPING, false);
}

void *space_alloc_payload(space *memory, size_t size, bool zeroed) {
    return alloc_raw(memory, size, FOR_OBJECT, zeroed);
}

void space_free(space *memory, void *raw, size_t size) {
    if (!raw) {
        return;
    }
    memory->raw_bytes -= space_capacity(memory, size);
    if (size > CELL_SIZE_MAX) {
        large_free(memory, raw, size);
    } else {
        pool_give(memory, raw);
    }
}

void *space_alloc_scratch(space *memory, size_t size, purpose why) {
    void *const raw = alloc_raw(memory, size, why, false);
    memory->scratch_bytes += raw ? space_capacity(memory, size) : 0;
    return raw;
}

void space_free_scratch(space *memory, void *raw, size_t size) {
    memory->scratch_bytes -= raw ? space_capacity(memory, size) : 0;
    space_free(memory, raw, size);
}

bool space_admits(space *memory, size_t growth) {
    if (memory->hard_limit == 0) {
        return true;
    }
    /* Growth stops short of the limit, to leave room for the bookkeeping that it brings. */
    const size_t headroom = growth ? min_size(memory->hard_limit / 16, 2 * MIB) : 0;
    const size_t allowed = excess(memory->hard_limit - headroom, memory->external);
    if (space_used(memory) + growth > allowed) {
        return false;
    }
    space_release(memory, excess(memory->committed + growth, allowed));
    return true;
}
