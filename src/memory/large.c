#include "memory/large.h"

#include "memory/cell.h"
#include "memory/poison.h"

#include <assert.h>
#include <string.h>

void large_init(large_state *large, arena from) {
    large->arena = from;
}

size_t large_capacity(size_t size) {
    const size_t step = (size_t)1 << (highest_bit(size) - 2);
    return (size + step - 1) & ~(step - 1);
}

static size_t bin_of(size_t capacity) {
    assert(capacity == large_capacity(capacity));
    const size_t power = highest_bit(capacity);
    return power * 4 + (capacity >> (power - 2)) % 4;
}

static size_t capacity_of_bin(size_t bin) {
    return (4 + bin % 4) << (bin / 4 - 2);
}

static void *pop(large_state *large, size_t bin) {
    void *const piece = large->bins[bin];
    poison_allow(piece, capacity_of_bin(bin));
    memcpy((void *)&large->bins[bin], piece, sizeof piece);
    return piece;
}

void *large_reuse(large_state *large, size_t capacity, bool zeroed) {
    if (!large->bins[bin_of(capacity)] || system_injects_failure()) {
        return NULL;
    }
    void *const piece = pop(large, bin_of(capacity));
    large->spare_bytes -= capacity;
    return zeroed ? memset(piece, 0, capacity) : piece;
}

void *large_alloc(large_state *large, size_t capacity, bool zeroed) {
    void *const piece = system_alloc(large->arena, capacity, GRANULE_SIZE, zeroed);
    if (piece) {
        large->committed += capacity;
        poison_add_leak_root(piece, capacity);
    }
    return piece;
}

void large_free(large_state *large, void *piece, size_t capacity) {
    void **const bin = &large->bins[bin_of(capacity)];
    poison_allow(piece, sizeof piece);
    memcpy(piece, (const void *)bin, sizeof piece);
    *bin = piece;
    large->spare_bytes += capacity;
    poison_forbid(piece, capacity);
}

/* Picks the largest spare piece. */
static bool start_draining(large_state *large) {
    if (large->spare_bytes == 0) {
        return false;
    }
    size_t bin = LARGE_BINS - 1;
    while (!large->bins[bin]) {
        bin--;
    }
    large->draining = pop(large, bin);
    large->draining_size = large->draining_left = capacity_of_bin(bin);
    return true;
}

/* Discards whole pages from the end of the piece, and frees it once little is left. */
static size_t drain(large_state *large, size_t wanted) {
    const size_t left = large->draining_left;
    if (left <= wanted || left - wanted <= 2 * SYSTEM_PAGE_ALIGNMENT) {
        poison_remove_leak_root(large->draining, large->draining_size);
        system_free(large->arena, large->draining);
        large->draining = NULL;
        return left;
    }
    const uintptr_t start = (uintptr_t)large->draining;
    const size_t from = ((start + left - wanted) & ~(SYSTEM_PAGE_ALIGNMENT - 1)) - start;
    const size_t to = ((start + left) & ~(SYSTEM_PAGE_ALIGNMENT - 1)) - start;
    system_discard(large->draining + from, to - from);
    large->draining_left = from;
    return left - from;
}

size_t large_release(large_state *large, size_t wanted) {
    size_t released = 0;
    while (released < wanted && (large->draining || start_draining(large))) {
        const size_t bytes = drain(large, wanted - released);
        large->spare_bytes -= bytes;
        large->committed -= bytes;
        released += bytes;
    }
    return released;
}
