/* The search for owned objects that only each other's uses keep. It goes over all of them three times, in
 * slices:
 *
 *   tally   counts, for each object, the uses of it that lie in others
 *   mark    marks each object that has any other use, and all that it holds
 *   gather  lists those that are not marked
 *
 * It has no barrier, so a program that moves uses meanwhile can make living objects look dead. They are only
 * suspects, though, which weak/use_graph.h still has to prove dead. What was dead at the start does not
 * change, and so is always found.
 *
 * In a shared heap the threads are stopped for each slice, since they free objects without the lock. */
#ifndef GENGC_COLLECT_USE_SEARCH_H
#define GENGC_COLLECT_USE_SEARCH_H

#include "collect/heap.h"

/* Only a search for a major stays at SEARCH_ENDED, until that starts. */
typedef enum { SEARCH_IDLE, SEARCH_TALLY, SEARCH_MARK, SEARCH_GATHER, SEARCH_ENDED } search_phase;

/* Only a major can tell whether the C interface holds a tied object. Any other search takes it to. */
typedef enum { SEARCH_ALONE, SEARCH_FOR_MAJOR } search_purpose;

typedef struct {
    search_phase phase;
    search_purpose purpose;
    uint32_t **notes; /* by the rank of a block: a note for each cell, or NULL */
    size_t noted_blocks;
    uint64_t rank;   /* of the next cell */
    size_t unmarked; /* never too low */
    id_stack gray;
    /* The object whose uses are being followed, or 0, and how many of its words have been read. */
    cell_id scanned;
    size_t scanned_words;
    control_list found; /* pinned */
    bool has_found_tied;

    /* What the last search left. */
    size_t living;
    bool was_fruitless;
    uint64_t allocated;
} use_search_state;

/* For each object that is made during a search, it has to do this much. It then ends before they have grown
 * by a quarter. */
enum { SEARCH_WORK_PER_OBJECT = 64 };

/* A use ends without a word to the heap, so any owned object may be garbage by now. */
static inline void suspect_owned(gc_heap *heap) {
    if (heap->graph.usage.owned_objects > 0 || heap->ties.all.first) {
        suspect_note(&heap->graph.candidates);
    }
}

/* Whether owned objects have grown enough in number for a search of their own, or one is under way.
 * `allocated` is all bytes that the heap has given. */
bool use_search_is_due(use_search_state *search, const gc_heap *heap, uint64_t allocated);
/* Gives up the one under way, if any. */
void use_search_abandon(use_search_state *search, gc_heap *heap);
/* Does about `budget`, and first starts one unless that under way serves the purpose. It ends by posting its
 * suspects, unless it has found a tied one. */
work_units use_search_advance(use_search_state *search, gc_heap *heap, search_purpose purpose,
                              work_units budget);

static inline bool use_search_is_under_way(const use_search_state *search) {
    return search->phase != SEARCH_IDLE && search->phase != SEARCH_ENDED;
}

/* Whether one has ended with objects for ties_begin_trial. */
static inline bool use_search_needs_trial(const use_search_state *search) {
    return search->phase == SEARCH_ENDED && search->found.count > 0;
}

/* For the major that one has ended for. Returns the objects for its trial, if any. */
control_list use_search_hand_over(use_search_state *search);

#endif
