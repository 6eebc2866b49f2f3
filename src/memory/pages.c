#include "memory/pages.h"

#include <wchar.h>

/* Mappings. */

enum {
    /* A search looks at this many of the free mappings, newest first. */
    CANDIDATES_MAX = 16,
    /* An extent does not take a mapping that is over this many times its size, which a larger extent may want
     * soon. */
    OVERSIZE_MAX = 16
};

static size_t header_bytes(page_request request) {
    return max_size(request.alignment, PAGE_BYTES);
}

static size_t mapping_capacity(page_request request) {
    return round_up(header_bytes(request) + request.size, SYSTEM_PAGE_ALIGNMENT) - header_bytes(request);
}

/* A mapping is taken out of all lists and figures while it changes, because it may move. */
static void withdraw(pages_state *pages, mapping *home) {
    list_remove(home->used ? &pages->mappings.in_use : &pages->mappings.free, &home->link);
    if (home->used < home->size) {
        list_remove(&pages->mappings.with_spare, &home->in_spare);
    }
    pages->mappings.committed -= home->size;
    pages->mappings.spare_bytes -= home->size - home->used;
    poison_remove_leak_root(home, home->size);
}

static void enter(pages_state *pages, mapping *home) {
    assert(home->used <= home->size && home->size % SYSTEM_PAGE_ALIGNMENT == 0);
    list_push_front(home->used ? &pages->mappings.in_use : &pages->mappings.free, &home->link);
    if (home->used < home->size) {
        list_push_front(&pages->mappings.with_spare, &home->in_spare);
    }
    pages->mappings.committed += home->size;
    pages->mappings.spare_bytes += home->size - home->used;
    address_map_lower_floor(&pages->runs.chunks.map, home);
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

static mapping *map_new(pages_state *pages, size_t size) {
    mapping *const fresh = map_addresses(size);
    if (fresh) {
        system_use_huge_pages(fresh, size, pages->runs.chunks.uses_huge_pages);
        page_map_set(fresh, size, &pages->runs.chunks.map, fresh);
        fresh->size = size;
    }
    return fresh;
}

static mapping *move_pages(mapping *home, size_t before, size_t size, move_origin origin) {
    mapping *const target = map_addresses(size);
    return target && system_move(home, before, target, size, origin) ? target : NULL;
}

/* Moves a mapping, and keeps the addresses that its extent had. They read as zeros, and get a header that
 * names no owner. An old kernel frees them for a moment, in which another thread may take them. */
static mapping *move_and_reserve(pages_state *pages, mapping *home, size_t size) {
    const size_t before = home->size;
    const size_t used = home->used;
    mapping *const stopover = used > 0 ? move_pages(home, before, size, ORIGIN_STAYS_MAPPED) : NULL;
    mapping *const moved = move_pages(stopover ? stopover : home, before, size, ORIGIN_IS_UNMAPPED);
    if (stopover) {
        system_unmap((char *)home + used, before - used);
        system_unmap((char *)stopover + before, moved ? size - before : 0);
    }
    if (stopover || (moved && used > 0 && system_map_at((uintptr_t)home, used, false))) {
        page_map_set(home, used, &pages->runs.chunks.map, home);
        home->used = used;
        list_push_front(&pages->mappings.reserved, &home->link);
    }
    return moved ? moved : stopover;
}

/* Returns where the mapping is now, or NULL if it could not grow. */
static mapping *grow(pages_state *pages, mapping *home, size_t size) {
    const size_t before = home->size;
    if (page_map_prepare(home, size) && system_extend(home, before, size)) {
        const size_t known = round_down(before, CHUNK_SIZE);
        page_map_set((char *)home + known, size - known, &pages->runs.chunks.map, home);
        home->size = size;
        return home;
    }
    poison_allow(home, before);
    page_map_shrink(home, before, 0);
    mapping *const moved = move_and_reserve(pages, home, size);
    home = moved ? moved : home;
    home->size = moved ? size : before;
    page_map_set(home, home->size, &pages->runs.chunks.map, home);
    return moved;
}

static void *set_used(pages_state *pages, mapping *home, size_t used) {
    withdraw(pages, home);
    mapping *const changed = used > home->size ? grow(pages, home, used) : home;
    if (changed) {
        changed->used = used;
    }
    enter(pages, changed ? changed : home);
    return changed;
}

/* The smallest that is large enough, or else the largest. */
static mapping *best_free(const pages_state *pages, size_t size) {
    mapping *best = NULL;
    list_link *link = pages->mappings.free.first;
    for (size_t seen = 0; link && seen < CANDIDATES_MAX; link = link->next, seen++) {
        mapping *const next = CONTAINER_OF(link, mapping, link);
        const bool is_better = !best || (best->size < size ? next->size > best->size
                                                           : next->size >= size && next->size < best->size);
        best = is_better && next->size / OVERSIZE_MAX <= size ? next : best;
    }
    return best;
}

/* NULL without memory. */
static void *mapping_take(pages_state *pages, page_request request) {
    const size_t header = header_bytes(request);
    const size_t size = header + mapping_capacity(request);
    mapping *home = best_free(pages, size);
    size_t written = home ? min_size(home->size, size) : 0;
    /* One that the program has split, as by madvise, cannot grow. */
    home = home ? set_used(pages, home, size) : NULL;
    if (!home && (home = map_new(pages, size))) {
        written = 0;
        home->used = size;
        enter(pages, home);
    }
    if (!home) {
        return NULL;
    }
    char *const start = (char *)home + header;
    poison_forbid(home + 1, header - sizeof *home);
    poison_allow(start, size - header);
    if (request.zeroed) {
        system_clear(start, excess(written, header));
    }
    return start;
}

/* The extent may move. Returns NULL, with nothing changed, without memory. */
static void *mapping_resize(pages_state *pages, mapping *home, void *start, size_t capacity) {
    const size_t header = (size_t)((char *)start - (char *)home);
    char *const changed = set_used(pages, home, header + capacity);
    return changed ? changed + header : NULL;
}

bool mapping_is_reserved(const pages_state *pages, extent left) {
    const page_map_entry *const entry = page_map_find((uintptr_t)left.address);
    return entry && page_map_entry_is_of(entry, tenant_of(&pages->runs.chunks.map));
}

static void end_reservation(pages_state *pages, mapping *left) {
    const size_t size = left->used;
    list_remove(&pages->mappings.reserved, &left->link);
    page_map_shrink(left, size, 0);
    poison_allow(left, size);
    system_unmap(left, size);
}

/* The mapping has been withdrawn. With 0 it is gone afterwards. */
static void cut_down_to(mapping *home, size_t kept) {
    const size_t size = home->size;
    home->size = kept;
    page_map_shrink(home, size, kept);
    poison_allow((char *)home + kept, size - kept);
    system_unmap((char *)home + kept, size - kept);
}

static size_t mappings_release(pages_state *pages, size_t wanted) {
    size_t released = 0;
    while (released < wanted && pages->mappings.with_spare.last) {
        mapping *const oldest = CONTAINER_OF(pages->mappings.with_spare.last, mapping, in_spare);
        const size_t spare = oldest->size - oldest->used;
        const size_t cut = round_up(min_size(wanted - released, spare), SYSTEM_PAGE_ALIGNMENT);
        const size_t kept = oldest->size - cut;
        withdraw(pages, oldest);
        cut_down_to(oldest, kept);
        if (kept > 0) {
            enter(pages, oldest);
        }
        /* It is still the oldest, and so the next to be cut. */
        if (cut < spare) {
            list_remove(&pages->mappings.with_spare, &oldest->in_spare);
            list_push_back(&pages->mappings.with_spare, &oldest->in_spare);
        }
        released += cut;
    }
    return released;
}

static void advise_mappings(const list *mappings, bool wanted) {
    for (list_link *link = mappings->first; link; link = link->next) {
        mapping *const home = CONTAINER_OF(link, mapping, link);
        system_use_huge_pages(home, home->size, wanted);
    }
}

/* Runs and mappings together. */

/* Below this a heap touches its pages one by one, so that a small heap stays small. */
static const size_t populate_from_bytes = 8 * MIB;

void pages_free_all(pages_state *pages) {
    while (pages->mappings.reserved.first) {
        end_reservation(pages, CONTAINER_OF(pages->mappings.reserved.first, mapping, link));
    }
    while (pages->mappings.in_use.first) {
        set_used(pages, CONTAINER_OF(pages->mappings.in_use.first, mapping, link), 0);
    }
    mappings_release(pages, SIZE_MAX);
    chunks_free_all(&pages->runs.chunks);
}

void pages_configure(pages_state *pages, size_t hard_limit, bool uses_huge_pages) {
    pages->hard_limit = hard_limit;
    if (uses_huge_pages != pages->runs.chunks.uses_huge_pages) {
        chunks_use_huge_pages(&pages->runs.chunks, uses_huge_pages);
        advise_mappings(&pages->mappings.in_use, uses_huge_pages);
        advise_mappings(&pages->mappings.free, uses_huge_pages);
    }
}

static size_t release_kind(pages_state *pages, page_kind kind, size_t wanted) {
    const size_t released =
        kind == IN_CHUNKS ? runs_release(&pages->runs, wanted) : mappings_release(pages, wanted);
    pages->released_bytes += released;
    return released;
}

/* For memory that might have served later requests. */
static size_t release_usable(pages_state *pages, page_kind kind, size_t wanted) {
    const size_t released = release_kind(pages, kind, wanted);
    pages->released_lately[kind] += released;
    return released;
}

size_t pages_release(pages_state *pages, size_t wanted) {
    const size_t released = release_usable(pages, IN_MAPPINGS, wanted);
    return released + release_usable(pages, IN_CHUNKS, excess(wanted, released));
}

/* Objects stop short of the limit, to leave room for the records of their links. */
static size_t allowed_bytes(const pages_state *pages, bool for_objects) {
    const size_t headroom = for_objects ? min_size(pages->hard_limit / 16, 2 * MIB) : 0;
    return excess(pages->hard_limit - headroom, pages->external_bytes);
}

bool pages_admit(pages_state *pages, size_t growth) {
    if (pages->hard_limit == 0) {
        return true;
    }
    if (pages_in_use(pages) + growth > allowed_bytes(pages, growth > 0)) {
        return false;
    }
    pages_release(pages, excess(pages_committed(pages), allowed_bytes(pages, false)));
    return true;
}

/* Follows each taking of memory. The new pages have not been touched yet, so the peak does not rise before
 * this has made room for them. */
static void make_room_for_growth(pages_state *pages, page_kind kind, size_t committed_before, urgency need) {
    const size_t growth = excess(pages_committed(pages), committed_before);
    if (growth == 0) {
        return;
    }
    const size_t retaken = min_size(growth, pages->released_lately[kind]);
    pages->released_lately[kind] -= retaken;
    pages->retaken_bytes += retaken;
    /* A small or essential request may come with a pause, which has no time to release more than a block. */
    const size_t most = need == ESSENTIAL || growth < MIB / 4 ? min_size(growth, BLOCK_SIZE) : growth;
    const size_t surplus = min_size(most, excess(pages_spare(pages), pages->terms.spare));
    const size_t overshoot = min_size(surplus, excess(pages_committed(pages), pages->terms.committed));
    const size_t other_spare = kind == IN_CHUNKS ? pages->mappings.spare_bytes : runs_spare(&pages->runs);
    const size_t other_surplus = min_size(surplus, excess(other_spare, pages->terms.other_spare));
    const size_t released = release_usable(pages, kind == IN_CHUNKS ? IN_MAPPINGS : IN_CHUNKS,
                                           max_size(overshoot, other_surplus));
    release_kind(pages, kind, excess(overshoot, released));
    if (pages->hard_limit && need == REFUSABLE) {
        pages_release(pages, excess(pages_committed(pages), allowed_bytes(pages, true)));
    }
}

/* One call that maps all pages is faster than a fault for each. The mark bits are mapped too, or one slice of
 * the next major could take a fault for those of every new chunk. */
static void populate(const block *taken, bool is_chunk_new) {
    system_populate(block_start(taken), BLOCK_SIZE);
    if (is_chunk_new) {
        system_populate(chunk_of(taken), sizeof(chunk));
    }
}

block *pages_take_block(pages_state *pages, urgency need, bool *is_zeroed) {
    if (need == REFUSABLE && !pages_admit(pages, BLOCK_SIZE)) {
        return NULL;
    }
    const size_t committed = pages_committed(pages);
    const list_link *const newest_chunk = pages->runs.chunks.indexed.first;
    block *const taken = run_take_block(&pages->runs, need, is_zeroed);
    if (taken && pages_committed(pages) > committed) {
        make_room_for_growth(pages, IN_CHUNKS, committed, need);
        if (committed >= populate_from_bytes) {
            populate(taken, pages->runs.chunks.indexed.first != newest_chunk);
        }
    }
    return taken;
}

page_mask pages_vacate_in_block(pages_state *pages, const block *owner, page_mask unused) {
    const page_mask vacated = run_vacate_in_block(&pages->runs, owner, unused);
    pages->released_bytes += (size_t)count_bits(vacated) * PAGE_BYTES;
    pages->released_lately[IN_CHUNKS] += (size_t)count_bits(vacated) * PAGE_BYTES;
    return vacated;
}

bool pages_commit_in_block(pages_state *pages, const block *owner, page_mask vacant, urgency need) {
    if (need == REFUSABLE && !pages_admit(pages, (size_t)count_bits(vacant) * PAGE_BYTES)) {
        return false;
    }
    const size_t committed = pages_committed(pages);
    run_commit_in_block(&pages->runs, owner, vacant);
    make_room_for_growth(pages, IN_CHUNKS, committed, need);
    return true;
}

static page_request in_whole_pages(page_request request) {
    request.size = round_up(max_size(request.size, 1), PAGE_BYTES);
    return request;
}

size_t pages_capacity(page_request request) {
    request = in_whole_pages(request);
    return run_can_serve(request) ? request.size : mapping_capacity(request);
}

extent pages_take(pages_state *pages, page_request request) {
    request = in_whole_pages(request);
    const size_t capacity = pages_capacity(request);
    if (system_injects_failure() || (request.need == REFUSABLE && !pages_admit(pages, capacity))) {
        return (extent){0};
    }
    const size_t committed = pages_committed(pages);
    const page_kind kind = run_can_serve(request) ? IN_CHUNKS : IN_MAPPINGS;
    void *const address = kind == IN_CHUNKS ? run_take(&pages->runs, request, pages->terms.spare)
                                            : mapping_take(pages, request);
    make_room_for_growth(pages, kind, committed, request.need);
    return (extent){address, capacity};
}

static mapping *mapping_of(extent taken) {
    return page_map_mapping(page_map_find((uintptr_t)taken.address));
}

bool extent_is_run(extent taken) {
    return mapping_of(taken) == NULL;
}

static void *resize_run(run_state *runs, extent run, size_t capacity) {
    if (capacity < run.capacity) {
        run_give(runs, (extent){(char *)run.address + capacity, run.capacity - capacity});
    }
    return capacity <= run.capacity || run_extend(runs, run, capacity - run.capacity) ? run.address : NULL;
}

extent pages_resize(pages_state *pages, extent taken, page_request request) {
    request = in_whole_pages(request);
    mapping *const home = mapping_of(taken);
    const size_t capacity = pages_capacity(request);
    const size_t growth = excess(capacity, taken.capacity);
    if (run_can_serve(request) == (home != NULL) ||
        (growth > 0 && (system_injects_failure() || !pages_admit(pages, growth)))) {
        return (extent){0};
    }
    const size_t committed = pages_committed(pages);
    void *const address = home ? mapping_resize(pages, home, taken.address, capacity)
                               : resize_run(&pages->runs, taken, capacity);
    make_room_for_growth(pages, home ? IN_MAPPINGS : IN_CHUNKS, committed, REFUSABLE);
    return (extent){address, capacity};
}

extent pages_truncate(pages_state *pages, extent taken, size_t size) {
    mapping *const home = mapping_of(taken);
    const size_t unit = home ? SYSTEM_PAGE_ALIGNMENT : PAGE_BYTES;
    const size_t capacity = taken.capacity - round_down(excess(taken.capacity, size), unit);
    return (extent){home ? mapping_resize(pages, home, taken.address, capacity)
                         : resize_run(&pages->runs, taken, capacity),
                    capacity};
}

void pages_give(pages_state *pages, extent taken) {
    mapping *const home = mapping_of(taken);
    if (home && home->size == 0) {
        end_reservation(pages, home);
    } else if (home) {
        poison_forbid(home + 1, home->used - sizeof *home);
        set_used(pages, home, 0);
    } else {
        run_recycle(&pages->runs, taken, pages->terms.spare);
    }
}

void pages_set_owner(extent taken, cell_id owner) {
    mapping *const home = mapping_of(taken);
    if (home) {
        home->owner = owner;
        return;
    }
    cell_id *const owners = &chunk_of(taken.address)->page_owners[page_in_chunk(taken.address)];
    static_assert(sizeof(wchar_t) == sizeof owner, "wmemset fills ids");
    wmemset((wchar_t *)owners, (wchar_t)owner.bits, taken.capacity / PAGE_BYTES);
}
