#include "inspect/node_map.h"

#include <stdlib.h>

static size_t index_of(const space_state *space, const block *owner) {
    return rank_of(&space->map, id_of(block_start(owner))) >> ID_BLOCK_SHIFT;
}

/* One allocation holds the pointers, then the numbers. */
bool node_map_init(node_map *map, const space_state *space) {
    *map = (node_map){.space = space, .blocks = 1};
    size_t cells = 0;
    for (const block *owner = NULL; (owner = node_block_after(&space->pages.runs.chunks, owner));) {
        map->blocks = max_size(map->blocks, index_of(space, owner) + 1);
        cells += owner->cell_count;
    }
    map->by_block = calloc(1, map->blocks * sizeof *map->by_block + cells * sizeof(uint32_t));
    if (!map->by_block) {
        return false;
    }
    uint32_t *numbers = (uint32_t *)(void *)(map->by_block + map->blocks);
    for (const block *owner = NULL; (owner = node_block_after(&space->pages.runs.chunks, owner));) {
        map->by_block[index_of(space, owner)] = numbers;
        numbers += owner->cell_count;
    }
    return true;
}

void node_map_free(node_map *map) {
    free((void *)map->by_block);
}
