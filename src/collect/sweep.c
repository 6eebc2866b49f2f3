#include "collect/sweep.h"

#include "collect/reclaim.h"
#include "graph/count.h"
#include "graph/frame.h"
#include "graph/nursery.h"
#include "graph/usage.h"
#include "memory/chunk.h"

#include <string.h>

enum { CELLS_PER_UNIT = 4, DEAD_COST = 2, CLEAR_MARKS_COST = 128 };

void sweep_start(collector *gc) {
    space *const memory = &gc->world.memory;
    memory->sweep_parity = !memory->sweep_parity;
    memory->keeps_chunks = true;
    block_walk_start(memory);
}

static work_units free_dead(collector *gc, node *dead) {
    graph *const world = &gc->world;
    if (UNLIKELY(node_has(dead, NODE_ATTACHMENTS))) {
        const work_units done = dead_links_release(world, dead, &gc->major.doomed_frames, RELEASE_MARKED);
        if (reclaim_attachments(gc, dead)) {
            pool_give(&world->memory, dead);
        }
        return done + RECLAIM_COST;
    }
    for (size_t slot = 0; slot < INLINE_LINKS; slot++) {
        if (dead->links[slot].bits && is_marked(node_at(world, dead->links[slot]))) {
            count_drop(world, node_at(world, dead->links[slot]));
        }
    }
    dead->state = 0;
    pool_give(&world->memory, dead);
    return DEAD_COST;
}

/* The dead are listed before any is freed, since the block may be retired and reused with the last. */
static work_units sweep_block(collector *gc, block *owner) {
    graph *const world = &gc->world;
    owner->sweep_parity = world->memory.sweep_parity;
    if (owner->frozen) {
        return 1;
    }
    node *const cells = (node *)(void *)block_start(owner);
    const size_t cell_size = world->memory.class_size[owner->size_class];
    uint16_t dead[BLOCK_CELLS_MAX];
    size_t dead_count = 0;
    for (size_t word = 0; word * 64 < owner->cell_count; word++) {
        for (uint64_t taken = block_taken_cells(owner, word); taken; taken &= taken - 1) {
            const size_t granule = (word * 64 + lowest_bit(taken)) * (cell_size / sizeof(node));
            if (!major_keeps(&cells[granule])) {
                dead[dead_count++] = (uint16_t)granule;
            }
        }
    }
    work_units done = 1 + (work_units)(owner->cell_count - owner->free_count) / CELLS_PER_UNIT;
    const size_t old_bytes = world->usage.old_bytes;
    for (size_t i = 0; i < dead_count; i++) {
        done += free_dead(gc, &cells[dead[i]]);
    }
    usage_remove_old(world, dead_count, dead_count * cell_size);
    gc->major.swept_bytes += old_bytes - world->usage.old_bytes;
    return done;
}

work_units sweep_some(collector *gc, work_units budget) {
    graph *const world = &gc->world;
    work_units done = 0;
    while (done < budget) {
        if (gc->major.doomed_frames) {
            done += frame_chain_release(world, &gc->major.doomed_frames, RELEASE_MARKED, budget - done);
            continue;
        }
        block *const owner = block_walk_next(&world->memory);
        if (!owner) {
            break;
        }
        done += owner->sweep_parity == world->memory.sweep_parity ? 1 : sweep_block(gc, owner);
    }
    return done;
}

void tidy_start(collector *gc) {
    gc->world.memory.keeps_chunks = false;
    list_rewind(&gc->world.memory.chunks);
    gc->major.tidied_classes = 0;
}

work_units tidy_some(collector *gc, work_units budget) {
    work_units done = 0;
    for (list_link *link; done < budget && (link = list_advance(&gc->world.memory.chunks));) {
        chunk *const home = CONTAINER_OF(link, chunk, link);
        memset(home->marks, 0, sizeof home->marks);
        done += CLEAR_MARKS_COST;
    }
    while (done < budget && gc->major.tidied_classes + 1 < CLASS_COUNT) {
        done += nursery_trim(&gc->world, ++gc->major.tidied_classes, 0);
    }
    return done;
}
