/* Finds small dead cycles without a major, by trial deletion. It lowers the counts as if every node near a
 * start were dead. One that still has a count then is held from outside, so it lives, and so does all that it
 * reaches. The others hold only each other. Afterwards every count is as it was. */
#ifndef GENGC_COLLECT_CYCLE_H
#define GENGC_COLLECT_CYCLE_H

#include "collect/heap.h"

typedef struct {
    gc_heap *heap;
    cell_id *found; /* has room for twice the capacity */
    size_t capacity;
    work_units budget;
    /* No thread has a store that the graph has yet to hear of, or can make one. Otherwise the fields of a
     * typed node may differ from what is counted, and the search does not enter it. */
    bool hears_every_store;

    work_units work;
    size_t count;
} cycle_search;

/* What it costs to lower the counts of a node's children, and to raise them again. */
static inline work_units trial_cost_of_links(const space_state *space, const node *parent) {
    return links_count(space, parent) * (links_set(space, parent) ? COST_TABLE : COST_COLD + COST_WARM);
}

/* Adds a node to start from. Counts are not right again until cycle_search_finish. */
void cycle_search_add(cycle_search *search, node *start);
/* Leaves the dead nodes in `found`. They are dead for certain only if every hold is counted. */
void cycle_search_finish(cycle_search *search);

/* Whether one of the latest suspects seems to lie on a dead cycle. It looks at only a few links, and changes
 * no count, so threads may be writing the fields that it reads. */
bool suspects_show_dead_cycle(gc_heap *heap);

/* The weak trial. What is read from a weak container is held by the reader's scope, and shaded. So garbage
 * that the program reads in every request would outlive every collection. The trial goes over the nodes that
 * weak containers name, between two requests, and takes the dead ones out of them. It frees nothing: the next
 * collection does, since nothing can read those nodes any more. */

/* All zeros is a trial at its start. */
typedef struct {
    watch_kind kind; /* WATCH_KINDS once it is over */
    table_key cursor;
    work_units search_budget; /* enough for the largest cycle that it has found */
} weak_trial;

/* The graph has to know of every hold but those of young nodes. Returns how many nodes it has found dead. */
size_t weak_trial_advance(weak_trial *progress, gc_heap *heap, cycle_search room);

static inline size_t weakly_named_nodes(const gc_heap *heap) {
    return heap->weak.by_target[WATCH_VALUE].count + heap->weak.by_target[WATCH_KEY].count;
}

#endif
