/* The phases that end a major. The declared fields of white nodes end their holds first, while every address
 * in them still stands for the node that it was counted on. The sweep frees the old nodes that are white,
 * block by block, and can stop at any cell. Tidying then clears the marks.
 *
 * A dead node's links still count in those of its children that survive, so the sweep has to lower those
 * counts. But a child that died too may have been freed, and its cell used again. The mark bit tells the two
 * apart. That is why, until the sweep has ended, no mark is cleared, none is set behind the sweep, and no
 * chunk is freed. */
#ifndef GENGC_COLLECT_SWEEP_H
#define GENGC_COLLECT_SWEEP_H

#include "collect/heap.h"

/* For the mark bits of one chunk, at four cache lines a unit. */
enum { COST_CLEAR_MARKS = CHUNK_GRANULES / 8 / 256 };

typedef struct {
    block *current;
    size_t next_cell; /* in `current`, while fields are released */
    size_class tidied_classes;
    size_t swept_bytes;
    size_t orphaned_side_bytes; /* at least what the dead nodes' link sets and weak entries take */
} sweeper_state;

/* Each of the three that take a budget returns less only when its phase is over. */

void release_fields_start(sweeper_state *sweeper, gc_heap *heap);
work_units release_fields_some(sweeper_state *sweeper, gc_heap *heap, work_units budget);

void sweep_start(sweeper_state *sweeper, gc_heap *heap);
work_units sweep_some(sweeper_state *sweeper, gc_heap *heap, work_units budget);

/* Tidying also gives the nursery's free cells back, so that the blocks which they lie in can become empty. */
void tidy_start(sweeper_state *sweeper, gc_heap *heap);
work_units tidy_some(sweeper_state *sweeper, gc_heap *heap, work_units budget);

#endif
