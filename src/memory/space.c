#include "memory/space.h"

#include <string.h>

/* Cells. */

/* A full block returns to its pool only once this share of it is free, so that cells which are taken together
 * lie together. The price is that this share of a heap may lie unused. */
enum { REUSE_DIVISOR = 32 };

static list *pool_of(space_state *space, const block *owner) {
    return &space->pool_blocks[owner->kind][owner->size_class];
}

static size_t free_bytes_of(const block *owner) {
    return (size_t)owner->free_count * class_size[owner->size_class];
}

static void leave_pool(space_state *space, block *owner) {
    space->free_cell_bytes -= free_bytes_of(owner);
    list_remove(pool_of(space, owner), &owner->link);
    owner->is_in_pool = false;
}

static size_t metadata_size(const block *owner) {
    return round_up(owner->cell_count * sizeof(void *), PAGE_BYTES);
}

void *block_metadata(space_state *space, block *owner, metadata_kind kind, urgency need) {
    if (!owner->metadata[kind]) {
        const extent words = pages_take(
            &space->pages, (page_request){.size = metadata_size(owner), .need = need, .zeroed = true});
        /* A thread of a shared heap may read this without the lock, and then writes to the pages. */
        __atomic_store_n(&owner->metadata[kind], words.address, __ATOMIC_RELEASE);
    }
    return owner->metadata[kind];
}

static void retire(space_state *space, block *empty) {
    for (metadata_kind kind = 0; kind < METADATA_KINDS; kind++) {
        if (empty->metadata[kind]) {
            pages_give(&space->pages, (extent){empty->metadata[kind], metadata_size(empty)});
        }
    }
    leave_pool(space, empty);
    address_map_remove_nodes(&space->pages.runs.chunks.map, block_start(empty));
    empty->size_class = 0;
    run_give(&space->pages.runs, (extent){block_start(empty), BLOCK_SIZE});
}

/* Where the next cell would start after the last is cleared too, because a pointer check may read there. */
static void clear_headers(char *start, size_t cell_size) {
    for (size_t offset = 0; offset < BLOCK_SIZE; offset += cell_size) {
        memset(start + offset, 0, GRANULE_SIZE);
    }
}

static NEVER_INLINE block *add_block(space_state *space, pool_kind kind, size_class class_index,
                                     urgency need) {
    bool is_zeroed = false;
    block *const fresh = pages_take_block(&space->pages, need, &is_zeroed);
    if (!fresh) {
        return NULL;
    }
    if (kind == POOL_NODES) {
        if (!is_zeroed) {
            clear_headers(block_start(fresh), class_size[class_index]);
        }
        address_map_add_nodes(&space->pages.runs.chunks.map, block_start(fresh), class_index);
    }
    const uint16_t cells = (uint16_t)(BLOCK_SIZE / class_size[class_index]);
    *fresh = (block){.cell_count = cells,
                     .free_count = cells,
                     .size_class = (uint8_t)class_index,
                     .kind = (uint8_t)kind,
                     .is_in_pool = true};
    block_note_swept(space, fresh);
    for (size_t word = 0; word * 64 < cells; word++) {
        fresh->free[word] = block_taken_cells(fresh, word);
    }
    list_push_front(pool_of(space, fresh), &fresh->link);
    space->free_cell_bytes += free_bytes_of(fresh);
    return fresh;
}

/* NULL without memory. */
ALWAYS_INLINE block *first_block(space_state *space, pool_kind kind, size_class class_index, urgency need) {
    if (system_injects_failure()) {
        return NULL;
    }
    list_link *const first = space->pool_blocks[kind][class_index].first;
    return first ? CONTAINER_OF(first, block, link) : add_block(space, kind, class_index, need);
}

ALWAYS_INLINE size_t take_cells(space_state *space, block *source, void **cells, size_t wanted) {
    if (!source) {
        return 0;
    }
    assert(source->free_count > 0 && !source->is_frozen);
    char *const start = block_start(source);
    const size_t cell_size = class_size[source->size_class];
    const size_t count = min_size(wanted, source->free_count);
    size_t word = source->first_free_word;
    uint64_t bits = source->free[word];
    for (size_t i = 0; i < count; i++) {
        while (bits == 0) {
            source->free[word] = 0;
            bits = source->free[++word];
        }
        cells[i] = start + (word * 64 + lowest_bit(bits)) * cell_size;
        bits &= bits - 1;
    }
    source->free[word] = bits;
    source->first_free_word = (uint8_t)word;
    source->free_count = (uint16_t)(source->free_count - count);
    space->free_cell_bytes -= source->is_in_pool ? count * cell_size : 0;
    if (source->free_count == 0 && source->is_in_pool) {
        leave_pool(space, source);
    }
    return count;
}

