#include "graph/promote.h"

work_units promote(graph_state *graph, node *subject) {
    promote_header(&graph->marks, subject, major_is_under_way(&graph->marks));
    /* With no count, its only holders are young. Their death will lower no count, so it has to become a
     * candidate now. */
    if (!node_is_counted(subject)) {
        candidate_add(&graph->candidates, subject);
    }
    if (node_has(subject, NODE_REMOTE | NODE_NOTED)) {
        usage_change_beyond_cell(&graph->usage, subject, 0, payload_beyond_cell(&graph->payloads, subject));
    }
    const bool is_in_long_array = links_are_in_long_array(&graph->space, subject);
    if (is_in_long_array) {
        node_clear(subject, NODE_PLAIN);
    }
    link_batch batch;
    for (link_cursor cursor = {0}; links_next(&graph->space, subject, &cursor, &batch);) {
        batch_prefetch(&graph->space, &batch);
        for (size_t i = 0; i < batch.count; i++) {
            count_up_by(graph, node_at(&graph->space, batch.ids[i]), batch.times);
        }
    }
    return COST_WARM + excess(links_count(&graph->space, subject), INLINE_LINKS) *
                           (is_in_long_array ? COST_ARRAY_LINK : COST_COLD);
}

work_units promote_at_birth(graph_state *graph, node *subject) {
    const work_units done = promote(graph, subject);
    usage_add_old(&graph->usage, cells_of_class(1, node_class(&graph->space, subject)));
    meter_charge(&graph->meter, COST_CHASED);
    return done;
}

void promote_early(graph_state *graph, node *subject) {
    meter_record(&graph->meter, WORK_MINOR, promote_at_birth(graph, subject));
    usage_note_promoted(&graph->usage, 1);
}
