/* The two pointer checks against plain division. */
#include "bare_space.h"

#include <criterion/criterion.h>

static uintptr_t open_block(space_state *memory, size_class class_index, void **cell) {
    require(pool_take_nodes(memory, class_index, cell, 1) == 1);
    return (uintptr_t)block_start(block_of(*cell));
}

static bool is_refused(const space_state *memory, uintptr_t header) {
    return !address_is_node(space_map(memory), header) &&
           !address_check_inline(space_map(memory), header + GRANULE_SIZE);
}

Test(pointers, every_offset_of_every_class) {
    space_state *const memory = space_open();
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        void *cell = NULL;
        const uintptr_t start = open_block(memory, class_index, &cell);
        const size_t size = class_size[class_index];
        for (size_t offset = 0; offset < BLOCK_SIZE; offset++) {
            require(address_is_node(space_map(memory), start + offset) == (offset % size == 0));
            require(address_check_inline(space_map(memory), start + offset) ==
                    (offset % size == GRANULE_SIZE));
        }
    }
    space_destroy(memory);
}

/* Addresses 4 GiB apart share a slot of the quick check, and those 64 GiB apart share an id. */
Test(pointers, distant_addresses_with_the_same_low_bits) {
    const uintptr_t gib = (uintptr_t)1 << 30;
    const uintptr_t distances[] = {4 * gib, 8 * gib, 12 * gib, 64 * gib, 128 * gib, (uintptr_t)1 << 46};
    space_state *const memory = space_open();
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        void *cell = NULL;
        const uintptr_t start = open_block(memory, class_index, &cell);
        for (size_t i = 0; i < sizeof distances / sizeof *distances; i++) {
            for (size_t offset = 0; offset < BLOCK_SIZE; offset += GRANULE_SIZE) {
                require(is_refused(memory, start + offset + distances[i]));
                require(start < distances[i] || is_refused(memory, start + offset - distances[i]));
            }
        }
    }
    space_destroy(memory);
}

/* A program may keep a tag or a number there, and the quick check's multiplication would lose it. */
Test(pointers, every_value_of_the_bits_above_an_address) {
    space_state *const memory = space_open();
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        void *cell = NULL;
        const uintptr_t start = open_block(memory, class_index, &cell);
        for (uintptr_t high = 1; high <= UINT16_MAX; high++) {
            require(is_refused(memory, start | high << 48));
            require(is_refused(memory, (start + class_size[class_index] / 2) | high << 48));
        }
    }
    space_destroy(memory);
}

Test(pointers, blocks_without_nodes_and_small_numbers) {
    space_state *const memory = space_open();
    const uintptr_t raw = (uintptr_t)block_start(block_of(space_alloc(memory, 32)));
    void *cell = NULL;
    const uintptr_t retired = open_block(memory, 1, &cell);
    pool_give(memory, cell);
    pools_trim(memory);
    for (size_t offset = 0; offset < BLOCK_SIZE; offset++) {
        require(is_refused(memory, raw + offset) && is_refused(memory, retired + offset));
        require(is_refused(memory, (uintptr_t)chunk_of(cell) + offset));
        require(is_refused(memory, offset - GRANULE_SIZE));
    }
    space_destroy(memory);
}
