#include "memory/page_map.h"

#include "memory/system.h"

#include <assert.h>

/* A leaf covers 32 GiB, and only its pages for addresses in use are ever touched. */
static const size_t leaf_bytes = PAGE_MAP_LEAF_LENGTH * sizeof(page_map_entry);

_Atomic(page_map_entry *) page_map_leaves[PAGE_MAP_LEAVES];

static size_t map_leaf_of(uintptr_t address) {
    return address >> (CHUNK_BITS + PAGE_MAP_LEAF_BITS);
}

static bool add_leaf(size_t index) {
    page_map_entry *const fresh = system_map(leaf_bytes, 1);
    page_map_entry *none = NULL;
    if (fresh && !atomic_compare_exchange_strong(&page_map_leaves[index], &none, fresh)) {
        system_unmap(fresh, leaf_bytes);
    }
    return fresh != NULL;
}

bool page_map_prepare(const void *start, size_t size) {
    for (size_t index = map_leaf_of((uintptr_t)start); index <= map_leaf_of((uintptr_t)start + size - 1);
         index++) {
        if (index >= PAGE_MAP_LEAVES || (!atomic_load(&page_map_leaves[index]) && !add_leaf(index))) {
            return false;
        }
    }
    return true;
}

static page_map_entry *entry_at(uintptr_t address) {
    return &atomic_load(
        &page_map_leaves[map_leaf_of(address)])[(address >> CHUNK_BITS) % PAGE_MAP_LEAF_LENGTH];
}

void page_map_set(const void *start, size_t size, tenant_id tenant, struct mapping *home) {
    assert((uintptr_t)start % CHUNK_SIZE == 0);
    for (size_t offset = 0; offset < size; offset += CHUNK_SIZE) {
        page_map_entry *const entry = entry_at((uintptr_t)start + offset);
        atomic_store_explicit(&entry->tenant, tenant.address, memory_order_relaxed);
        atomic_store_explicit(&entry->mapping, home, memory_order_relaxed);
        atomic_store_explicit(&entry->bytes, min_size(size - offset, CHUNK_SIZE), memory_order_relaxed);
    }
}

void page_map_shrink(const void *start, size_t size, size_t kept) {
    for (size_t offset = round_down(kept, CHUNK_SIZE); offset < size; offset += CHUNK_SIZE) {
        page_map_entry *const entry = entry_at((uintptr_t)start + offset);
        atomic_store_explicit(&entry->bytes, excess(kept, offset), memory_order_relaxed);
        /* Or the old tenant could see its own name beside the next one's figures. */
        if (kept <= offset) {
            atomic_store_explicit(&entry->tenant, NULL, memory_order_relaxed);
        }
    }
}

void page_map_free(void) {
    for (size_t index = 0; index < PAGE_MAP_LEAVES; index++) {
        if (atomic_load(&page_map_leaves[index])) {
            system_unmap(atomic_exchange(&page_map_leaves[index], NULL), leaf_bytes);
        }
    }
}