size_t pool_take_nodes(space_state *space, size_class class_index, void **cells, size_t wanted) {
    const size_t count =
        take_cells(space, first_block(space, POOL_NODES, class_index, REFUSABLE), cells, wanted);
    /* New objects are the ones that calls are about to name, so their block is the one that
     * address_check_inline should know. */
    if (count > 0) {
        address_map_prefer(&space->pages.runs.chunks.map, block_start(block_of(cells[0])), class_index);
    }
    return count;
}

void *pool_take_raw(space_state *space, size_class class_index, urgency need) {
    void *cell = NULL;
    take_cells(space, first_block(space, POOL_RAW, class_index, need), &cell, 1);
    return cell;
}

static NEVER_INLINE void rejoin_pool_or_retire(space_state *space, block *owner) {
    list *const pool = pool_of(space, owner);
    if (!owner->is_in_pool) {
        list_push_back(pool, &owner->link);
        owner->is_in_pool = true;
        space->free_cell_bytes += free_bytes_of(owner);
    }
    /* A pool keeps its last block. Otherwise a loop that takes and gives one cell would format a block each
     * time. */
    if (owner->free_count == owner->cell_count && pool->first != pool->last) {
        retire(space, owner);
    }
}

void pool_end_claim(space_state *space, block **claim) {
    if (*claim) {
        (*claim)->is_claimed = false;
        if ((*claim)->free_count > 0) {
            rejoin_pool_or_retire(space, *claim);
        }
        *claim = NULL;
    }
}

size_t pool_take_claimed(space_state *space, size_class class_index, block **claim, void **cells,
                         size_t wanted) {
    if (!*claim || (*claim)->free_count == 0) {
        pool_end_claim(space, claim);
        if (!(*claim = first_block(space, POOL_NODES, class_index, REFUSABLE))) {
            return 0;
        }
        leave_pool(space, *claim);
        (*claim)->is_claimed = true;
        address_map_prefer(&space->pages.runs.chunks.map, block_start(*claim), class_index);
    }
    return take_cells(space, *claim, cells, wanted);
}

/* Whether a block that is in no pool may join one. */
ALWAYS_INLINE bool may_rejoin(const block *owner) {
    return !owner->is_frozen && !owner->is_claimed;
}

/* Returns the word of the block's bitmap that it has changed. */
ALWAYS_INLINE size_t mark_free(block *owner, size_class class_index, const void *cell) {
    const size_t index = cell_index(id_of(cell), class_index);
    assert(block_taken_cells(owner, index / 64) >> (index % 64) & 1);
    owner->free[index / 64] |= (uint64_t)1 << (index % 64);
    return index / 64;
}

ALWAYS_INLINE void count_free(space_state *space, block *owner, size_t cells, size_t first_word) {
    owner->first_free_word = (uint8_t)min_size(owner->first_free_word, first_word);
    owner->free_count = (uint16_t)(owner->free_count + cells);
    space->free_cell_bytes += owner->is_in_pool ? cells * class_size[owner->size_class] : 0;
    if (owner->is_in_pool ? owner->free_count == owner->cell_count
                          : owner->free_count * REUSE_DIVISOR >= owner->cell_count && may_rejoin(owner)) {
        rejoin_pool_or_retire(space, owner);
    }
}

void pool_give(space_state *space, void *cell) {
    block *const owner = block_of(cell);
    count_free(space, owner, 1, mark_free(owner, owner->size_class, cell));
}

void pool_give_all(space_state *space, void *const *cells, size_t count) {
    while (count > 0) {
        const uintptr_t in_block = (uintptr_t)cells[count - 1];
        block *const owner = block_of(cells[count - 1]);
        const size_class class_index = owner->size_class;
        const size_t before = count;
        size_t first_word = SIZE_MAX;
        do {
            first_word = min_size(first_word, mark_free(owner, class_index, cells[--count]));
        } while (count > 0 && ((uintptr_t)cells[count - 1] ^ in_block) < BLOCK_SIZE);
        count_free(space, owner, before - count, first_word);
    }
}

void pools_trim(space_state *space) {
    for (size_t kind = 0; kind < POOL_KINDS; kind++) {
        for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
            list_link *const first = space->pool_blocks[kind][class_index].first;
            block *const owner = first ? CONTAINER_OF(first, block, link) : NULL;
            if (owner && owner->free_count == owner->cell_count) {
                retire(space, owner);
            }
        }
    }
}

void pools_use_every_cell(space_state *space) {
    for (list_link *link = space->pages.runs.chunks.indexed.first; link; link = link->next) {
        for (size_t i = 1; i < CHUNK_BLOCKS; i++) {
            block *const owner = &CONTAINER_OF(link, chunk, link)->blocks[i];
            if (owner->size_class != 0 && owner->free_count > 0 && !owner->is_in_pool && may_rejoin(owner)) {
                rejoin_pool_or_retire(space, owner);
            }
        }
    }
}

