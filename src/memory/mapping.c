#include "memory/mapping.h"

#include "memory/clear.h"
#include "memory/poison.h"
#include "memory/system.h"

#include <assert.h>

enum {
    /* A search looks at this many of the free mappings, newest first. */
    CANDIDATES_MAX = 16,
    /* A piece does not take a mapping that is over this many times its size, which a larger piece may want
     * soon. */
    OVERSIZE_MAX = 16
};

void mappings_init(mapping_state *mappings, tenant_id tenant) {
    mappings->tenant = tenant;
}

static size_t header_bytes(page_request request) {
    return max_size(request.alignment, PAGE_BYTES);
}

size_t mapping_capacity(page_request request) {
    return round_up(header_bytes(request) + request.size, SYSTEM_PAGE_ALIGNMENT) - header_bytes(request);
}

/* A mapping is taken out of all lists and figures while it changes, because it may move. */
static void withdraw(mapping_state *mappings, mapping *home) {
    list_remove(home->used ? &mappings->in_use : &mappings->free, &home->link);
    if (home->used < home->size) {
        list_remove(&mappings->with_spare, &home->in_spare);
    }
    mappings->committed -= home->size;
    mappings->spare_bytes -= home->size - home->used;
    poison_remove_leak_root(home, home->size);
}

static void enter(mapping_state *mappings, mapping *home) {
    assert(home->used <= home->size && home->size % SYSTEM_PAGE_ALIGNMENT == 0);
    list_push_front(home->used ? &mappings->in_use : &mappings->free, &home->link);
    if (home->used < home->size) {
        list_push_front(&mappings->with_spare, &home->in_spare);
    }
    mappings->committed += home->size;
    mappings->spare_bytes += home->size - home->used;
    poison_add_leak_root(home, home->size);
}

/* Addresses that the page map can take, or NULL. */
static mapping *map_addresses(size_t size) {
    mapping *const fresh = system_map(size, CHUNK_SIZE);
    if (fresh && !page_map_prepare(fresh, size)) {
        system_unmap(fresh, size);
        return NULL;
    }
    return fresh;
}

static mapping *map_new(const mapping_state *mappings, size_t size) {
    mapping *const fresh = map_addresses(size);
    if (fresh) {
        system_use_huge_pages(fresh, size, mappings->uses_huge_pages);
        page_map_set(fresh, size, mappings->tenant, fresh);
        fresh->size = size;
    }
    return fresh;
}

static mapping *move_pages(mapping *home, size_t before, size_t size, move_origin origin) {
    mapping *const target = map_addresses(size);
    return target && system_move(home, before, target, size, origin) ? target : NULL;
}

/* Moves a mapping, and keeps the addresses that its piece had. They read as zeros, so the header there names
 * no owner. An old kernel frees them for a moment, in which another thread may take them. */
static mapping *move_and_reserve(const mapping_state *mappings, mapping *home, size_t size) {
    const size_t before = home->size;
    const size_t used = home->used;
    mapping *const stopover = used > 0 ? move_pages(home, before, size, ORIGIN_STAYS_MAPPED) : NULL;
    mapping *const moved = move_pages(stopover ? stopover : home, before, size, ORIGIN_IS_UNMAPPED);
    if (stopover) {
        system_unmap((char *)home + used, before - used);
        system_unmap((char *)stopover + before, moved ? size - before : 0);
    }
    if (stopover || (moved && used > 0 && system_map_at((uintptr_t)home, used, false))) {
        page_map_set(home, used, mappings->tenant, home);
    }
    return moved ? moved : stopover;
}

/* Returns where the mapping is now, or NULL if it could not grow. */
static mapping *grow(const mapping_state *mappings, mapping *home, size_t size) {
    const size_t before = home->size;
    if (page_map_prepare(home, size) && system_extend(home, before, size)) {
        const size_t known = round_down(before, CHUNK_SIZE);
        page_map_set((char *)home + known, size - known, mappings->tenant, home);
        home->size = size;
        return home;
    }
    poison_allow(home, before);
    page_map_shrink(home, before, 0);
    mapping *const moved = move_and_reserve(mappings, home, size);
    home = moved ? moved : home;
    home->size = moved ? size : before;
    page_map_set(home, home->size, mappings->tenant, home);
    return moved;
}

static void *set_used(mapping_state *mappings, mapping *home, size_t used) {
    withdraw(mappings, home);
    mapping *const changed = used > home->size ? grow(mappings, home, used) : home;
    if (changed) {
        changed->used = used;
    }
    enter(mappings, changed ? changed : home);
    return changed;
}

