#include "memory/large.h"

#include "memory/poison.h"
#include "memory/release.h"
#include "memory/table.h"

#include <string.h>

size_t large_capacity(size_t size) {
    const size_t step = (size_t)1 << (highest_bit(size) - 2);
    return (size + step - 1) & ~(step - 1);
}

static size_t bin_of(size_t capacity) {
    const size_t power = highest_bit(capacity);
    return power * 4 + (capacity >> (power - 2)) % 4;
}

static size_t capacity_of_bin(size_t bin) {
    return (4 + bin % 4) << (bin / 4 - 2);
}

/* Filed memory is chained through its first word. */
static void *pop(space *memory, size_t bin) {
    void *const large = memory->large_bins[bin];
    if (memory->poisoned) {
        poison_allow(large, capacity_of_bin(bin));
    }
    memcpy((void *)&memory->large_bins[bin], large, sizeof large);
    return large;
}

static void *obtain(space *memory, size_t capacity, purpose why, bool zeroed) {
    if (memory->large_bins[bin_of(capacity)] && !system_injects_failure()) {
        void *const reused = pop(memory, bin_of(capacity));
        memory->spare_large_bytes -= capacity;
        return zeroed ? memset(reused, 0, capacity) : reused;
    }
    /* The collector's own requests come inside a pause, which has no time to give as much back. */
    if (why == FOR_OBJECT) {
        if (!space_admits(memory, capacity)) {
            return NULL;
        }
        space_release_for_growth(memory, capacity);
    }
    void *const fresh = system_alloc(memory->arena, capacity, GRANULE_SIZE, zeroed);
    if (fresh) {
        memory->committed += capacity;
        poison_add_leak_root(fresh, capacity);
    }
    return fresh;
}

void *large_alloc(space *memory, size_t size, purpose why, bool zeroed) {
    void *const large = obtain(memory, large_capacity(size), why, zeroed);
    if (!large) {
        return NULL;
    }
    table_value *const record = table_insert(memory, &memory->large_in_use, key_of_number((uintptr_t)large));
    if (!record) {
        large_free(memory, large, size);
        return NULL;
    }
    record->number = size;
    return large;
}

void large_free(space *memory, void *large, size_t size) {
    table_remove(memory, &memory->large_in_use, key_of_number((uintptr_t)large));
    if (memory->poisoned) {
        poison_allow(large, sizeof large);
    }
    const size_t capacity = large_capacity(size);
    void **const bin = &memory->large_bins[bin_of(capacity)];
    memcpy(large, (const void *)bin, sizeof large);
    *bin = large;
    memory->spare_large_bytes += capacity;
    if (memory->poisoned) {
        poison_forbid(large, capacity);
    }
}

static bool start_draining(space *memory) {
    if (memory->spare_large_bytes == 0) {
        return false;
    }
    size_t bin = LARGE_BINS - 1;
    while (!memory->large_bins[bin]) {
        bin--;
    }
    memory->draining = pop(memory, bin);
    memory->draining_size = memory->draining_left = capacity_of_bin(bin);
    return true;
}

static size_t drain(space *memory, size_t wanted) {
    const size_t left = memory->draining_left;
    if (left <= wanted || left - wanted <= 2 * SYSTEM_PAGE_ALIGNMENT) {
        poison_remove_leak_root(memory->draining, memory->draining_size);
        system_free(memory->arena, memory->draining);
        memory->draining = NULL;
        return left;
    }
    const uintptr_t start = (uintptr_t)memory->draining;
    const size_t from = ((start + left - wanted) & ~(SYSTEM_PAGE_ALIGNMENT - 1)) - start;
    const size_t to = ((start + left) & ~(SYSTEM_PAGE_ALIGNMENT - 1)) - start;
    system_discard(memory->draining + from, to - from);
    memory->draining_left = from;
    return left - from;
}

size_t large_release(space *memory, size_t wanted) {
    size_t released = 0;
    while (released < wanted && (memory->draining || start_draining(memory))) {
        const size_t bytes = drain(memory, wanted - released);
        memory->spare_large_bytes -= bytes;
        memory->committed -= bytes;
        released += bytes;
    }
    return released;
}

void large_free_all(space *memory) {
    for (const table_entry *entry; (entry = table_next(&memory->large_in_use, 0));) {
        large_free(memory, (void *)(uintptr_t)number_of_key(entry->key), entry->value.number);
    }
    large_release(memory, SIZE_MAX);
}
