#include "graph/usage.h"

#include "graph/notes.h"
#include "graph/payload.h"

heap_size usage_total(const graph *world) {
    size_t objects = world->usage.objects;
    size_t cell_bytes = world->usage.cell_bytes;
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        const cell_supply *const supply = &world->supplies[class_index];
        const size_t young = (size_t)(supply->next - supply->begin);
        objects += young;
        cell_bytes += young * world->memory.class_size[class_index];
    }
    return (heap_size){.objects = objects,
                       .usable_bytes = cell_bytes - objects * sizeof(node) + world->usage.usable_correction,
                       .bytes = cell_bytes + world->usage.remote_bytes + world->memory.external};
}

static size_t remote_bytes(const graph *world, const node *owner) {
    return node_has(owner, NODE_REMOTE) ? payload_extent(world, owner).capacity : 0;
}

size_t usage_beyond_cell(const graph *world, const node *owner) {
    return remote_bytes(world, owner) + note_external(world, owner);
}

/* `sign` is 1, or -1 modulo 2^64. */
static void account(graph *world, const node *owner, size_t sign) {
    if (!node_has(owner, NODE_REMOTE | NODE_NOTED)) {
        return;
    }
    const size_t remote = remote_bytes(world, owner);
    const size_t external = note_external(world, owner);
    world->usage.remote_bytes += sign * remote;
    world->memory.external += sign * external;
    if (node_is_old(owner)) {
        usage_add_old_beyond_cells(world, sign * (remote + external));
    }
    world->usage.usable_correction +=
        sign * (payload_size(world, owner) + sizeof(node) - node_cell_size(world, owner));
}

void usage_withdraw(graph *world, const node *owner) {
    account(world, owner, SIZE_MAX);
}

void usage_deposit(graph *world, const node *owner) {
    account(world, owner, 1);
}

void usage_recount_old(graph *world) {
    size_t young_bytes = 0;
    for (size_t i = 0; i < world->aged.count; i++) {
        young_bytes += node_cell_size(world, world->aged.nodes[i]);
    }
    world->usage.old_objects = world->usage.objects - world->aged.count;
    world->usage.old_bytes = world->usage.cell_bytes - young_bytes + world->usage.old_bytes_beyond_cells;
}
