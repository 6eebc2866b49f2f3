#include "graph/graph.h"

bool graph_init(graph_state *graph) {
    space_state *const space = &graph->space;
    poison_detect();
    graph->links = (link_state){.space = space, .meter = &graph->meter};
    graph->payloads = (payload_state){.space = space, .usage = &graph->usage, .metadata = &graph->metadata};
    graph->metadata = (metadata_state){.space = space};
    graph->marks = (marks_state){.space = space};
    graph->candidates = (candidate_state){.space = space};
    graph->kept_by_new_hold = UINT32_MAX;
    graph->root = space_alloc(space, sizeof(node));
    if (!graph->root) {
        return false;
    }
    *graph->root = (node){.state = NODE_OLD | NODE_COUNT_STUCK};
    return true;
}

void graph_configure(graph_state *graph, const settings *options) {
    graph->errors.abort_on_misuse = options->value[GC_OPT_ABORT_ON_MISUSE];
    pages_configure(&graph->space.pages, (size_t)options->value[GC_OPT_HARD_LIMIT],
                    options->value[GC_OPT_HUGE_PAGES]);
    quarantine_turn(&graph->quarantine, &graph->space, poison_is_watched() || options->value[GC_OPT_STRESS]);
    candidates_turn(&graph->candidates, options->value[GC_OPT_EARLY_FREE]);
}

void graph_share(graph_state *graph) {
    epoch_open_next(&graph->epochs);
    graph->kept_by_new_hold = ~(uint32_t)NODE_SOLE;
}

void graph_unshare(graph_state *graph) {
    epochs_turn_off(&graph->epochs);
    graph->kept_by_new_hold = UINT32_MAX;
}

void graph_destroy(graph_state *graph) {
    quarantine_drain(&graph->quarantine, &graph->space);
    space_destroy(&graph->space);
}

/* Returns the work. */
static work_units count_fields(graph_state *graph, const node *typed) {
    size_t children = 0;
    const word_range all = {0, SIZE_MAX};
    FOR_EACH_FIELD_CHILD (child, &graph->space, typed, all) {
        count_up(graph, child);
        children++;
    }
    meter_charge(&graph->meter, children * COST_COLD);
    return children * COST_ARRAY_LINK;
}

/* For a node that has just turned old: its children, and its bytes outside its cell. The fields of a typed
 * one are left to the caller. */
ALWAYS_INLINE work_units count_attachments(graph_state *graph, node *subject) {
    if (node_has(subject, NODE_REMOTE | NODE_NOTED)) {
        usage_change_beyond_cell(&graph->usage, subject, 0, payload_beyond_cell(&graph->payloads, subject));
    }
    if (node_has(subject, NODE_TYPED)) {
        usage_change_old_fields(&graph->usage, 0, fields_unmapped_words(subject));
        return COST_WARM;
    }
    const bool is_in_long_array = links_are_in_long_array(&graph->space, subject);
    if (is_in_long_array) {
        node_clear(subject, NODE_PLAIN);
    }
    FOR_EACH_CHILD (child, &graph->space, subject, CHILDREN_PREFETCHED) {
        count_up_by(graph, child.target, child.times);
    }
    return COST_WARM + excess(links_count(&graph->space, subject), INLINE_LINKS) *
                           (is_in_long_array ? COST_ARRAY_LINK : COST_COLD);
}

work_units promote_any(graph_state *graph, node *subject) {
    promote_header(&graph->marks, subject, major_is_under_way(&graph->marks), false);
    /* With no count, its only holders are young. Their death will lower no count, so it has to become a
     * candidate now. */
    if (!node_is_counted(subject)) {
        candidate_add(&graph->candidates, subject);
    }
    return count_attachments(graph, subject) +
           (node_has(subject, NODE_TYPED) ? count_fields(graph, subject) : 0);
}

work_units promote_new(graph_state *graph, node *subject) {
    const work_units done = promote_any(graph, subject);
    usage_add_old(&graph->usage, cells_of_class(1, node_class(&graph->space, subject)));
    meter_charge(&graph->meter, COST_CHASED);
    return done;
}

void promote_early(graph_state *graph, node *subject) {
    meter_record(&graph->meter, WORK_MINOR, promote_new(graph, subject));
    usage_note_promoted(&graph->usage, 1);
}

static NEVER_INLINE work_units promote_pending_any(graph_state *graph, node *subject) {
    work_units done = 0;
    if (node_has(subject, NODE_UNLOGGED)) {
        interleave();
        done = count_fields(graph, subject);
        interleave();
        /* A thread that sees the flag gone may write the fields, which must come after they were read. */
        __atomic_store_n(&subject->state, subject->state & ~(node_flags)NODE_UNLOGGED, __ATOMIC_RELEASE);
    }
    promote_header(&graph->marks, subject, major_is_under_way(&graph->marks), true);
    epoch_note_promoted(&graph->epochs, payload_beyond_cell(&graph->payloads, subject));
    return done + count_attachments(graph, subject);
}

/* Unlike promote_any, this makes no candidate: whoever published the node has seen to a hold on it. */
ALWAYS_INLINE work_units promote_pending(graph_state *graph, node *subject, cell_tally *cells) {
    tally_add(cells, cells_of_class(1, node_class(&graph->space, subject)));
    if (UNLIKELY(node_has(subject, NODE_COSTLY_TO_PROMOTE))) {
        return COST_WARM + promote_pending_any(graph, subject);
    }
    promote_plain(graph, subject, UNLIKELY(major_is_under_way(&graph->marks)), true, &graph->remembered);
    return 2 * COST_WARM;
}

void promotions_enter(graph_state *graph, promotions promoted) {
    const cell_tally cells = promoted.cells;
    if (promoted.has_typed) {
        usage_note_typed(&graph->usage);
    }
    usage_add_cells(&graph->usage, cells);
    usage_add_old(&graph->usage, cells);
    usage_note_promoted(&graph->usage, cells.objects);
    epoch_note_promoted(&graph->epochs, cells.bytes);
    meter_charge(&graph->meter, cells.objects * COST_CHASED);
}

work_units promote_published(graph_state *graph, node *subject) {
    cell_tally cells = {0};
    const work_units done = promote_pending(graph, subject, &cells);
    promotions_enter(graph, (promotions){.cells = cells});
    return done;
}

void promote_all_published(graph_state *graph, node *const *published, size_t count) {
    enum { FETCHED_AHEAD = 16 };
    cell_tally cells = {0};
    work_units done = 0;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(published[min_size(i + FETCHED_AHEAD, count - 1)], 1);
        assert(node_is_old(published[i]));
        if (LIKELY(node_has(published[i], NODE_PENDING))) {
            done += promote_pending(graph, published[i], &cells);
        }
    }
    promotions_enter(graph, (promotions){.cells = cells});
    meter_record(&graph->meter, WORK_UPKEEP, done);
}
