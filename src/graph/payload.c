#include "graph/payload.h"

#include "graph/usage.h"
#include "memory/poison.h"
#include "memory/release.h"

#include <string.h>

static void *inline_payload(const node *owner) {
    return (void *)((uintptr_t)owner + sizeof(node));
}

static table_key address_key(const void *address) {
    return key_of_number((uintptr_t)address >> GRANULE_BITS);
}

/* The extent of a remote payload lies where the inline one was, which stays forbidden to the program. */
static void copy_extent(const graph *world, const node *owner, void *target, const void *source) {
    if (world->memory.poisoned) {
        poison_allow(inline_payload(owner), sizeof(extent));
    }
    memcpy(target, source, sizeof(extent));
    if (world->memory.poisoned) {
        poison_forbid(inline_payload(owner), node_cell_size(world, owner) - sizeof(node));
    }
}

extent payload_extent(const graph *world, const node *owner) {
    extent place = {inline_payload(owner), node_cell_size(world, owner) - sizeof(node)};
    if (node_has(owner, NODE_REMOTE)) {
        copy_extent(world, owner, &place, inline_payload(owner));
    }
    return place;
}

void *payload_of(const graph *world, const node *owner) {
    return node_has(owner, NODE_REMOTE) ? payload_extent(world, owner).address : inline_payload(owner);
}

size_t payload_size(const graph *world, const node *owner) {
    const table_value *const exact =
        world->memory.poisoned ? table_find(&world->exact_sizes, node_key(world, owner)) : NULL;
    return exact ? exact->number : payload_extent(world, owner).capacity;
}

node *node_find(const graph *world, const void *pointer) {
    node *const candidate = node_before(pointer);
    /* A remote payload can start a block, just after the unused tail of a block of nodes. */
    if (is_node_address(&world->memory, (uintptr_t)candidate) && candidate->state != 0) {
        return node_has(candidate, NODE_REMOTE) ? NULL : candidate;
    }
    return node_of_remote(world, pointer);
}

node *node_of_remote(const graph *world, const void *pointer) {
    if ((uintptr_t)pointer % GRANULE_SIZE != 0) {
        return NULL;
    }
    return table_get(&world->remote_nodes, address_key(pointer)).pointer;
}

void payload_free_remote(graph *world, node *owner) {
    const extent remote = payload_extent(world, owner);
    table_remove(&world->memory, &world->remote_nodes, address_key(remote.address));
    world->recent_remote.payload = NULL;
    if (!world->delays_reuse) {
        space_free(&world->memory, remote.address, remote.capacity);
        return;
    }
    poison_forbid(remote.address, remote.capacity);
    quarantine_add(&world->memory, remote.address, remote.capacity);
}

bool payload_move(graph *world, node *owner, extent remote) {
    table_value *const record =
        table_insert(&world->memory, &world->remote_nodes, address_key(remote.address));
    if (!record) {
        return false;
    }
    record->pointer = owner;
    usage_withdraw(world, owner);
    if (node_has(owner, NODE_REMOTE)) {
        payload_free_remote(world, owner);
    }
    node_clear(owner, NODE_PLAIN);
    owner->state |= NODE_REMOTE;
    copy_extent(world, owner, inline_payload(owner), &remote);
    usage_deposit(world, owner);
    return true;
}
