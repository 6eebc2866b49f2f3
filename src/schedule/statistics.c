#include "schedule/statistics.h"

#include "collect/heap.h"

void statistics_init(statistics_state *statistics, const ledger_state *ledger, const roster_state *roster) {
    statistics->ledger = ledger;
    statistics->roster = roster;
}

uint64_t statistics_add_collection(statistics_state *statistics, bool is_major) {
    return is_major ? ++statistics->counted.totals.majors : ++statistics->counted.totals.minors;
}

void statistics_add_pause(statistics_state *statistics, nanoseconds length) {
    size_t bucket = 0;
    while (bucket < PAUSE_BUCKETS && length > pause_bounds[bucket]) {
        bucket++;
    }
    statistics->counted.pause_buckets[bucket]++;
    gc_statistics *const totals = &statistics->counted.totals;
    totals->pauses++;
    totals->pause_total_ns += length;
    totals->pause_max_ns = max_size(totals->pause_max_ns, length);
}

void statistics_add_pressure_call(statistics_state *statistics) {
    statistics->counted.totals.pressure_calls++;
}

void statistics_correct_allocated(statistics_state *statistics, size_t correction) {
    statistics->counted.totals.allocated_bytes += correction;
}

void statistics_note_thresholds(statistics_state *statistics, size_t minor, size_t major) {
    statistics->counted.minor_threshold = minor;
    statistics->counted.major_threshold = major;
}

/* Giving memory back counts as upkeep. */
static uint64_t upkeep_work(const graph_state *graph) {
    return graph->meter.done[WORK_UPKEEP] + graph->space.pages.released_bytes / RELEASED_BYTES_PER_UNIT;
}

uint64_t total_work_done(const gc_heap *heap) {
    const uint64_t *const done = heap->graph.meter.done;
    return done[WORK_MINOR] + done[WORK_MAJOR] + done[WORK_CLEANUP] + upkeep_work(&heap->graph);
}

gc_statistics statistics_of(const statistics_state *statistics, const gc_heap *heap) {
    const graph_state *const graph = &heap->graph;
    const heap_size size = heap_size_of(heap);
    gc_statistics figures = statistics->counted.totals;
    figures.objects = size.objects;
    figures.bytes = size.usable_bytes;
    figures.old_objects = graph->usage.old_objects;
    figures.young_objects = size.objects - graph->usage.old_objects;
    figures.promoted_objects = graph->usage.promoted_objects;
    figures.early_freed_objects = graph->usage.early_freed_objects;
    figures.committed_bytes = pages_committed(&graph->space.pages);
    figures.external_bytes = graph->space.pages.external_bytes;
    figures.major_active = major_is_under_way(&graph->marks);
    figures.pending_finalizers = finalizers_pending(&heap->finalizers);
    figures.scope_entries = stacks_entry_count(&heap->mutator.stacks);
    figures.minor_work = graph->meter.done[WORK_MINOR];
    figures.major_work = graph->meter.done[WORK_MAJOR];
    figures.early_free_work = graph->meter.done[WORK_CLEANUP];
    figures.upkeep_work = upkeep_work(graph);
    figures.threads = statistics->roster->count;
    figures.epochs = graph->epochs.ended;
    figures.locks = lock_times_taken(&statistics->roster->lock);
    figures.allocated_bytes += ledger_allocated_now(statistics->ledger);
    figures.handles = heap->handles.made_by_hold;
    figures.backlog = cleanup_backlog(heap);
    return figures;
}

void statistics_publish(statistics_state *statistics, const gc_heap *heap) {
    heap_figures figures = statistics->counted;
    figures.totals = statistics_of(statistics, heap);
    figures.soft_limit = (uint64_t)option_of(heap, GC_OPT_SOFT_LIMIT);
    figures.hard_limit = (uint64_t)option_of(heap, GC_OPT_HARD_LIMIT);
    published_write(&statistics->published, &figures);
}
