#include "collect/heap.h"

#include "graph/hold.h"
#include "mutator/remote.h"

bool heap_init(gc_heap *heap, struct statistics_state *statistics, struct threads_state *threads,
               struct scheduler_state *scheduler) {
    graph_state *const graph = &heap->graph;
    if (!graph_init(graph)) {
        return false;
    }
    heap->scheduler = scheduler;
    heap->statistics = statistics;
    heap->threads = threads;
    mutator_init(&heap->mutator, heap, graph, &heap->handles, NULL, 0);
    fields_init_roots(&heap->mutator.fields, &heap->root_table);
    stacks_init(&heap->mutator.stacks, graph, &heap->frames);
    heap->weak = (weak_state){.graph = graph};
    ties_init(&heap->ties, graph, &heap->ownership);
    finalizers_init(&heap->finalizers, &heap->ownership);
    return true;
}

void heap_destroy(gc_heap *heap) {
    fields_close(&heap->mutator.fields);
    handles_close(&heap->handles);
}

void heap_set_options(gc_heap *heap, const settings *options) {
    graph_state *const graph = &heap->graph;
    assert(link_cache_length(&heap->mutator.cache) == 0);
    heap_flush_labels(heap);
    if (keeps_labels(heap) && !options_keep_labels(options)) {
        labels_stop(&graph->metadata);
    }
    heap->options = *options;

    graph_configure(graph, options);

    finalizers_configure(&heap->finalizers, option_of(heap, GC_OPT_AUTO_FINALIZERS),
                         option_of(heap, GC_OPT_VERIFY));
}

void heap_follow_machine(gc_heap *heap, uint64_t allowed, uint64_t implied_limit) {
    settings_follow_machine(&heap->options, allowed);
    heap->options.implied_limit = implied_limit;
    graph_configure(&heap->graph, &heap->options);
}

void heap_turn_off(gc_heap *heap, gc_option option) {
    heap->options.value[option] = 0;
}

void heap_close(gc_heap *heap) {
    heap_turn_off(heap, GC_OPT_AUTO);
    finalizers_run_all_and_close(&heap->finalizers, &heap->mutator);
}

heap_size heap_size_of(const gc_heap *heap) {
    heap_size size = nursery_heap_size(&heap->mutator.nursery);
    const mutator_state *const caller = heap->mutator.caller;
    if (caller) {
        const cell_tally listed = nursery_new_cells(&caller->nursery);
        const size_t objects = listed.objects - caller->handed_over.objects;
        const size_t bytes = listed.bytes - caller->handed_over.bytes;
        size = (heap_size){size.objects + objects, size.usable_bytes + bytes - objects * sizeof(node),
                           size.bytes + bytes};
    }
    /* Corrections for the young nodes of others may have been counted, though their cells have not. */
    size.usable_bytes = (ptrdiff_t)size.usable_bytes < 0 ? 0 : size.usable_bytes;
    return size;
}

typedef struct {
    graph_state *graph;
    work_units done;
} lending;

static void lend_links(void *context, node *young) {
    lending *const loan = context;
    loan->done += COST_WARM;
    if (!node_is_old(young)) {
        FOR_EACH_CHILD (child, &loan->graph->space, young, CHILDREN_ANY) {
            count_up_by(loan->graph, child.target, child.times);
            loan->done += COST_WARM;
        }
    }
}

static void return_links(void *context, node *young) {
    graph_state *const graph = context;
    if (!node_is_old(young)) {
        FOR_EACH_CHILD (child, &graph->space, young, CHILDREN_ANY) {
            count_lower_repeats(child.target, child.times);
            count_forget(graph, child.target);
        }
    }
}

/* In a shared heap only threads have young nodes, and epochs stand in for their holds. */
work_units young_holds_lend(gc_heap *heap) {
    lending loan = {.graph = &heap->graph};
    if (!is_shared(heap)) {
        nursery_each_young(&heap->mutator.nursery, lend_links, &loan);
    }
    return loan.done + ephemerons_lend_counts(&heap->weak);
}

void young_holds_return(gc_heap *heap) {
    if (!is_shared(heap)) {
        nursery_each_young(&heap->mutator.nursery, return_links, &heap->graph);
    }
    ephemerons_return_counts(&heap->weak);
}

bool reclaim_attachments(gc_heap *heap, node *dead, work_units *done) {
    graph_state *const graph = &heap->graph;
    if (node_has(dead, NODE_SPILLED)) {
        links_free_spill(&graph->links, dead);
        *done += COST_COLD;
    }
    if (node_has(dead, NODE_WEAK_VALUE | NODE_WEAK_KEY | NODE_CONTAINER)) {
        *done += weak_forget(&heap->weak, dead);
    }
    if (node_has(dead, NODE_NOTED)) {
        tie_end(&heap->ties, dead);
    }
    if (UNLIKELY(graph->quarantine.is_on) && option_of(heap, GC_OPT_STRESS)) {
        grave_add(&graph->graves, &graph->payloads, dead);
    }
    const size_t size = node_has(dead, NODE_DESTRUCTOR) ? payload_size(&graph->payloads, dead) : 0;
    if (node_has(dead, NODE_DESTRUCTOR)) {
        finalizers_add_waiting_bytes(&heap->finalizers, payload_beyond_cell(&graph->payloads, dead));
    }
    if (node_has(dead, NODE_REMOTE | NODE_NOTED)) {
        payload_forget(&graph->payloads, dead);
    }
    if (node_has(dead, NODE_REMOTE)) {
        *done += remote_cost(payload_remote(&graph->space, dead));
    }
    if (node_has(dead, NODE_NOTED)) {
        metadata_free(&graph->metadata, &graph->usage, dead);
        *done += COST_TABLE;
    }
    if (node_has(dead, NODE_DESTRUCTOR)) {
        destructor_enqueue(&heap->finalizers.destructors, dead);
        destructor_note_slack(dead, payload_extent(&graph->space, dead).capacity - size);
        return false;
    }
    return release_payload(&heap->mutator.nursery, dead);
}

void freeze_all(gc_heap *heap) {
    space_state *const space = &heap->graph.space;
    pools_abandon(space);
    for (block *owner = NULL; (owner = chunks_block_after(&space->pages.runs.chunks, owner));) {
        if (owner->is_frozen) {
            continue;
        }
        block_freeze(space, owner);
        for (node *cell = NULL; (cell = block_node_after(owner, cell));) {
            if (!node_has(cell, NODE_PINNED | NODE_FROZEN)) {
                node_freeze(cell);
                weak_stamp_entries_of(&heap->weak, cell);
            }
        }
    }
}
