/* How much is allocated. Cells are counted in bulk by the collections; what a node has beyond its cell is
 * withdrawn before it changes and deposited after. */
#ifndef GENGC_GRAPH_USAGE_H
#define GENGC_GRAPH_USAGE_H

#include "graph/graph.h"
#include "memory/table.h"

typedef struct {
    size_t objects;
    size_t usable_bytes;
    size_t bytes; /* cells, remote payloads and external bytes: what thresholds go by */
} heap_size;

heap_size usage_total(const graph *world);

/* Remote and external bytes. */
size_t usage_beyond_cell(const graph *world, const node *owner);
void usage_withdraw(graph *world, const node *owner);
void usage_deposit(graph *world, const node *owner);

/* After a minor has swept: all that is not in the list of aged nodes is old. */
void usage_recount_old(graph *world);

/* Spills, frames, weak entries and the other side tables. Tables count by their keys and not their pages:
 * room that garbage left is not live data, and garbage that fills it again is growth. */
static inline size_t usage_side_bytes(const graph *world) {
    const space *const memory = &world->memory;
    const size_t other_bytes = memory->scratch_bytes + memory->quarantine_bytes + world->usage.remote_bytes;
    return memory->raw_bytes - other_bytes - memory->table_bytes + memory->table_keys * TABLE_KEY_BYTES;
}

/* All that the limits count, less what is spare. */
static inline size_t usage_limited_bytes(const graph *world) {
    return space_used(&world->memory) + world->memory.external;
}

static inline void usage_add_old_beyond_cells(graph *world, size_t bytes) {
    world->usage.old_bytes += bytes;
    world->usage.old_bytes_beyond_cells += bytes;
}

ALWAYS_INLINE void usage_remove_old(graph *world, size_t objects, size_t cell_bytes) {
    world->usage.objects -= objects;
    world->usage.cell_bytes -= cell_bytes;
    world->usage.old_objects -= objects;
    world->usage.old_bytes -= cell_bytes;
}

#endif
