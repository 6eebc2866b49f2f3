#include "memory/space.h"

#include "memory/poison.h"

#include <assert.h>
#include <string.h>

void space_init(space_state *space, arena from) {
    poison_detect();
    pages_init(&space->pages, &space->map, from);
    pools_init(&space->pools, &space->pages, &space->map);
    tables_init(&space->tables, &space->pools);
}

size_t space_capacity(size_t size) {
    return size > CELL_SIZE_MAX ? large_capacity(size) : class_size[class_of_raw(size)];
}

static void free_large(space_state *space, void *piece, size_t size) {
    table_remove(&space->tables, &space->large_in_use, key_of_number((uintptr_t)piece));
    large_free(&space->pages.large, piece, large_capacity(size));
}

static void *alloc_large(space_state *space, size_t size, urgency need, bool zeroed) {
    void *const piece = pages_take_large(&space->pages, large_capacity(size), need, zeroed);
    if (!piece) {
        return NULL;
    }
    table_value *const known =
        table_insert(&space->tables, &space->large_in_use, key_of_number((uintptr_t)piece));
    if (!known) {
        free_large(space, piece, size);
        return NULL;
    }
    known->number = size;
    return piece;
}

void *space_alloc_raw(space_state *space, size_t size, urgency need, bool zeroed) {
    if (size > CELL_SIZE_MAX) {
        return alloc_large(space, size, need, zeroed);
    }
    void *const cell = pool_take_raw(&space->pools, class_of_raw(size), need);
    return cell && zeroed ? memset(cell, 0, space_capacity(size)) : cell;
}

void space_free_raw(space_state *space, void *raw, size_t size) {
    if (size > CELL_SIZE_MAX) {
        free_large(space, raw, size);
    } else if (raw) {
        pool_give(&space->pools, raw);
    }
}

void *space_alloc(space_state *space, size_t size) {
    void *const record = space_alloc_raw(space, size, ESSENTIAL, false);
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
    for (const table_entry *entry; (entry = table_next(&space->large_in_use, 0));) {
        free_large(space, (void *)(uintptr_t)number_of_key(entry->key), entry->value.number);
    }
    large_release(&space->pages.large, SIZE_MAX);
    chunks_free_all(&space->pages.chunks);
}