void pools_abandon(space_state *space) {
    pools_trim(space);
    for (size_t kind = 0; kind < POOL_KINDS; kind++) {
        for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
            const list *const pool = &space->pool_blocks[kind][class_index];
            while (pool->first) {
                leave_pool(space, CONTAINER_OF(pool->first, block, link));
            }
        }
    }
}

void block_freeze(space_state *space, block *owner) {
    assert(!owner->is_in_pool && !owner->is_claimed);
    owner->is_frozen = true;
    space->has_frozen_blocks = true;
}

/* Raw memory. */

static size_t space_capacity(size_t size) {
    return size > CELL_SIZE_MAX ? pages_capacity((page_request){.size = size})
                                : class_size[class_of_raw(size)];
}

void *space_alloc_raw(space_state *space, size_t size, urgency need) {
    return size > CELL_SIZE_MAX
               ? pages_take(&space->pages, (page_request){.size = size, .need = need}).address
               : pool_take_raw(space, class_of_raw(size), need);
}

void space_free_raw(space_state *space, void *raw, size_t size) {
    if (size > CELL_SIZE_MAX) {
        pages_give(&space->pages, (extent){raw, space_capacity(size)});
    } else if (raw) {
        pool_give(space, raw);
    }
}

void *space_alloc(space_state *space, size_t size) {
    void *const record = space_alloc_raw(space, size, ESSENTIAL);
    space->side_bytes += record ? space_capacity(size) : 0;
    return record;
}

void space_free(space_state *space, void *record, size_t size) {
    if (record) {
        space_change_side_bytes(space, space_capacity(size), 0);
        space_free_raw(space, record, size);
    }
}

/* The containers. */

bool id_stack_grow(id_stack *stack, space_state *space) {
    if (!stack->top) {
        stack->top = &stack->first;
        stack->capacity = ID_SEGMENT_LENGTH;
        return true;
    }
    id_segment *const fresh = space_alloc_raw(space, sizeof *fresh, ESSENTIAL);
    if (!fresh) {
        return false;
    }
    fresh->below = stack->top;
    stack->top = fresh;
    stack->length = 0;
    stack->below += ID_SEGMENT_LENGTH;
    return true;
}

void id_stack_shrink(id_stack *stack, space_state *space) {
    id_segment *const emptied = stack->top;
    stack->top = emptied->below;
    stack->length = ID_SEGMENT_LENGTH;
    stack->below -= ID_SEGMENT_LENGTH;
    space_free_raw(space, emptied, sizeof *emptied);
}

static const size_t quarantined_bytes_max = 8 * MIB;

void quarantine_turn(quarantine_state *quarantine, space_state *space, bool on) {
    quarantine->is_on = on;
    if (!on) {
        quarantine_drain(quarantine, space);
    }
}

static void free_oldest(quarantine_state *quarantine, space_state *space) {
    const extent oldest = quarantine->ring[quarantine->first];
    quarantine->first = (quarantine->first + 1) % QUARANTINE_LENGTH;
    quarantine->count--;
    quarantine->bytes -= oldest.capacity;
    if (oldest.capacity == 0) {
        pool_give(space, oldest.address);
    } else {
        pages_give(&space->pages, oldest);
    }
}

void quarantine_add(quarantine_state *quarantine, space_state *space, extent freed) {
    assert(quarantine->is_on);
    while (quarantine->count == QUARANTINE_LENGTH || quarantine->bytes > quarantined_bytes_max) {
        free_oldest(quarantine, space);
    }
    quarantine->ring[(quarantine->first + quarantine->count++) % QUARANTINE_LENGTH] = freed;
    quarantine->bytes += freed.capacity;
}

void quarantine_drain(quarantine_state *quarantine, space_state *space) {
    while (quarantine->count > 0) {
        free_oldest(quarantine, space);
    }
}

/* Enough to make a refill rare, and little for a size that is wanted only once. */
enum { REFILL_BYTES = 8192 };

void record_cache_refill(record_cache_state *cache, space_state *space) {
    for (; cache->missed; cache->missed &= cache->missed - 1) {
        const size_t size = class_size[lowest_bit(cache->missed)];
        void *record = NULL;
        for (size_t added = 0; added < REFILL_BYTES && (record = space_alloc(space, size)); added += size) {
            record_cache_give(cache, record, size);
        }
    }
}

void record_cache_trim(record_cache_state *cache, space_state *space, size_t bytes_kept) {
    for (size_class class_index = CLASS_COUNT - 1; cache->bytes > bytes_kept; class_index--) {
        while (cache->first[class_index] && cache->bytes > bytes_kept) {
            space_free(space, record_cache_take(cache, class_size[class_index]), class_size[class_index]);
        }
    }
}
