#include "collect/statistics.h"

#include <string.h>

const nanoseconds pause_bounds[PAUSE_BUCKETS] = {10 * MICROSECOND,  25 * MICROSECOND,   50 * MICROSECOND,
                                                 100 * MICROSECOND, 250 * MICROSECOND,  500 * MICROSECOND,
                                                 MILLISECOND,       2500 * MICROSECOND, 5 * MILLISECOND,
                                                 10 * MILLISECOND,  100 * MILLISECOND,  SECOND};

const char *cause_name(cause why) {
    static const char *const names[] = {
        [CAUSE_THRESHOLD] = "threshold",   [CAUSE_SCOPE_END] = "scope end",
        [CAUSE_BACKLOG] = "backlog",       [CAUSE_LINKS] = "links",
        [CAUSE_STALE] = "stale",           [CAUSE_WEAK_READ] = "weak read",
        [CAUSE_CYCLE] = "cycle",           [CAUSE_IDLE] = "idle",
        [CAUSE_REQUESTED] = "requested",   [CAUSE_SOFT_LIMIT] = "soft limit",
        [CAUSE_HARD_LIMIT] = "hard limit", [CAUSE_OUT_OF_MEMORY] = "out of memory",
        [CAUSE_STRESS] = "stress",         [CAUSE_GC_STEP] = "gc_step",
        [CAUSE_GC_COLLECT] = "gc_collect", [CAUSE_GC_COLLECT_MINOR] = "gc_collect_minor",
        [CAUSE_GC_FREEZE] = "gc_freeze",   [CAUSE_EPOCH] = "epoch",
        [CAUSE_FINALIZERS] = "finalizers"};
    return names[why];
}

collection_observer statistics_observe(gc_heap *heap, collection_observer observer) {
    const collection_observer previous = heap->statistics->observer;
    heap->statistics->observer = observer;
    return previous;
}

/* Only an observer is told how long a slice took, so without one the clock is not read. */
static nanoseconds slice_clock(const gc_heap *heap) {
    return heap->statistics->observer.after ? clock_now() : 0;
}

/* A major is always measured, because an observer may be turned on in the middle of it. */
void statistics_begin_collection(gc_heap *heap, collection_kind kind, cause why) {
    const bool measures = kind == A_MAJOR || heap->statistics->observer.after;
    heap->statistics->under_way[kind] =
        (collection_record){.is_major = kind == A_MAJOR,
                            .why = why,
                            .bytes_before = measures ? heap_size_of(heap).bytes : 0,
                            .promoted = heap->graph.usage.promoted_objects};
    statistics_begin_slice(heap, kind);
}

void statistics_begin_slice(gc_heap *heap, collection_kind kind) {
    heap->statistics->under_way[kind].slice_started = slice_clock(heap);
}

void statistics_end_slice(gc_heap *heap, collection_kind kind) {
    collection_record *const record = &heap->statistics->under_way[kind];
    record->slices++;
    record->pause_ns = max_size(record->pause_ns, slice_clock(heap) - record->slice_started);
}

void statistics_end_collection(gc_heap *heap, collection_kind kind) {
    statistics_state *const statistics = heap->statistics;
    collection_record *const record = &statistics->under_way[kind];
    statistics_end_slice(heap, kind);
    record->number =
        kind == A_MAJOR ? ++statistics->counted.totals.majors : ++statistics->counted.totals.minors;
    if (statistics->observer.after) {
        record->bytes_after = heap_size_of(heap).bytes;
        record->promoted = heap->graph.usage.promoted_objects - record->promoted;
        statistics->observer.after(statistics->observer.context, heap, record);
    }
}

void statistics_add_pause(gc_heap *heap, nanoseconds length) {
    size_t bucket = 0;
    while (bucket < PAUSE_BUCKETS && length > pause_bounds[bucket]) {
        bucket++;
    }
    heap->statistics->counted.pause_buckets[bucket]++;
    gc_statistics *const totals = &heap->statistics->counted.totals;
    totals->pauses++;
    totals->pause_total_ns += length;
    totals->pause_max_ns = max_size(totals->pause_max_ns, length);
}

void statistics_add_thread(gc_heap *heap, uint64_t allocated, const nanoseconds *minors, size_t minor_count) {
    heap->statistics->counted.totals.allocated_bytes += allocated;
    heap->statistics->counted.totals.minors += minor_count;
    for (size_t i = 0; i < minor_count; i++) {
        statistics_add_pause(heap, minors[i]);
    }
}

void statistics_add_pressure_call(gc_heap *heap, size_t excess) {
    heap->statistics->counted.totals.pressure_excess = excess;
    heap->statistics->counted.totals.pressure_calls++;
}

/* Giving memory back counts as upkeep. */
static uint64_t upkeep_work(const graph_state *graph) {
    return graph->meter.done[WORK_UPKEEP] + graph->space.pages.released_bytes / RELEASED_BYTES_PER_UNIT;
}

uint64_t statistics_total_work(const gc_heap *heap) {
    const uint64_t *const done = heap->graph.meter.done;
    return done[WORK_MINOR] + done[WORK_MAJOR] + done[WORK_CLEANUP] + upkeep_work(&heap->graph);
}

gc_statistics statistics_gather(const gc_heap *heap) {
    const graph_state *const graph = &heap->graph;
    const heap_size size = heap_size_of(heap);
    gc_statistics figures = heap->statistics->counted.totals;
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

    figures.epochs = graph->epochs.ended;

    figures.allocated_bytes = statistics_allocated(heap);
    figures.handles = heap->handles.made_by_hold > 0 ? (uint64_t)heap->handles.made_by_hold : 0;
    figures.backlog = cleanup_backlog(heap);
    figures.stranded_bytes = graph->space.free_cell_bytes;
    figures.major_freed_objects = graph->usage.swept_objects;
    return figures;
}

void statistics_export(gc_heap *heap, gc_statistics totals, size_t minor_threshold, size_t major_threshold) {
    heap_figures figures = heap->statistics->counted;
    figures.totals = totals;
    figures.soft_limit = (uint64_t)option_of(heap, GC_OPT_SOFT_LIMIT);
    figures.hard_limit = (uint64_t)option_of(heap, GC_OPT_HARD_LIMIT);
    figures.minor_threshold = minor_threshold;
    figures.major_threshold = major_threshold;
    uint64_t words[FIGURE_WORDS];
    memcpy(words, &figures, sizeof words);
    for (size_t i = 0; i < FIGURE_WORDS; i++) {
        atomic_store_explicit(&heap->statistics->exported[i], words[i], memory_order_relaxed);
    }
}

heap_figures statistics_read_exported(const statistics_state *statistics) {
    uint64_t words[FIGURE_WORDS];
    for (size_t i = 0; i < FIGURE_WORDS; i++) {
        words[i] = atomic_load_explicit(&statistics->exported[i], memory_order_relaxed);
    }
    heap_figures figures;
    memcpy(&figures, words, sizeof figures);
    return figures;
}
