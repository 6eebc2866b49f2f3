/* Runs, blocks and mappings, taken and given at random, against a plain list of what is in use. */
#include "internal/bare_space.h"
#include "support/heap_test.h"

enum { SLOTS = 200 };

typedef struct {
    extent place;
    size_t alignment;
    bool is_block;
} holding;

static holding held[SLOTS];

/* The first byte of some pages says whose they are. */
static size_t next_marked(size_t at) {
    return at + (1 + at / PAGE_BYTES / 4) * PAGE_BYTES;
}

static void mark(size_t slot) {
    for (size_t at = 0; at < held[slot].place.capacity; at = next_marked(at)) {
        ((unsigned char *)held[slot].place.address)[at] = (unsigned char)(slot + 1);
    }
}

static void assert_marked(extent place, size_t value) {
    for (size_t at = 0; at < place.capacity; at = next_marked(at)) {
        require(((unsigned char *)place.address)[at] == value);
    }
}

static page_request any_request(size_t alignment) {
    return (page_request){.size = 1 + random_below((size_t)1 << (12 + random_below(12))),
                          .alignment = (uint32_t)alignment,
                          .need = REFUSABLE,
                          .zeroed = random_below(4) == 0};
}

static void take(pages_state *pages, holding *slot) {
    *slot = (holding){.alignment = (size_t)1 << (random_below(4) ? 0 : random_below(22)),
                      .is_block = random_below(4) == 0};
    const page_request request = any_request(slot->alignment);
    bool is_zeroed = request.zeroed;
    if (slot->is_block) {
        const block *const taken = pages_take_block(pages, REFUSABLE, &is_zeroed);
        slot->place = (extent){taken ? block_start(taken) : NULL, BLOCK_SIZE};
    } else {
        slot->place = pages_take(pages, request);
        require(slot->place.capacity >= request.size || !slot->place.address);
    }
    require((uintptr_t)slot->place.address % (slot->is_block ? BLOCK_SIZE : slot->alignment) == 0);
    if (is_zeroed && slot->place.address) {
        assert_marked(slot->place, 0);
    }
}

static void change(pages_state *pages, size_t index) {
    holding *const slot = &held[index];
    if (!slot->place.address) {
        take(pages, slot);
    } else if (slot->is_block || random_below(2)) {
        assert_marked(slot->place, index + 1);
        pages_give(pages, slot->place);
        slot->place.address = NULL;
    } else {
        const extent resized = pages_resize(pages, slot->place, any_request(slot->alignment));
        assert_marked((extent){resized.address ? resized.address : slot->place.address,
                               resized.address ? min_size(resized.capacity, slot->place.capacity)
                                               : slot->place.capacity},
                      index + 1);
        slot->place = resized.address ? resized : slot->place;
    }
    if (slot->place.address) {
        mark(index);
    }
}

static void assert_nothing_overlaps(void) {
    for (const holding *left = held; left < held + SLOTS; left++) {
        for (const holding *right = held; right < held + SLOTS && left->place.address; right++) {
            require(left == right ||
                    (uintptr_t)right->place.address - (uintptr_t)left->place.address >= left->place.capacity);
        }
    }
}

Test(pages, never_overlap_and_all_go_back_even_when_the_system_refuses_some) {
    pages_state *const pages = &space_open()->pages;
    for (size_t step = 0; step < 6000; step++) {
        system_fail_nth(random_below(8) ? 0 : 1 + random_below(4), false);
        change(pages, random_below(SLOTS));
        if (step % 50 == 0) {
            pages_release(pages, random_below(16 * MIB));
            assert_nothing_overlaps();
        }
    }
    assert_at_least(system_failures(), 50);
    for (size_t index = 0; index < SLOTS; index++) {
        if (held[index].place.address) {
            assert_marked(held[index].place, index + 1);
            pages_give(pages, held[index].place);
        }
    }
    pages_release(pages, SIZE_MAX);
    /* One chunk stays for the reserve. */
    assert_equal(pages_in_use(pages), BLOCK_SIZE);
    cr_assert(!pages_can_release(pages));
}
