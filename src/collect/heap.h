/* A heap: all that a collection works on. This module gathers the states of the folders below it, passes them
 * their options, and has what every kind of collection shares: applying decrements, and freeing a dead node.
 */
#ifndef GENGC_COLLECT_HEAP_H
#define GENGC_COLLECT_HEAP_H

#include "graph/handle.h"
#include "graph/hold.h"
#include "mutator/mutator.h"

#include "options/settings.h"
#include "weak/containers.h"
#include "weak/finalizer.h"
#include "weak/tie.h"

struct gc_heap {
    mutator_state mutator;
    settings options;
    /* The states of later modules. */
    struct statistics_state *statistics;
    struct threads_state *threads;
    struct scheduler_state *scheduler;
    frame_state frames;
    handle_state handles;

    weak_state weak;
    ownership_state ownership;
    tie_state ties;
    label_log_state new_labels;
    finalizer_state finalizers;
    graph_state graph;
    root_table_state root_table;
};

/* `heap` is all zeros. It fails without memory, and heap_destroy is due either way. */
bool heap_init(gc_heap *heap, struct statistics_state *statistics, struct threads_state *threads,
               struct scheduler_state *scheduler);
/* The graph is left for graph_destroy, since control blocks may outlast the heap. */
void heap_destroy(gc_heap *heap);

/* Stores the options, and passes each module those that it needs. The link cache is empty, and if
 * labels are being turned off, no other thread is running. */
void heap_set_options(gc_heap *heap, const settings *options);
/* For a machine that now allows the process so much, and leaves the heap `implied_limit` of that. */
void heap_follow_machine(gc_heap *heap, uint64_t allowed, uint64_t implied_limit);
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

/* The nursery that new objects come from. */
static inline nursery_state *nursery_of(gc_heap *heap) {
    return &mutator_of_call(&heap->mutator)->nursery;
}

/* For a call that allocates or collects. The address that gc_realloc has left names nothing from here on,
 * unless this fails for want of memory. */
static inline bool heap_forget_move(gc_heap *heap) {
    return moves_forget(&mutator_of_call(&heap->mutator)->moves, nursery_of(heap));
}

static inline bool options_keep_labels(const settings *options) {
    return options->value[GC_OPT_LABELS] || options->value[GC_OPT_VERIFY] || options->value[GC_OPT_STRESS];
}

static inline bool keeps_labels(const gc_heap *heap) {
    return options_keep_labels(&heap->options);
}

static inline void heap_flush_labels(gc_heap *heap) {
    label_log_flush(&heap->new_labels, &heap->graph.metadata, false);
}

/* Whether it has ever made a control block. */
static inline bool heap_has_owned(const gc_heap *heap) {
    return heap->ownership.hooks != NULL;
}

static inline major_phase heap_phase(const gc_heap *heap) {
    return heap->graph.marks.phase;
}

/* Decrements are the cleanup that frees no object, and that any call may therefore do: removing dead weak
 * entries, dropping released handles and uses, releasing the frames of ended scopes and dead parents, and
 * ending the holds that a shared heap has deferred. */

/* Returns less than the budget only when none is left. */
static inline work_units decrements_apply(gc_heap *heap, work_units budget) {
    work_units done = weak_purge(&heap->weak, budget);
    done += handles_drop_posted(&heap->handles, &heap->graph, excess(budget, done));
    if (UNLIKELY(ownership_has_changes(&heap->ownership))) {
        done += ties_apply_posted(&heap->ties, excess(budget, done));
    }
    done += holds_end_deferred(&heap->graph, excess(budget, done));
    done += frames_drop_ended(&heap->frames, &heap->graph, excess(budget, done));
    done += frames_release(&heap->frames, &heap->graph, HOLDS_DROPPED, excess(budget, done));
    return done + frames_release(&heap->frames, &heap->graph, HOLDS_STALE, excess(budget, done));
}

static inline bool decrements_are_waiting(const gc_heap *heap) {
    return frames_are_waiting(&heap->frames, &heap->graph) || weak_has_garbage(&heap->weak) ||
           handles_are_posted(&heap->handles) || ownership_has_changes(&heap->ownership) ||
           deferred_due(&heap->graph.epochs);
}

/* How many old nodes and ended holds are waiting for cleanup. */
static inline size_t cleanup_backlog(const gc_heap *heap) {
    return candidates_count(&heap->graph.candidates) + heap->frames.members - heap->frames.open_members +
           heap->graph.epochs.deferred_count;
}

/* Cleanup is decrements and early freeing together. */
static inline bool cleanup_is_waiting(const gc_heap *heap) {
    return graph_has_candidates(&heap->graph) || decrements_are_waiting(heap);
}

/* Young nodes and ephemerons have holds that are not counted. They can lend their children a count, for as
 * long as something is being judged by counts. Returning those takes as much work as lending them. */
work_units young_holds_lend(gc_heap *heap);
void young_holds_return(gc_heap *heap);

/* The end of a node, whichever collection found it dead. */

/* A dead node that has any of these flags must go through reclaim_attachments. For the others it is enough to
 * erase the header and give the cell back. The quarantine has to see every node, and each has at least one
 * flag. */
static inline node_flags flags_to_reclaim(const gc_heap *heap) {
    return heap->graph.quarantine.is_on ? ~(node_flags)0 : NODE_ATTACHMENTS;
}

/* Frees all that a dead node has but its cell, and adds the work to `done`. The node's links hold nothing by
 * now. Returns true if the caller is to give the cell back, and false if the quarantine or the queue of
 * destructors has taken it. */
bool reclaim_attachments(gc_heap *heap, node *dead, work_units *done);

/* gc_freeze makes every object permanent, so that the children of a forking server keep sharing their
 * pages. */

/* Comes right after a whole major and a trim, when no node is young or dead. */
void freeze_all(gc_heap *heap);

#endif
