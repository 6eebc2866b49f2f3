/* A heap: all that a collection works on. The struct only gathers the modules of the folders that this one
 * may include, each of which keeps its own state. */
#ifndef GENGC_COLLECT_HEAP_H
#define GENGC_COLLECT_HEAP_H

#include "graph/handle.h"
#include "mutator/label_log.h"
#include "mutator/member.h"
#include "mutator/remote.h"
#include "options/settings.h"
#include "weak/finalizer.h"
#include "weak/weak_map.h"

struct gc_heap {
    mutator_state mutator;
    settings options;
    struct scheduler_state *scheduler; /* only schedule/ knows what is inside */
    frame_state frames;
    handle_state handles;
    parcel_state parcels;
    finalizer_state finalizers;
    weak_state weak;
    weak_map_state maps;
    label_log_state new_labels;
    graph_state graph;
};

/* `heap` is all zeros. It fails without memory, and heap_destroy is due either way. */
bool heap_init(gc_heap *heap, struct scheduler_state *scheduler);
void heap_destroy(gc_heap *heap);

/* Stores the options, and passes each module those that it needs. The link cache is empty, and if
 * labels are being turned off, no other thread is running. */
void heap_set_options(gc_heap *heap, const settings *options);
/* For an option that no module is passed. */
void heap_turn_off(gc_heap *heap, gc_option option);
/* For the end of the heap: turns automatic collection off, and runs every finalizer that is left. */
void heap_close(gc_heap *heap);

/* In a shared heap it leaves out the young nodes of other threads. */
heap_size heap_size_of(const gc_heap *heap);

static inline int64_t option_of(const gc_heap *heap, gc_option option) {
    return heap->options.value[option];
}

static inline bool is_incremental(const gc_heap *heap) {
    return option_of(heap, GC_OPT_MODE) == GC_INCREMENTAL;
}

static inline bool is_shared(const gc_heap *heap) {
    return heap->mutator.sharing != NULL;
}

/* The one that new objects come from. */
static inline nursery_state *nursery_of(gc_heap *heap) {
    return &mutator_of_call(&heap->mutator)->nursery;
}

/* For a call that allocates or collects. The address that gc_realloc has left names nothing from here on. */
static inline void heap_forget_move(gc_heap *heap) {
    remote_end_withholding(mutator_of_call(&heap->mutator));
}

static inline bool options_keep_labels(const settings *options) {
    return options->value[GC_OPT_LABELS] || options->value[GC_OPT_VERIFY] || options->value[GC_OPT_STRESS];
}

static inline bool keeps_labels(const gc_heap *heap) {
    return heap->mutator.labels != NULL;
}

static inline void heap_flush_labels(gc_heap *heap) {
    label_log_flush(&heap->new_labels, &heap->graph.labels);
}

static inline major_phase heap_phase(const gc_heap *heap) {
    return heap->graph.marks.phase;
}

#endif
