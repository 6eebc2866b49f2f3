/* All that a heap has from the system, and the hard limit on it. It is handed out as blocks, and as extents
 * for large payloads and records. An extent is a run of pages in a chunk or, if it is too large for that,
 * part of a mapping of its own.
 *
 * Committed memory is what may be resident. The part of it that holds nothing is spare. The scheduler decides
 * how much spare memory a heap keeps, and this module only carries that out. */
#ifndef GENGC_MEMORY_PAGES_H
#define GENGC_MEMORY_PAGES_H

#include "memory/run.h"

#include <assert.h>

#define LARGE_SIZE_MAX ((size_t)1 << 40)
#define LARGE_ALIGNMENT_MAX (2 * MIB)

/* A mapping comes from the kernel, so that its extent can grow
 * without being copied.
 *
 *   | header | ...the extent... | ...spare... |
 *
 * Giving memory back takes time in proportion to its size. So freeing or shrinking an extent only makes its
 * pages spare. They are either used again, or cut off the mapping's end later, a part at a time. */
typedef struct mapping {
    list_link link;
    list_link in_spare; /* while it has spare bytes */
    size_t size;        /* 0 for addresses that an extent has moved from */
    size_t used;        /* from its start; 0 if it is free */
    cell_id owner;      /* see pages_set_owner */
} mapping;

/* Spare memory in chunks is of no use for a mapping, nor the other way round. */
typedef enum { IN_CHUNKS, IN_MAPPINGS, PAGE_KINDS } page_kind;

/* When a heap has to take new memory, its spare memory did not fit. Keeping that would raise the peak, so as
 * much is released, as far as these figures say. */
typedef struct {
    size_t spare;       /* is always kept */
    size_t committed;   /* up to here, spare memory of the kind that is taken is kept too, */
    size_t other_spare; /* and this much of the other kind */
} growth_terms;

/* All zeros has no memory and no limit. */
typedef struct {
    size_t apart_bytes;    /* committed outside chunks and mappings: the heap's own struct, and handles */
    size_t external_bytes; /* that objects own outside the heap, and that count towards the limits */
    size_t hard_limit;     /* 0 is off */
    growth_terms terms;
    uint64_t released_bytes;            /* ever given back to the system */
    size_t released_lately[PAGE_KINDS]; /* and not taken anew so far */
    uint64_t retaken_bytes; /* ever taken anew after that, which shows that it should have been kept */
    struct {
        size_t committed;
        size_t spare_bytes;
        list in_use;
        list free;
        list reserved;
        list with_spare; /* the one that gained some last in front */
    } mappings;
    run_state runs;
} pages_state;

void pages_configure(pages_state *pages, size_t hard_limit, bool uses_huge_pages);
void pages_free_all(pages_state *pages);

/* NULL without memory. */
block *pages_take_block(pages_state *pages, urgency need, bool *is_zeroed);

/* Gives pages of a block to the system, and returns those that it has taken. */
page_mask pages_vacate_in_block(pages_state *pages, const block *owner, page_mask unused);
/* Takes them back. False if the hard limit refuses. */
bool pages_commit_in_block(pages_state *pages, const block *owner, page_mask vacant, urgency need);

/* The capacity of the extent that a request gets. */
size_t pages_capacity(page_request request);
/* The address is NULL without memory. */
extent pages_take(pages_state *pages, page_request request);
/* Gives an extent the capacity for a request without copying it, though a mapping may move. If that cannot be
 * done, the address is NULL and nothing has changed. What it gains is not zeroed. */
extent pages_resize(pages_state *pages, extent taken, page_request request);
/* Gives back the end of an extent, and keeps at least `size` bytes, which is not 0. It never moves or fails.
 */
extent pages_truncate(pages_state *pages, extent taken, size_t size);
void pages_give(pages_state *pages, extent taken);
/* Whether it lies in a chunk. A thread may ask without the lock. */
bool extent_is_run(extent taken);

/* The addresses that pages_resize has moved an extent from stay part of the heap, with no memory, until they
 * are given to pages_give. Keeping them may fail, which mapping_is_reserved tells. */
bool mapping_is_reserved(const pages_state *pages, extent left);

/* Notes whose payload an extent is, for pages_owner_at. */
void pages_set_owner(extent taken, cell_id owner);

/* Whether the hard limit lets objects take `growth` more bytes. */
bool pages_admit(pages_state *pages, size_t growth);

/* Gives about `wanted` spare bytes to the system, and returns how many it gave. */
size_t pages_release(pages_state *pages, size_t wanted);

static inline void pages_set_growth_terms(pages_state *pages, growth_terms terms) {
    pages->terms = terms;
}

static inline void pages_change_apart(pages_state *pages, size_t before, size_t after) {
    assert(pages->apart_bytes >= before);
    pages->apart_bytes += after - before;
}

static inline void pages_change_external(pages_state *pages, size_t before, size_t after) {
    assert(pages->external_bytes >= before);
    pages->external_bytes += after - before;
}

static inline void pages_forget_releases(pages_state *pages) {
    pages->released_lately[IN_CHUNKS] = pages->released_lately[IN_MAPPINGS] = 0;
}

/* Locked memory is spare too, but cannot go back until its whole chunk does. */
static inline bool pages_can_release(const pages_state *pages) {
    return pages->mappings.spare_bytes > 0 || pages->runs.releasable.first || pages->runs.cache.bytes > 0 ||
           runs_can_free_chunk(&pages->runs);
}

/* The owner that was last noted for this address in this heap, or 0. The extent may have been given back
 * since, so the caller has to check the answer. */
ALWAYS_INLINE cell_id pages_owner_at(const pages_state *pages, const void *address) {
    const page_map_entry *const entry = page_map_find((uintptr_t)address);
    if (!entry || !page_map_entry_is_of(entry, tenant_of(&pages->runs.chunks.map))) {
        return id_of(NULL);
    }
    const mapping *const home = page_map_mapping(entry);
    return home ? home->owner : chunk_of(address)->page_owners[page_in_chunk(address)];
}

static inline size_t pages_committed(const pages_state *pages) {
    return pages->apart_bytes + pages->runs.committed + pages->mappings.committed;
}

static inline size_t pages_spare(const pages_state *pages) {
    return runs_spare(&pages->runs) + pages->mappings.spare_bytes;
}

static inline size_t pages_in_use(const pages_state *pages) {
    return pages_committed(pages) - pages_spare(pages);
}

/* What the soft and hard limits are compared with. */
static inline size_t pages_limited(const pages_state *pages) {
    return pages_committed(pages) + pages->external_bytes;
}

/* What the limits would be compared with if all spare memory were released. */
static inline size_t pages_limited_in_use(const pages_state *pages) {
    return pages_limited(pages) - pages_spare(pages);
}

#endif
