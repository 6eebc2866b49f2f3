#include "memory/address.h"

#include <assert.h>

#define FOUR(each, first, step)                                                                              \
    each(first), each((first) + (step)), each((first) + 2 * (step)), each((first) + 3 * (step))
#define EVERY_PAYLOAD_SIZE(each)                                                                             \
    FOUR(each, 16, 16), FOUR(each, 80, 16), FOUR(each, 144, 16), FOUR(each, 208, 16), FOUR(each, 272, 16),   \
        FOUR(each, 336, 16), FOUR(each, 400, 16), FOUR(each, 464, 16), FOUR(each, 640, 128),                 \
        FOUR(each, 1280, 256), FOUR(each, 2560, 512), FOUR(each, 5120, 1024), each(10240)

#define CELL_SIZE(payload) ((payload) + GRANULE_SIZE)
#define INVERSE(payload) (UINT32_MAX / (CELL_SIZE(payload) / GRANULE_SIZE) + 1)

const uint32_t class_size[CLASS_COUNT] = {0, EVERY_PAYLOAD_SIZE(CELL_SIZE)};
const uint32_t class_inverse[CLASS_COUNT] = {0, EVERY_PAYLOAD_SIZE(INVERSE)};

static_assert((int)GRANULE_SIZE == GENGC_GRANULE && (int)BLOCK_SIZE == GENGC_BLOCK, "the header agrees");

/* The address map. */

static size_t chunk_index_of(const void *home) {
    return id_of(home).bits >> ID_CHUNK_SHIFT;
}

static uint64_t rank_bit(unsigned rank) {
    return (uint64_t)1 << (rank % 64);
}

/* Returns CHUNK_INDEXES if every rank is in use. */
static unsigned find_free_rank(address_map_state *map) {
    while (map->lowest_free_rank < CHUNK_INDEXES &&
           (map->ranks_in_use[map->lowest_free_rank / 64] & rank_bit(map->lowest_free_rank))) {
        map->lowest_free_rank++;
    }
    return map->lowest_free_rank;
}

bool address_map_is_full(address_map_state *map) {
    return find_free_rank(map) == CHUNK_INDEXES;
}

bool address_map_has_room_for(const address_map_state *map, const void *new_chunk) {
    return map->chunk_bias[chunk_index_of(new_chunk)] == 0;
}

uintptr_t address_map_free_place_below(const address_map_state *map, uintptr_t near) {
    uintptr_t place = round_down(near, CHUNK_SIZE);
    do {
        place -= CHUNK_SIZE;
    } while (!address_map_has_room_for(map, (const void *)place));
    return place;
}

/* Other heaps usually lie near, and a program's own data far below. So with a wide margin, a pointer into
 * another heap still reaches a tier that reports it. */
void address_map_lower_floor(address_map_state *map, const void *taken) {
    const uintptr_t floor = (uintptr_t)taken - min_size((uintptr_t)taken / 2, (size_t)1 << 40);
    if (map->exposed.floor == 0 || floor < map->exposed.floor) {
        map->exposed.floor = floor;
    }
}

void address_map_add_chunk(address_map_state *map, const void *added) {
    const size_t index = chunk_index_of(added);
    const unsigned rank = find_free_rank(map);
    assert(rank < CHUNK_INDEXES && address_map_has_room_for(map, added));
    map->exposed.limit = (uintptr_t)1 << 48;
    map->chunk_bias[index] = (uintptr_t)added - (index << CHUNK_BITS) + 1;
    map->ranks_in_use[rank / 64] |= rank_bit(rank);
    map->rank_of_index[index] = (uint16_t)rank;
    map->index_of_rank[rank] = (uint16_t)index;
}

void address_map_remove_chunk(address_map_state *map, const void *removed) {
    const unsigned rank = map->rank_of_index[chunk_index_of(removed)];
    map->ranks_in_use[rank / 64] &= ~rank_bit(rank);
    map->lowest_free_rank = (unsigned)min_size(map->lowest_free_rank, rank);
    map->chunk_bias[chunk_index_of(removed)] = 0;
}

void address_map_add_nodes(address_map_state *map, const void *start, size_class class_index) {
    map->node_class[id_of(start).bits >> ID_BLOCK_SHIFT] = (uint8_t)class_index;
}

