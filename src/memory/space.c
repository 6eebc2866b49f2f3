#include "memory/space.h"

#include "memory/system.h"

#include <assert.h>
#include <string.h>

void space_init(space_state *space) {
    poison_detect();
    address_map_init(&space->map);
    pages_init(&space->pages, &space->map);
    pools_init(&space->pools, &space->pages, &space->map);
    tables_init(&space->tables, &space->pools);
}

static size_t space_capacity(size_t size) {
    return size > CELL_SIZE_MAX ? pages_capacity((page_request){.size = size})
                                : class_size[class_of_raw(size)];
}

void *space_alloc_raw(space_state *space, size_t size, urgency need) {
    return size > CELL_SIZE_MAX
               ? pages_take(&space->pages, (page_request){.size = size, .need = need}).address
               : pool_take_raw(&space->pools, class_of_raw(size), need);
}

void space_free_raw(space_state *space, void *raw, size_t size) {
    if (size > CELL_SIZE_MAX) {
        pages_give(&space->pages, (extent){raw, space_capacity(size)});
    } else if (raw) {
        pool_give(&space->pools, raw);
    }
}

void *space_alloc(space_state *space, size_t size) {
    void *const record = space_alloc_raw(space, size, ESSENTIAL);
    space->record_bytes += record ? space_capacity(size) : 0;
    return record;
}

void space_free(space_state *space, void *record, size_t size) {
    if (record) {
        assert(space->record_bytes >= space_capacity(size));
        space->record_bytes -= space_capacity(size);
        space_free_raw(space, record, size);
    }
}

void space_destroy(space_state *space) {
    pages_free_all(&space->pages);
}

void id_stack_init(id_stack *stack, space_state *space) {
    stack->space = space;
    stack->top = &stack->first;
}

bool id_stack_grow(id_stack *stack) {
    id_segment *const fresh = space_alloc_raw(stack->space, sizeof *fresh, ESSENTIAL);
    if (!fresh) {
        return false;
    }
    fresh->below = stack->top;
    stack->top = fresh;
    stack->length = 0;
    stack->below += ID_SEGMENT_LENGTH;
    return true;
}

void id_stack_shrink(id_stack *stack) {
    id_segment *const emptied = stack->top;
    stack->top = emptied->below;
    stack->length = ID_SEGMENT_LENGTH;
    stack->below -= ID_SEGMENT_LENGTH;
    space_free_raw(stack->space, emptied, sizeof *emptied);
}

static const size_t bytes_max = 8 * MIB;

void quarantine_init(quarantine_state *quarantine, space_state *space) {
    quarantine->space = space;
}

void quarantine_turn(quarantine_state *quarantine, bool on) {
    quarantine->is_on = on;
    if (!on) {
        quarantine_drain(quarantine);
    }
}

static void free_oldest(quarantine_state *quarantine) {
    const extent oldest = quarantine->ring[quarantine->first];
    quarantine->first = (quarantine->first + 1) % QUARANTINE_LENGTH;
    quarantine->count--;
    quarantine->bytes -= oldest.capacity;
    if (oldest.capacity == 0) {
        pool_give(&quarantine->space->pools, oldest.address);
    } else {
        pages_give(&quarantine->space->pages, oldest);
    }
}

void quarantine_add(quarantine_state *quarantine, extent freed) {
    assert(quarantine->is_on);
    while (quarantine->count == QUARANTINE_LENGTH || quarantine->bytes > bytes_max) {
        free_oldest(quarantine);
    }
    quarantine->ring[(quarantine->first + quarantine->count++) % QUARANTINE_LENGTH] = freed;
    quarantine->bytes += freed.capacity;
}

void quarantine_drain(quarantine_state *quarantine) {
    while (quarantine->count > 0) {
        free_oldest(quarantine);
    }
}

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
