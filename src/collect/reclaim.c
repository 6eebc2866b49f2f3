#include "collect/reclaim.h"

#include "mutator/remote.h"

#include <string.h>

/* Eight of these make no valid address, so under `stress` a program that follows a dead object's pointer
 * crashes at once. */
enum { DEAD_BYTE = 0xdd };

bool reclaim_attachments(gc_heap *heap, node *dead, work_units *done) {
    graph_state *const graph = &heap->graph;
    if (node_has(dead, NODE_SPILLED)) {
        links_free_spill(&graph->links, dead);
        *done += COST_COLD;
    }
    if (node_has(dead, NODE_WEAK_VALUE | NODE_WEAK_KEY | NODE_CONTAINER)) {
        *done += weak_forget(&heap->weak, dead);
    }
    if (graph->quarantine.is_on && !poison_is_watched()) {
        memset(payload_of(&graph->space, dead), DEAD_BYTE,
               min_size(payload_size(&graph->payloads, dead), BLOCK_SIZE));
    }
    if (node_has(dead, NODE_REMOTE | NODE_NOTED)) {
        payload_forget(&graph->payloads, dead);
    }
    if (node_has(dead, NODE_REMOTE)) {
        const remote_payload remote = payload_remote(&graph->space, dead);
        remote_give(&heap->mutator.nursery, remote);
        *done += remote_cost(remote);
    }
    if (node_has(dead, NODE_NOTED)) {
        notes_free(&graph->notes, dead);
        *done += COST_TABLE;
    }
    node_erase(dead);
    if (!graph->quarantine.is_on) {
        return true;
    }
    poison_forbid(dead + 1, node_cell_size(&graph->space, dead) - sizeof *dead);
    quarantine_add(&graph->quarantine, (extent){dead, 0});
    return false;
}
