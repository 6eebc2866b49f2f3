#include "memory/space.h"

#include <string.h>

/* Cells. */

/* A full block returns to its pool only once this share of it is free, so that cells which are taken together
 * lie together. The price is that this share of a heap may lie unused. */
enum { REUSE_DIVISOR = 32 };

static cell_pool *pool_of(space_state *space, const block *owner) {
    return &space->pools[owner->kind][owner->size_class];
}

static block *first_in_bin(const cell_pool *pool, pool_bin bin) {
    return CONTAINER_OF(pool->bins[bin - BIN_DENSE].first, block, link);
}

static bool block_is_empty(const block *owner) {
    return owner->free_count + owner->vacant_cells == owner->cell_count;
}

static void set_free_count(space_state *space, block *owner, size_t cells) {
    space->free_cell_bytes += (cells - owner->free_count) * class_size[owner->size_class];
    pool_of(space, owner)->free_cells += cells - owner->free_count;
    owner->free_count = (uint16_t)cells;
}

static void set_unexamined(space_state *space, block *owner, bool is_unexamined) {
    if (is_unexamined != owner->is_unexamined) {
        (is_unexamined ? list_push_back : list_remove)(&space->unexamined, &owner->in_unexamined);
        owner->is_unexamined = is_unexamined;
    }
}

/* A block that is being filled goes to the front of its new bin, and so stays the next to be used. */
static void move_to_bin(space_state *space, block *owner, pool_bin bin) {
    cell_pool *const pool = pool_of(space, owner);
    const pool_bin left = owner->bin;
    if (left != bin && left != BIN_NONE) {
        list_remove(&pool->bins[left - BIN_DENSE], &owner->link);
        pool->used_bins &= ~((uint32_t)!pool->bins[left - BIN_DENSE].first << left);
        pool->blocks--;
    }
    if (left != bin && bin != BIN_NONE) {
        (bin < left ? list_push_front : list_push_back)(&pool->bins[bin - BIN_DENSE], &owner->link);
        pool->used_bins |= 1U << bin;
        pool->blocks++;
    }
    owner->bin = (uint8_t)bin;
}

/* The fewest free cells with which a block is in this bin or a sparser one. */
static size_t least_free_in(const block *owner, pool_bin bin) {
    const size_t usable = (size_t)owner->cell_count - owner->vacant_cells;
    if (bin == BIN_DENSE || bin == BIN_VACANT) {
        return bin == BIN_DENSE ? 1 : usable;
    }
    const size_t most_taken = ((size_t)owner->cell_count - 1) >> (bin - BIN_DENSE);
    return max_size(excess(usable, most_taken), 1);
}

/* Puts a block where its free cells say. It joins its pool only with at least `wanted` of those. */
static void file_block(space_state *space, block *owner, size_t wanted) {
    pool_bin bin = BIN_NONE;
    owner->least_free = 0;
    owner->refiled_at = UINT16_MAX;
    if (!owner->is_frozen && !owner->is_claimed && owner->free_count < wanted) {
        bin = owner->vacant_cells > 0 ? BIN_VACANT : BIN_NONE;
        owner->refiled_at = (uint16_t)wanted;
    } else if (!owner->is_frozen && !owner->is_claimed) {
        for (bin = BIN_DENSE; bin < BIN_EIGHTH && owner->free_count >= least_free_in(owner, bin + 1);) {
            bin++;
        }
        owner->least_free = (uint16_t)least_free_in(owner, bin);
        owner->refiled_at = (uint16_t)least_free_in(owner, bin + 1);
    }
    move_to_bin(space, owner, bin);
    set_unexamined(space, owner, owner->least_free > 0);
}

static NEVER_INLINE void refile(space_state *space, block *owner) {
    const size_t usable = (size_t)owner->cell_count - owner->vacant_cells;
    const bool is_giving = owner->least_free > 0 && owner->free_count > 0;
    file_block(space, owner, is_giving ? 1 : max_size((usable + REUSE_DIVISOR - 1) / REUSE_DIVISOR, 1));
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
    move_to_bin(space, empty, BIN_NONE);
    set_unexamined(space, empty, false);
    set_free_count(space, empty, 0);
    address_map_remove_nodes(&space->pages.runs.chunks.map, block_start(empty));
    empty->size_class = 0;
    run_give_block(&space->pages.runs, empty, empty->vacant_pages);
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
    *fresh = (block){.cell_count = cells, .size_class = (uint8_t)class_index, .kind = (uint8_t)kind};
    block_note_swept(space, fresh);
    for (size_t word = 0; word * 64 < cells; word++) {
        fresh->free[word] = cells_below(cells, word);
    }
    set_free_count(space, fresh, cells);
    refile(space, fresh);
    return fresh;
}

