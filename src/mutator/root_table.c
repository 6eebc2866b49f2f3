#include "mutator/root_table.h"

/* A thread that has the shard is busy, and so gives it back soon. */
table *root_table_take(root_table_state *all, space_state *space, const void *field) {
    root_shard *const shard = root_shard_of(all, field);
    while (!root_shard_try_take(shard)) {
        let_others_run();
    }
    space_change_side_bytes(space, shard->counted_keys * TABLE_KEY_BYTES,
                            shard->roots.count * TABLE_KEY_BYTES);
    return &shard->roots;
}

void root_table_give(root_table_state *all, const void *field) {
    root_shard *const shard = root_shard_of(all, field);
    shard->counted_keys = shard->roots.count;
    all->has_had_roots |= shard->roots.count > 0;
    root_shard_give(shard);
}

void root_table_count_stack(root_table_state *all, const machine_stack *stack, int change) {
    const uintptr_t first = stack->low >> STACK_REGION_BITS;
    const uintptr_t last = min_size((stack->high - 1) >> STACK_REGION_BITS, first + STACK_REGIONS - 1);
    for (uintptr_t region = first; region <= last; region++) {
        atomic_fetch_add_explicit(&all->stacks_in_region[region % STACK_REGIONS], (uint32_t)change,
                                  memory_order_relaxed);
    }
}
