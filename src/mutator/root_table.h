/* The roots of gc_assign that are no locals, found by the address of their field: globals, and fields in
 * malloc memory.
 *
 * The table has many shards, so that the threads of a shared heap can change it side by side. Whoever uses a
 * shard takes it first. A thread without the heap's lock never waits for one, and allocates nothing. */
#ifndef GENGC_MUTATOR_ROOT_TABLE_H
#define GENGC_MUTATOR_ROOT_TABLE_H

#include "base/sync.h"
#include "base/thread.h"
#include "memory/table.h"

enum { ROOT_SHARD_BITS = 6, STACK_REGION_BITS = 20, STACK_REGIONS = 1 << 14 };

typedef struct {
    _Alignas(CACHE_LINE_SIZE) atomic_bool is_taken;
    table roots;
    size_t counted_keys; /* those that the heap's side bytes include */
} root_shard;

typedef struct {
    root_shard shards[1 << ROOT_SHARD_BITS];
    bool has_had_roots;
    /* How many stacks with locals lie in each region of addresses. Regions that are far apart share a count.
     */
    _Atomic uint32_t stacks_in_region[STACK_REGIONS];
} root_table_state;

static inline table_key key_of_field(const void *field) {
    return key_of_number((uintptr_t)field);
}

/* Neighbours share a shard, so that a thread which keeps to its own memory keeps to a few. */
ALWAYS_INLINE root_shard *root_shard_of(root_table_state *all, const void *field) {
    return &all->shards[key_of_number((uintptr_t)field / 256) >> (64 - ROOT_SHARD_BITS)];
}

/* The acquire here and the release in root_shard_give order all uses of the shard and of its roots. */
ALWAYS_INLINE bool root_shard_try_take(root_shard *shard) {
    interleave();
    return !atomic_exchange_explicit(&shard->is_taken, true, memory_order_acquire);
}

ALWAYS_INLINE void root_shard_give(root_shard *shard) {
    interleave();
    atomic_store_explicit(&shard->is_taken, false, memory_order_release);
}

/* False only if the field is no local of a stack that has roots. The answer holds only under the heap's lock
 * or with the field's shard taken, either of which orders the load. */
ALWAYS_INLINE bool field_may_be_local(const root_table_state *all, const void *field) {
    return atomic_load_explicit(
               &all->stacks_in_region[((uintptr_t)field >> STACK_REGION_BITS) % STACK_REGIONS],
               memory_order_relaxed) > 0;
}

/* ---- In a shared heap these need the lock. */

/* Takes the field's shard, and returns its table, which any function of table.h may change until
 * root_table_give. */
table *root_table_take(root_table_state *all, space_state *space, const void *field);
void root_table_give(root_table_state *all, const void *field);

/* `change` is 1 for a stack that gets a set of locals, and -1 when that ends. */
void root_table_count_stack(root_table_state *all, const machine_stack *stack, int change);

#endif
