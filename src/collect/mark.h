/* The marker: shades the roots of the snapshot, and follows the links of gray nodes until none is left. It
 * works in slices. graph/marks.h explains the colours and the barrier. */
#ifndef GENGC_COLLECT_MARK_H
#define GENGC_COLLECT_MARK_H

#include "collect/mark_wide.h"

typedef struct {
    bool is_walking_blocks;
    /* What PHASE_REVIVE has marked, which is garbage that is kept only for finalizers. */
    size_t revived_bytes;
    size_t revived_side_bytes; /* an estimate */
    wide_state wide;
} marker_state;

/* `marker` is all zeros. */
void marker_init(marker_state *marker, gc_heap *heap);

/* At the snapshot: nothing is young, and every hold is counted. */
void mark_start(marker_state *marker, gc_heap *heap);
/* Returns less than the budget only when the link cache is empty, every root has been visited and nothing is
 * gray. */
work_units mark_some(marker_state *marker, gc_heap *heap, work_units budget);

#endif
