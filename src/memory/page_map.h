/* Says, for any address at all, which heap's chunk or mapping it lies in. The process has one such map, and
 * any thread may read it.
 *
 * Chunks and mappings start at multiples of CHUNK_SIZE, so no two meet within one such stretch, and the map
 * has an entry for each stretch. An entry is written only by the heap that has the addresses, and only while
 * it has them. */
#ifndef GENGC_MEMORY_PAGE_MAP_H
#define GENGC_MEMORY_PAGE_MAP_H

#include "memory/cell.h"

#include <stdatomic.h>
#include <stdbool.h>

enum { PAGE_MAP_LEAF_BITS = 13, PAGE_MAP_LEAF_LENGTH = 1 << PAGE_MAP_LEAF_BITS, PAGE_MAP_LEAVES = 1 << 13 };

/* Stands for one heap. It is only compared. */
typedef struct {
    const void *address;
} tenant_id;

typedef struct {
    _Atomic(const void *) tenant;
    _Atomic(struct mapping *) mapping; /* NULL for a chunk */
    _Atomic size_t bytes;              /* the tenant's, from the start of the stretch */
} page_map_entry;

extern HIDDEN _Atomic(page_map_entry *) page_map_leaves[PAGE_MAP_LEAVES];

/* Makes sure that page_map_set can take the range. False without memory. */
bool page_map_prepare(const void *start, size_t size);
/* The range is the end of a chunk or mapping, from a multiple of CHUNK_SIZE on. */
void page_map_set(const void *start, size_t size, tenant_id tenant, struct mapping *home);
/* Forgets all but the first `kept` bytes of a chunk or mapping. Comes before the addresses go back to the
 * system. */
void page_map_shrink(const void *start, size_t size, size_t kept);
/* For when the library is unloaded. No heap is left. */
void page_map_free(void);

/* NULL if no heap has the address. */
ALWAYS_INLINE const page_map_entry *page_map_find(uintptr_t address) {
    const size_t stretch = address >> CHUNK_BITS;
    if (stretch >= (size_t)PAGE_MAP_LEAVES * PAGE_MAP_LEAF_LENGTH) {
        return NULL;
    }
    const page_map_entry *const leaf =
        atomic_load_explicit(&page_map_leaves[stretch >> PAGE_MAP_LEAF_BITS], memory_order_acquire);
    const page_map_entry *const entry = leaf ? &leaf[stretch % PAGE_MAP_LEAF_LENGTH] : NULL;
    return entry && address % CHUNK_SIZE < atomic_load_explicit(&entry->bytes, memory_order_relaxed) ? entry
                                                                                                     : NULL;
}

ALWAYS_INLINE bool page_map_entry_is_of(const page_map_entry *entry, tenant_id tenant) {
    return atomic_load_explicit(&entry->tenant, memory_order_relaxed) == tenant.address;
}

/* Only the tenant may follow the result. */
ALWAYS_INLINE struct mapping *page_map_mapping(const page_map_entry *entry) {
    return atomic_load_explicit(&entry->mapping, memory_order_relaxed);
}

#endif
