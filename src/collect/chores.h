/* Chores are the deferred work that frees no object, and that any call may therefore do: removing dead weak
 * entries, dropping released handles, releasing the frames of ended scopes and dead parents, and ending the
 * holds that a shared heap has postponed. */
#ifndef GENGC_COLLECT_CHORES_H
#define GENGC_COLLECT_CHORES_H

#include "collect/heap.h"
#include "graph/hold.h"

/* Returns less than the budget only when none is left. */
static inline work_units chores_do(gc_heap *heap, work_units budget) {
    work_units done = weak_purge(&heap->weak, budget);
    done += handles_drop_posted(&heap->handles, excess(budget, done));
    done += holds_end_postponed(&heap->graph, excess(budget, done));
    done += frames_drop_ended(&heap->frames, excess(budget, done));
    done += frames_release(&heap->frames, HOLDS_DROPPED, excess(budget, done));
    return done + frames_release(&heap->frames, HOLDS_STALE, excess(budget, done));
}

static inline bool chores_are_waiting(const gc_heap *heap) {
    return frames_are_waiting(&heap->frames) || weak_has_garbage(&heap->weak) ||
           handles_are_posted(&heap->handles) || postponed_due(&heap->graph.postponed);
}

/* How many old nodes and ended holds are waiting for cleanup. */
static inline size_t cleanup_backlog(const gc_heap *heap) {
    return candidates_count(&heap->graph.candidates) + heap->frames.members - heap->frames.open_members +
           heap->graph.postponed.count;
}

/* Cleanup is chores and early freeing together. */
static inline bool cleanup_is_waiting(const gc_heap *heap) {
    return graph_has_candidates(&heap->graph) || chores_are_waiting(heap);
}

#endif
