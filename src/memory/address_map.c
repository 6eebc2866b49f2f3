#include "memory/address_map.h"

#include <assert.h>

void address_map_init(address_map_state *map) {
    map->quick_limit = (uintptr_t)1 << 48;
}

static size_t slot_of(const void *home) {
    return id_of(home).bits >> ID_CHUNK_SHIFT;
}

static uint64_t rank_bit(unsigned rank) {
    return (uint64_t)1 << (rank % 64);
}

/* Returns CHUNK_SLOTS if every rank is in use. */
static unsigned find_free_rank(address_map_state *map) {
    while (map->lowest_free_rank < CHUNK_SLOTS &&
           (map->ranks_in_use[map->lowest_free_rank / 64] & rank_bit(map->lowest_free_rank))) {
        map->lowest_free_rank++;
    }
    return map->lowest_free_rank;
}

bool address_map_is_full(address_map_state *map) {
    return find_free_rank(map) == CHUNK_SLOTS;
}

bool address_map_has_slot_for(const address_map_state *map, const void *new_chunk) {
    return map->chunk_bias[slot_of(new_chunk)] == 0;
}

uintptr_t address_map_free_place_below(const address_map_state *map, uintptr_t near) {
    uintptr_t place = round_down(near, CHUNK_SIZE);
    do {
        place -= CHUNK_SIZE;
    } while (!address_map_has_slot_for(map, (const void *)place));
    return place;
}

void address_map_add_chunk(address_map_state *map, const void *added) {
    const size_t slot = slot_of(added);
    const unsigned rank = find_free_rank(map);
    assert(rank < CHUNK_SLOTS && address_map_has_slot_for(map, added));
    map->chunk_bias[slot] = (uintptr_t)added - (slot << CHUNK_BITS) + 1;
    map->ranks_in_use[rank / 64] |= rank_bit(rank);
    map->rank_of_slot[slot] = (uint16_t)rank;
    map->slot_of_rank[rank] = (uint16_t)slot;
}

void address_map_remove_chunk(address_map_state *map, const void *removed) {
    const unsigned rank = map->rank_of_slot[slot_of(removed)];
    map->ranks_in_use[rank / 64] &= ~rank_bit(rank);
    map->lowest_free_rank = (unsigned)min_size(map->lowest_free_rank, rank);
    map->chunk_bias[slot_of(removed)] = 0;
}

void address_map_add_nodes(address_map_state *map, const void *start, size_class class_index) {
    map->node_class[id_of(start).bits >> ID_BLOCK_SHIFT] = (uint8_t)class_index;
}

void address_map_remove_nodes(address_map_state *map, const void *start) {
    map->node_class[id_of(start).bits >> ID_BLOCK_SHIFT] = 0;
    map->quick_factor[quick_slot((uintptr_t)start)] = map->quick_term[quick_slot((uintptr_t)start)] = 0;
}

void address_map_make_quick(address_map_state *map, const void *start, size_class class_index) {
    assert(class_at(map, id_of(start)) == class_index);
    const uintptr_t first_payload = (uintptr_t)start + GRANULE_SIZE;
    const uint64_t factor = UINT64_MAX / class_size[class_index] + 2;
    const uint64_t term = QUICK_ORIGIN - first_payload * factor;
    const size_t slot = quick_slot(first_payload);
    /* Writing what is there already would take the line from the caches of a shared heap's other threads. */
    if (map->quick_factor[slot] != factor || map->quick_term[slot] != term) {
        map->quick_factor[slot] = factor;
        map->quick_term[slot] = term;
    }
}
