/* A number for each node, in scratch memory outside the heap. Every number starts at 0. */
#ifndef GENGC_INSPECT_NODE_MAP_H
#define GENGC_INSPECT_NODE_MAP_H

#include "graph/graph.h"

typedef struct {
    const space_state *space;
    uint32_t **by_block;
    size_t blocks;
} node_map;

/* False without memory; node_map_free is due either way. No block of nodes may be added while it is in
 * use. */
bool node_map_init(node_map *map, const space_state *space);
void node_map_free(node_map *map);

static inline uint32_t *node_map_at(const node_map *map, const node *subject) {
    const uint32_t rank = rank_of(&map->space->map, id_of(subject));
    return &map->by_block[rank >> ID_BLOCK_SHIFT]
                         [cell_index(id_of(subject), node_class(map->space, subject))];
}

#endif
