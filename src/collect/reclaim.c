#include "collect/reclaim.h"

#include "mutator/release.h"
#include "mutator/remote.h"

bool reclaim_attachments(gc_heap *heap, node *dead, work_units *done) {
    graph_state *const graph = &heap->graph;
    if (node_has(dead, NODE_SPILLED)) {
        links_free_spill(&graph->links, dead);
        *done += COST_COLD;
    }
    if (node_has(dead, NODE_WEAK_VALUE | NODE_WEAK_KEY | NODE_CONTAINER)) {
        *done += weak_forget(&heap->weak, dead);
    }
    if (UNLIKELY(graph->quarantine.is_on) && option_of(heap, GC_OPT_STRESS)) {
        grave_add(&graph->graves, dead);
    }
    const size_t size = node_has(dead, NODE_DESTRUCTOR) ? payload_size(&graph->payloads, dead) : 0;
    if (node_has(dead, NODE_REMOTE | NODE_NOTED)) {
        payload_forget(&graph->payloads, dead);
    }
    if (node_has(dead, NODE_REMOTE)) {
        *done += remote_cost(payload_remote(&graph->space, dead));
    }
    if (node_has(dead, NODE_NOTED)) {
        label_free(&graph->labels, dead);
        samples_free(&graph->samples, dead);
        notes_free(&graph->notes, dead);
        *done += COST_TABLE;
    }
    if (node_has(dead, NODE_DESTRUCTOR)) {
        destructor_enqueue(&heap->finalizers.destructors, dead);
        destructor_note_slack(dead, payload_extent(&graph->space, dead).capacity - size);
        return false;
    }
    return release_payload(&heap->mutator.nursery, dead);
}
