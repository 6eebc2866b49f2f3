#include "collect/heap.h"

bool heap_init(gc_heap *heap, struct scheduler_state *scheduler) {
    graph_state *const graph = &heap->graph;
    if (!graph_init(graph)) {
        return false;
    }
    heap->scheduler = scheduler;
    frames_init(&heap->frames, graph);
    handles_init(&heap->handles, graph);
    parcels_init(&heap->parcels, graph);
    mutator_init(&heap->mutator, heap, &heap->frames, &heap->handles);
    finalizers_init(&heap->finalizers, graph);
    weak_init(&heap->weak, graph);
    weak_maps_init(&heap->maps, &heap->weak);
    return true;
}

void heap_destroy(gc_heap *heap) {
    remote_end_withholding(&heap->mutator);
    fields_close(&heap->mutator.fields);
    handles_close(&heap->handles);
    graph_destroy(&heap->graph);
}

void heap_set_options(gc_heap *heap, const settings *options) {
    graph_state *const graph = &heap->graph;
    assert(link_cache_length(&heap->mutator.cache) == 0);
    heap_flush_labels(heap);
    if (keeps_labels(heap) && !options_keep_labels(options)) {
        labels_stop(&graph->labels);
    }
    heap->options = *options;
    mutator_keep_labels(&heap->mutator, options_keep_labels(options));
    sampler_set_interval(&heap->mutator.sampler, (size_t)option_of(heap, GC_OPT_SAMPLE));
    report_abort_on_misuse(&graph->errors, option_of(heap, GC_OPT_ABORT_ON_MISUSE));
    pages_set_hard_limit(&graph->space.pages, (size_t)option_of(heap, GC_OPT_HARD_LIMIT));
    pages_use_huge_pages(&graph->space.pages, option_of(heap, GC_OPT_HUGE_PAGES));
    quarantine_turn(&graph->quarantine, poison_is_watched() || option_of(heap, GC_OPT_STRESS));
    candidates_turn(&graph->candidates, option_of(heap, GC_OPT_EARLY_FREE));
    link_cache_bypass(&heap->mutator.cache, option_of(heap, GC_OPT_VERIFY));
    destructors_mark_slots(&heap->finalizers.destructors, option_of(heap, GC_OPT_VERIFY));
    finalizers_run_automatically(&heap->finalizers, option_of(heap, GC_OPT_AUTO_FINALIZERS));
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
    const member_state *const caller = heap->mutator.caller;
    if (caller) {
        const cell_tally listed = nursery_new_cells(&caller->mutator.nursery);
        const size_t objects = listed.objects - caller->handed_over.objects;
        const size_t bytes = listed.bytes - caller->handed_over.bytes;
        size = (heap_size){size.objects + objects, size.usable_bytes + bytes - objects * sizeof(node),
                           size.bytes + bytes};
    }
    /* Corrections for the young nodes of others may have been counted, though their cells have not. */
    size.usable_bytes = (ptrdiff_t)size.usable_bytes < 0 ? 0 : size.usable_bytes;
    return size;
}