/* The pages that change hands have no taken cell. */
static void set_vacant_pages(space_state *space, block *owner, page_mask vacant) {
    size_t free_cells = 0;
    size_t vacant_cells = 0;
    for (size_t word = 0; word * 64 < owner->cell_count; word++) {
        const uint64_t taken = block_taken_cells(owner, word);
        const uint64_t unusable = block_cells_on(owner, vacant, word);
        assert(!(taken & unusable));
        owner->free[word] = cells_below(owner->cell_count, word) & ~taken & ~unusable;
        free_cells += count_bits(owner->free[word]);
        vacant_cells += count_bits(unusable);
    }
    owner->vacant_pages = vacant;
    owner->vacant_cells = (uint16_t)vacant_cells;
    owner->first_free_word = 0;
    set_free_count(space, owner, free_cells);
}

/* Takes back the pages of the block's first vacant cell, and those of about one refill after it. */
static block *commit_some_pages(space_state *space, block *owner, urgency need) {
    enum { COMMITTED_BYTES = 4 * PAGE_BYTES };
    const size_t cell_size = class_size[owner->size_class];
    const size_t first = (size_t)lowest_bit(owner->vacant_pages) * PAGE_BYTES / cell_size;
    const size_t end = min_size(first + COMMITTED_BYTES / cell_size, owner->cell_count);
    const page_mask pages = owner->vacant_pages & block_pages_under(owner, first, end);
    if (!pages_commit_in_block(&space->pages, owner, pages, need)) {
        return NULL;
    }
    set_vacant_pages(space, owner, owner->vacant_pages ^ pages);
    file_block(space, owner, 1);
    return owner;
}

/* For a pool with no free cell at hand. A spare block costs no new memory, and so comes before vacant pages.
 */
static NEVER_INLINE block *add_cells(space_state *space, pool_kind kind, size_class class_index,
                                     urgency need) {
    const cell_pool *const pool = &space->pools[kind][class_index];
    block *const fresh = !pool->used_bins || space->pages.runs.spare.block_count > 0
                             ? add_block(space, kind, class_index, need)
                             : NULL;
    return fresh || !pool->used_bins ? fresh : commit_some_pages(space, first_in_bin(pool, BIN_VACANT), need);
}

/* The block that gives the next cell, or NULL if that takes more memory. */
ALWAYS_INLINE block *densest_block(const cell_pool *pool) {
    return pool->used_bins % (1U << BIN_VACANT) ? first_in_bin(pool, lowest_bit(pool->used_bins)) : NULL;
}

