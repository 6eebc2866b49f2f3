#include "mutator/release.h"

#include "memory/system.h"
#include "mutator/remote.h"

#include <string.h>

/* Eight of these make no valid address, so under `stress` a program that follows a dead object's pointer
 * crashes at once. */
enum { DEAD_BYTE = 0xdd };

bool release_unusual_payload(nursery_state *nursery, node *dead) {
    graph_state *const graph = nursery->graph;
    if (graph->quarantine.is_on && !poison_is_watched()) {
        const extent payload = payload_extent(&graph->space, dead);
        memset(payload.address, DEAD_BYTE, min_size(payload.capacity, BLOCK_SIZE));
    }
    if (node_has(dead, NODE_REMOTE)) {
        remote_give(nursery, payload_remote(&graph->space, dead));
    }
    node_erase(dead);
    if (!graph->quarantine.is_on) {
        return true;
    }
    poison_forbid(dead + 1, node_cell_size(&graph->space, dead) - sizeof *dead);
    quarantine_add(&graph->quarantine, &graph->space, (extent){dead, 0});
    return false;
}
