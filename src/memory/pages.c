#include "memory/pages.h"

#include "memory/system.h"

#include <assert.h>

#include <wchar.h>

/* Below this a heap touches its pages one by one, so that a small heap stays small. */
static const size_t populate_from_bytes = 8 * MIB;

void pages_init(pages_state *pages, address_map_state *map) {
    runs_init(&pages->runs, map);
    mappings_init(&pages->mappings, tenant_of(map));
}

void pages_free_all(pages_state *pages) {
    mappings_free_all(&pages->mappings);
    chunks_free_all(&pages->runs.chunks);
}

void pages_set_hard_limit(pages_state *pages, size_t limit) {
    pages->hard_limit = limit;
}

void pages_use_huge_pages(pages_state *pages, bool wanted) {
    chunks_use_huge_pages(&pages->runs.chunks, wanted);
    mappings_use_huge_pages(&pages->mappings, wanted);
}

void pages_set_growth_terms(pages_state *pages, growth_terms terms) {
    pages->terms = terms;
}

void pages_change_apart(pages_state *pages, size_t before, size_t after) {
    assert(pages->apart_bytes >= before);
    pages->apart_bytes += after - before;
}

void pages_change_external(pages_state *pages, size_t before, size_t after) {
    assert(pages->external_bytes >= before);
    pages->external_bytes += after - before;
}

static size_t release_kind(pages_state *pages, page_kind kind, size_t wanted) {
    const size_t released =
        kind == IN_CHUNKS ? runs_release(&pages->runs, wanted) : mappings_release(&pages->mappings, wanted);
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

void pages_forget_releases(pages_state *pages) {
    pages->released_lately[IN_CHUNKS] = pages->released_lately[IN_MAPPINGS] = 0;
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
    const list_link *const newest_chunk = pages->runs.chunks.with_slot.first;
    block *const taken = run_take_block(&pages->runs, need, is_zeroed);
    if (taken && pages_committed(pages) > committed) {
        make_room_for_growth(pages, IN_CHUNKS, committed, need);
        if (committed >= populate_from_bytes) {
            populate(taken, pages->runs.chunks.with_slot.first != newest_chunk);
        }
    }
    return taken;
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
                                            : mapping_take(&pages->mappings, request);
    make_room_for_growth(pages, kind, committed, request.need);
    return (extent){address, capacity};
}

static mapping *mapping_of(extent piece) {
    return page_map_mapping(page_map_find((uintptr_t)piece.address));
}

static void *resize_run(run_state *runs, extent run, size_t capacity) {
    if (capacity < run.capacity) {
        run_give(runs, (extent){(char *)run.address + capacity, run.capacity - capacity});
    }
    return capacity <= run.capacity || run_extend(runs, run, capacity - run.capacity) ? run.address : NULL;
}

extent pages_resize(pages_state *pages, extent piece, page_request request) {
    request = in_whole_pages(request);
    mapping *const home = mapping_of(piece);
    const size_t capacity = pages_capacity(request);
    const size_t growth = excess(capacity, piece.capacity);
    if (run_can_serve(request) == (home != NULL) ||
        (growth > 0 && (system_injects_failure() || !pages_admit(pages, growth)))) {
        return (extent){0};
    }
    const size_t committed = pages_committed(pages);
    void *const address = home ? mapping_resize(&pages->mappings, home, piece.address, capacity)
                               : resize_run(&pages->runs, piece, capacity);
    make_room_for_growth(pages, home ? IN_MAPPINGS : IN_CHUNKS, committed, REFUSABLE);
    return (extent){address, capacity};
}

extent pages_truncate(pages_state *pages, extent piece, size_t size) {
    mapping *const home = mapping_of(piece);
    const size_t unit = home ? SYSTEM_PAGE_ALIGNMENT : PAGE_BYTES;
    const size_t capacity = piece.capacity - round_down(excess(piece.capacity, size), unit);
    return (extent){home ? mapping_resize(&pages->mappings, home, piece.address, capacity)
                         : resize_run(&pages->runs, piece, capacity),
                    capacity};
}

void pages_give(pages_state *pages, extent piece) {
    mapping *const home = mapping_of(piece);
    if (home) {
        mapping_give(&pages->mappings, home);
    } else {
        run_recycle(&pages->runs, piece, pages->terms.spare);
    }
}

void pages_set_owner(extent piece, cell_id owner) {
    mapping *const home = mapping_of(piece);
    if (home) {
        home->owner = owner;
        return;
    }
    cell_id *const owners = &chunk_of(piece.address)->page_owners[page_in_chunk(piece.address)];
    static_assert(sizeof(wchar_t) == sizeof owner, "wmemset fills ids");
    wmemset((wchar_t *)owners, (wchar_t)owner.bits, piece.capacity / PAGE_BYTES);
}