void address_map_remove_nodes(address_map_state *map, const void *start) {
    map->node_class[id_of(start).bits >> ID_BLOCK_SHIFT] = 0;
    const size_t entry = gengc_map_entry((uintptr_t)start);
    map->exposed.factor[entry] = map->exposed.term[entry] = 0;
}

void address_map_prefer(address_map_state *map, const void *start, size_class class_index) {
    assert(class_at(map, id_of(start)) == class_index);
    const uintptr_t first_payload = (uintptr_t)start + GRANULE_SIZE;
    const uint64_t factor = UINT64_MAX / class_size[class_index] + 2;
    const uint64_t term = GENGC_CHECK_ORIGIN - first_payload * factor;
    const size_t entry = gengc_map_entry(first_payload);
    /* Writing what is there already would take the line from the caches of a shared heap's other threads. */
    if (map->exposed.factor[entry] != factor || map->exposed.term[entry] != term) {
        map->exposed.factor[entry] = factor;
        map->exposed.term[entry] = term;
        map->exposed.cell_size[entry] = (uint16_t)class_size[class_index];
    }
}

/* The page map. */

/* A leaf covers 32 GiB, and only its pages for addresses in use are ever touched. */
static const size_t leaf_bytes = PAGE_MAP_LEAF_LENGTH * sizeof(page_map_entry);

_Atomic(page_map_entry *) page_map_leaves[PAGE_MAP_LEAVES];

static size_t map_leaf_of(uintptr_t address) {
    return address >> (CHUNK_BITS + PAGE_MAP_LEAF_BITS);
}

static bool add_leaf(size_t index) {
    page_map_entry *const fresh = system_map(leaf_bytes, 1);
    page_map_entry *none = NULL;
    if (fresh && !atomic_compare_exchange_strong(&page_map_leaves[index], &none, fresh)) {
        system_unmap(fresh, leaf_bytes);
    }
    return fresh != NULL;
}

bool page_map_prepare(const void *start, size_t size) {
    for (size_t index = map_leaf_of((uintptr_t)start); index <= map_leaf_of((uintptr_t)start + size - 1);
         index++) {
        if (index >= PAGE_MAP_LEAVES || (!atomic_load(&page_map_leaves[index]) && !add_leaf(index))) {
            return false;
        }
    }
    return true;
}

static page_map_entry *entry_at(uintptr_t address) {
    return &atomic_load(
        &page_map_leaves[map_leaf_of(address)])[(address >> CHUNK_BITS) % PAGE_MAP_LEAF_LENGTH];
}

/* Relaxed is enough, because the program frees that memory before a heap can get it. */
bool page_map_name(uintptr_t address) {
    if (page_map_is_named(address)) {
        return true;
    }
    if (!page_map_prepare((const void *)address, 1)) {
        return false;
    }
    atomic_store_explicit(&entry_at(address)->is_named, true, memory_order_relaxed);
    return true;
}

void page_map_set(const void *start, size_t size, address_map_state *tenant, struct mapping *home) {
    assert((uintptr_t)start % CHUNK_SIZE == 0);
    for (size_t offset = 0; offset < size; offset += CHUNK_SIZE) {
        page_map_entry *const entry = entry_at((uintptr_t)start + offset);
        if (atomic_load_explicit(&entry->is_named, memory_order_relaxed)) {
            tenant->has_loose_fields = true;
        }
        atomic_store_explicit(&entry->tenant, tenant_of(tenant).address, memory_order_relaxed);
        atomic_store_explicit(&entry->mapping, home, memory_order_relaxed);
        atomic_store_explicit(&entry->bytes, min_size(size - offset, CHUNK_SIZE), memory_order_relaxed);
    }
}

void page_map_shrink(const void *start, size_t size, size_t kept) {
    for (size_t offset = round_down(kept, CHUNK_SIZE); offset < size; offset += CHUNK_SIZE) {
        page_map_entry *const entry = entry_at((uintptr_t)start + offset);
        atomic_store_explicit(&entry->bytes, excess(kept, offset), memory_order_relaxed);
        /* Or the old tenant could see its own name beside the next one's figures. */
        if (kept <= offset) {
            atomic_store_explicit(&entry->tenant, NULL, memory_order_relaxed);
        }
    }
}

void page_map_free(void) {
    for (size_t index = 0; index < PAGE_MAP_LEAVES; index++) {
        if (atomic_load(&page_map_leaves[index])) {
            system_unmap(atomic_exchange(&page_map_leaves[index], NULL), leaf_bytes);
        }
    }
}
