#include "collect/sweep.h"

#include "collect/reclaim.h"
#include "collect/weak.h"
#include "graph/count.h"
#include "graph/frame.h"
#include "graph/nursery.h"
#include "graph/usage.h"
#include "memory/chunk.h"

#include <string.h>

void sweep_start(collector *gc) {
    space *const memory = &gc->world.memory;
    memory->sweep_parity = !memory->sweep_parity;
    memory->keeps_chunks = true;
    gc->world.sweeping = true;
    block_walk_start(memory);
}

/* The least that the node's link set and weak entries take. They are freed later, a few at a time. */
static size_t orphaned_bytes(const graph *world, const node *dead) {
    const link_set *const set = links_set(world, dead);
    const bool has_entries = node_has(dead, NODE_CONTAINER) && !node_is_weak(dead, WEAK_REF);
    const size_t entries = has_entries ? weak_payload_of(dead)->container->entries.count : 0;
    return (set ? set->entries.count * TABLE_KEY_BYTES : 0) +
           entries * (sizeof(weak_entry) + TABLE_KEY_BYTES);
}

static work_units free_dead(collector *gc, node *dead) {
    graph *const world = &gc->world;
    work_units done = COST_COLD;
    if (UNLIKELY(node_has(dead, NODE_ATTACHMENTS))) {
        gc->major.orphaned_side_bytes += orphaned_bytes(world, dead);
        done += dead_links_release(world, dead, HOLDS_STALE);
        if (reclaim_attachments(gc, dead, &done)) {
            pool_give(&world->memory, dead);
        }
        return done;
    }
    for (size_t slot = 0; slot < INLINE_LINKS; slot++) {
        if (dead->links[slot].bits && is_marked(node_at(world, dead->links[slot]))) {
            count_forget(world, node_at(world, dead->links[slot]));
            done += COST_COLD;
        }
    }
    dead->state = 0;
    pool_give(&world->memory, dead);
    return done;
}

/* A block that has been retired since, and perhaps taken again, needs no sweep. */
static bool needs_sweep(const space *memory, const block *owner) {
    return block_holds_nodes(owner) && owner->sweep_parity != memory->sweep_parity;
}

/* Sweeps on from the block's place, up to the end of one word of its cells. The place moves before a cell is
 * freed, since the block may be retired and reused with the last. */
static work_units sweep_word(collector *gc, block *owner, work_units budget) {
    graph *const world = &gc->world;
    node *const cells = (node *)(void *)block_start(owner);
    const size_t cell_size = world->memory.class_size[owner->size_class];
    const size_t step = cell_size / sizeof(node);
    const size_t place = owner->swept_granules / step;
    const size_t first = place / 64 * 64;
    if (owner->frozen || place >= owner->cell_count) {
        owner->sweep_parity = world->memory.sweep_parity;
        owner->swept_granules = 0;
        return COST_WARM;
    }
    uint64_t dead = 0;
    size_t passed = 0;
    for (uint64_t taken = block_taken_cells(owner, first / 64) & UINT64_MAX << (place - first); taken;
         taken &= taken - 1, passed++) {
        dead |= major_keeps(&cells[(first + lowest_bit(taken)) * step]) ? 0 : taken & -taken;
    }
    work_units done = COST_WARM + passed / CELLS_PER_UNIT;
    const uint16_t end = (uint16_t)(min_size(first + 64, owner->cell_count) * step);
    const size_t old_bytes = world->usage.old_bytes;
    size_t freed = 0;
    owner->swept_granules = end;
    for (; dead && (freed == 0 || done < budget); freed++) {
        node *const next = &cells[(first + lowest_bit(dead)) * step];
        dead &= dead - 1;
        owner->swept_granules = dead ? (uint16_t)((first + lowest_bit(dead)) * step) : end;
        done += free_dead(gc, next);
    }
    usage_remove_old(world, freed, freed * cell_size);
    gc->major.swept_bytes += old_bytes - world->usage.old_bytes;
    return done;
}

work_units sweep_some(collector *gc, work_units budget) {
    graph *const world = &gc->world;
    work_units done = 0;
    while (done < budget) {
        block *const owner = gc->major.half_swept;
        if (world->stale_frames.first) {
            done += frames_release(world, HOLDS_STALE, budget - done);
        } else if (weak_has_garbage(gc)) {
            done += weak_purge(gc, budget - done);
        } else if (owner && needs_sweep(&world->memory, owner)) {
            done += sweep_word(gc, owner, budget - done);
        } else if ((gc->major.half_swept = block_walk_next(&world->memory))) {
            done += COST_WARM;
        } else {
            break;
        }
    }
    return done;
}

void tidy_start(collector *gc) {
    gc->world.memory.keeps_chunks = false;
    gc->world.sweeping = false;
    list_rewind(&gc->world.memory.chunks);
    gc->major.tidied_classes = 0;
}

work_units tidy_some(collector *gc, work_units budget) {
    work_units done = 0;
    for (list_link *link; done < budget && (link = list_advance(&gc->world.memory.chunks));) {
        chunk *const home = CONTAINER_OF(link, chunk, link);
        memset(home->marks, 0, sizeof home->marks);
        done += COST_CLEAR_MARKS;
    }
    return done + nursery_empty(&gc->world, &gc->major.tidied_classes, excess(budget, done));
}
