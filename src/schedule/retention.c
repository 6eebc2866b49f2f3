#include "schedule/retention.h"

#include "graph/nursery.h"
#include "memory/chunk.h"
#include "memory/release.h"
#include "schedule/policy.h"

/* Each supply is emptied in turn, one for every this many minors, so that it costs next to nothing. */
enum { MINORS_PER_TURN = 16 };
/* Early freeing may fill one supply with two nurseries of cells, which are then the warmest there are. */
enum { NURSERIES_KEPT = 3 };

/* Spare memory that this much allocation did not need goes back. It is long enough to span a program's
 * phases. */
static const size_t epoch_bytes = 32 * MIB;
/* What a heap keeps in any case, so that the next few minors need no system call. */
static const size_t spare_floor = 2 * MIB;

/* Each supply keeps as many cells as it ever needed at once. If the mix of sizes shifts, they add up to many
 * nurseries, so the largest gives half of its own back. */
void retention_trim_supplies(retention *state, collector *gc, size_t nursery_bytes, work_units budget) {
    graph *const world = &gc->world;
    size_t total = 0;
    size_t most = 0;
    size_class largest = 0;
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        const size_t bytes = nursery_free_cells(world, class_index) * world->memory.class_size[class_index];
        total += bytes;
        largest = bytes > most ? class_index : largest;
        most = max_size(most, bytes);
    }
    if (total / NURSERIES_KEPT > nursery_bytes) {
        world->upkeep_work += nursery_trim(world, largest, nursery_free_cells(world, largest) / 2, budget);
    } else if (++state->minors % MINORS_PER_TURN == 0) {
        const size_class in_turn = (size_class)(1 + state->minors / MINORS_PER_TURN % (CLASS_COUNT - 1));
        world->upkeep_work += nursery_trim(world, in_turn, 0, budget);
    }
    /* An eighth of the heap lets sizes that come and go reuse their memory, and adds little to the peak. */
    world->memory.spare_while_growing = spare_floor + space_used(&world->memory) / 8;
}

/* Memory goes back in whole pages of any kernel, which may come to a little more than was asked for. */
static size_t release(collector *gc, size_t wanted, work_units budget) {
    const size_t affordable = excess(budget * RELEASED_BYTES_PER_UNIT, 2 * SYSTEM_PAGE_ALIGNMENT);
    const size_t least = budget >= policy_slice(&gc->options);
    return space_release(&gc->world.memory, min_size(wanted, max_size(affordable, least)));
}

void retention_release_unused(retention *state, collector *gc, uint64_t allocated, work_units budget) {
    const space *const memory = &gc->world.memory;
    const size_t spare = space_spare(memory);
    state->least_spare = min_size(state->least_spare, spare);
    if (allocated - state->allocated_at_epoch >= epoch_bytes) {
        state->allocated_at_epoch = allocated;
        state->unused_spare = excess(state->least_spare, spare_floor / 2);
        state->least_spare = spare;
    }
    /* A major frees up to half of the heap at once, which the program will fill again before the next. Near
     * the soft limit, a few blocks have to do. */
    const bool is_pressed = policy_is_near_soft_limit(&gc->options, memory->committed + memory->external);
    const size_t kept = is_pressed ? 4 * (size_t)BLOCK_SIZE : max_size(epoch_bytes, space_used(memory) / 2);
    const size_t surplus = max_size(min_size(state->unused_spare, spare), excess(spare, kept));
    if (surplus > 0) {
        state->unused_spare = excess(state->unused_spare, release(gc, surplus, budget));
    }
}

void retention_empty_supplies_soon(retention *state) {
    state->empties_supplies = true;
    state->emptied_classes = 0;
}

/* Half of what a growing heap keeps, since nobody may come to use it. */
static size_t quiet_surplus(const space *memory) {
    return excess(space_spare(memory), spare_floor + space_used(memory) / 16);
}

bool retention_has_surplus(const retention *state, const collector *gc) {
    return state->empties_supplies || quiet_surplus(&gc->world.memory) > 0 ||
           chunks_can_release_vacant(&gc->world.memory);
}

void retention_release_surplus(retention *state, collector *gc, work_units budget) {
    if (state->empties_supplies) {
        const work_units done = nursery_empty(&gc->world, &state->emptied_classes, budget);
        gc->world.upkeep_work += done;
        state->empties_supplies = done >= budget;
    } else {
        release(gc, max_size(quiet_surplus(&gc->world.memory), 1), budget);
    }
}

size_t retention_release_all(collector *gc) {
    space *const memory = &gc->world.memory;
    const size_t committed = memory->committed;
    quarantine_drain(memory);
    nursery_empty(&gc->world, &(size_class){0}, WORK_UNBOUNDED);
    pools_trim(memory);
    space_release(memory, SIZE_MAX);
    return excess(committed, memory->committed);
}