/* NULL without memory. */
ALWAYS_INLINE block *first_block(space_state *space, pool_kind kind, size_class class_index, urgency need) {
    if (system_injects_failure()) {
        return NULL;
    }
    block *const densest = densest_block(&space->pools[kind][class_index]);
    return densest ? densest : add_cells(space, kind, class_index, need);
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
    set_free_count(space, source, source->free_count - count);
    if (source->free_count < source->least_free) {
        refile(space, source);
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

/* A pool keeps its last block. Otherwise a loop that takes and gives one cell would format a block each time.
 */
static NEVER_INLINE void refile_or_retire(space_state *space, block *owner) {
    if (block_is_empty(owner) && pool_of(space, owner)->blocks > (owner->bin != BIN_NONE)) {
        retire(space, owner);
    } else {
        refile(space, owner);
    }
}

void pool_end_claim(space_state *space, block **claim) {
    if (*claim) {
        (*claim)->is_claimed = false;
        refile_or_retire(space, *claim);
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
        (*claim)->is_claimed = true;
        refile(space, *claim);
        address_map_prefer(&space->pages.runs.chunks.map, block_start(*claim), class_index);
    }
    return take_cells(space, *claim, cells, wanted);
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
    set_free_count(space, owner, owner->free_count + cells);
    if (owner->free_count >= owner->refiled_at) {
        refile_or_retire(space, owner);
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

size_class pools_class_with_cells(const space_state *space, size_class least, size_class most) {
    for (size_class class_index = least; class_index <= most; class_index++) {
        if (densest_block(&space->pools[POOL_NODES][class_index])) {
            return class_index;
        }
    }
    return least;
}

/* Copies go to the densest block, so its own cells stay, and all do once their pool has little left to gain.
 */
size_t pool_bytes_pinned_by(const space_state *space, const void *cell) {
    const block *const owner = block_of(cell);
    const cell_pool *const pool = &space->pools[owner->kind][owner->size_class];
    if (!cell_is_in_sparse_block(cell) ||
        pool->free_cells * class_size[owner->size_class] <= 2 * (size_t)BLOCK_SIZE ||
        owner == densest_block(pool)) {
        return class_size[owner->size_class];
    }
    const size_t index = cell_index(id_of(cell), owner->size_class);
    const page_mask pages = block_pages_under(owner, index, index + 1);
    size_t neighbours = 0;
    for (size_t word = 0; word * 64 < owner->cell_count; word++) {
        neighbours += count_bits(block_cells_on(owner, pages, word) & block_taken_cells(owner, word));
    }
    return max_size((size_t)count_bits(pages) * PAGE_BYTES / max_size(neighbours, 1),
                    class_size[owner->size_class]);
}

/* The pages that are not vacant, and that no taken cell has a byte on. Those past the last cell are left out,
 * since nothing would take them back. */
static page_mask unused_pages(const block *owner) {
    page_mask unused = block_pages_under(owner, 0, owner->cell_count) & (page_mask)~owner->vacant_pages;
    for (size_t word = 0; word * 64 < owner->cell_count && unused; word++) {
        for (uint64_t taken = block_taken_cells(owner, word); taken;) {
            const size_t index = word * 64 + lowest_bit(taken);
            const page_mask pages = block_pages_under(owner, index, index + 1);
            unused &= (page_mask)~pages;
            /* The cells that end on those pages can add no other. */
            taken &= ~cells_below(
                (highest_bit(pages) + (size_t)1) * PAGE_BYTES / class_size[owner->size_class], word);
        }
    }
    return unused;
}

work_units pools_release_pages(space_state *space, size_t wanted, work_units budget) {
    enum { COST_OF_BLOCK = 2 * BLOCK_PAGES };
    work_units done = 0;
    for (size_t released = 0;
         released < wanted && done + released / RELEASED_BYTES_PER_UNIT < budget && space->unexamined.first;
         done += COST_OF_BLOCK) {
        block *const owner = CONTAINER_OF(space->unexamined.first, block, in_unexamined);
        if (block_is_empty(owner)) {
            retire(space, owner);
            continue;
        }
        const page_mask vacated = pages_vacate_in_block(&space->pages, owner, unused_pages(owner));
        if (vacated) {
            set_vacant_pages(space, owner, owner->vacant_pages | vacated);
            refile(space, owner);
            released += (size_t)count_bits(vacated) * PAGE_BYTES;
        }
        /* The next cell to come back may be the last of its page. */
        set_unexamined(space, owner, false);
        owner->refiled_at = (uint16_t)(owner->free_count + 1);
    }
    return done;
}

void pools_trim(space_state *space) {
    for (size_t kind = 0; kind < POOL_KINDS; kind++) {
        for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
            const cell_pool *const pool = &space->pools[kind][class_index];
            block *const sparsest = pool->used_bins >> BIN_EIGHTH & 1 ? first_in_bin(pool, BIN_EIGHTH) : NULL;
            if (sparsest && block_is_empty(sparsest)) {
                retire(space, sparsest);
            }
        }
    }
}

void pools_use_every_cell(space_state *space) {
    for (list_link *link = space->pages.runs.chunks.indexed.first; link; link = link->next) {
        for (size_t i = 1; i < CHUNK_BLOCKS; i++) {
            block *const owner = &CONTAINER_OF(link, chunk, link)->blocks[i];
            if (owner->size_class != 0 && owner->free_count > 0 && owner->least_free == 0) {
                file_block(space, owner, 1);
            }
        }
    }
}

void pools_abandon(space_state *space) {
    pools_trim(space);
    for (size_t kind = 0; kind < POOL_KINDS; kind++) {
        for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
            for (const cell_pool *pool = &space->pools[kind][class_index]; pool->used_bins;) {
                block *const owner = first_in_bin(pool, lowest_bit(pool->used_bins));
                move_to_bin(space, owner, BIN_NONE);
                set_unexamined(space, owner, false);
                owner->least_free = 0;
            }
        }
    }
}

void block_freeze(space_state *space, block *owner) {
    assert(!owner->is_claimed);
    owner->is_frozen = true;
    refile(space, owner);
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