/* The smallest that is large enough, or else the largest. */
static mapping *best_free(const mapping_state *mappings, size_t size) {
    mapping *best = NULL;
    list_link *link = mappings->free.first;
    for (size_t seen = 0; link && seen < CANDIDATES_MAX; link = link->next, seen++) {
        mapping *const next = CONTAINER_OF(link, mapping, link);
        const bool is_better = !best || (best->size < size ? next->size > best->size
                                                           : next->size >= size && next->size < best->size);
        best = is_better && next->size / OVERSIZE_MAX <= size ? next : best;
    }
    return best;
}

void *mapping_take(mapping_state *mappings, page_request request) {
    const size_t header = header_bytes(request);
    const size_t size = header + mapping_capacity(request);
    mapping *home = best_free(mappings, size);
    size_t written = home ? min_size(home->size, size) : 0;
    /* One that the program has split, as by madvise, cannot grow. */
    home = home ? set_used(mappings, home, size) : NULL;
    if (!home && (home = map_new(mappings, size))) {
        written = 0;
        home->used = size;
        enter(mappings, home);
    }
    if (!home) {
        return NULL;
    }
    char *const piece = (char *)home + header;
    poison_forbid(home + 1, header - sizeof *home);
    poison_allow(piece, size - header);
    if (request.zeroed) {
        clear_pages(piece, excess(written, header));
    }
    return piece;
}

void *mapping_resize(mapping_state *mappings, mapping *home, void *piece, size_t capacity) {
    const size_t header = (size_t)((char *)piece - (char *)home);
    char *const changed = set_used(mappings, home, header + capacity);
    return changed ? changed + header : NULL;
}

/* The whole of the mapping that a piece filled. */
static extent addresses_around(extent piece) {
    const size_t header = (uintptr_t)piece.address % CHUNK_SIZE;
    return (extent){(char *)piece.address - header, header + piece.capacity};
}

bool mapping_is_reserved(const mapping_state *mappings, extent piece) {
    const page_map_entry *const entry = page_map_find((uintptr_t)piece.address);
    return entry && page_map_entry_is_of(entry, mappings->tenant);
}

void mapping_end_reservation(extent piece) {
    const extent all = addresses_around(piece);
    page_map_shrink(all.address, all.capacity, 0);
    system_unmap(all.address, all.capacity);
}

void mapping_give(mapping_state *mappings, mapping *home) {
    poison_forbid(home + 1, home->used - sizeof *home);
    set_used(mappings, home, 0);
}

/* The mapping has been withdrawn. With 0 it is gone afterwards. */
static void cut_down_to(mapping *home, size_t kept) {
    const size_t size = home->size;
    home->size = kept;
    page_map_shrink(home, size, kept);
    poison_allow((char *)home + kept, size - kept);
    system_unmap((char *)home + kept, size - kept);
}

size_t mappings_release(mapping_state *mappings, size_t wanted) {
    size_t released = 0;
    while (released < wanted && mappings->with_spare.last) {
        mapping *const oldest = CONTAINER_OF(mappings->with_spare.last, mapping, in_spare);
        const size_t spare = oldest->size - oldest->used;
        const size_t cut = round_up(min_size(wanted - released, spare), SYSTEM_PAGE_ALIGNMENT);
        const size_t kept = oldest->size - cut;
        withdraw(mappings, oldest);
        cut_down_to(oldest, kept);
        if (kept > 0) {
            enter(mappings, oldest);
        }
        /* It is still the oldest, and so the next to be cut. */
        if (cut < spare) {
            list_remove(&mappings->with_spare, &oldest->in_spare);
            list_push_back(&mappings->with_spare, &oldest->in_spare);
        }
        released += cut;
    }
    return released;
}

void mappings_free_all(mapping_state *mappings) {
    while (mappings->in_use.first) {
        set_used(mappings, CONTAINER_OF(mappings->in_use.first, mapping, link), 0);
    }
    mappings_release(mappings, SIZE_MAX);
}

static void advise_mappings(const list *members, bool wanted) {
    for (list_link *link = members->first; link; link = link->next) {
        mapping *const home = CONTAINER_OF(link, mapping, link);
        system_use_huge_pages(home, home->size, wanted);
    }
}

void mappings_use_huge_pages(mapping_state *mappings, bool wanted) {
    if (wanted != mappings->uses_huge_pages) {
        mappings->uses_huge_pages = wanted;
        advise_mappings(&mappings->in_use, wanted);
        advise_mappings(&mappings->free, wanted);
    }
}
