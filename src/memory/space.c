#include "memory/space.h"

#include "memory/poison.h"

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
