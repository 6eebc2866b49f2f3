/* Marking of wide nodes: those whose scan may be long, because they have a link set or a long array, are
 * named by weak entries, or are tables of ephemerons. The scan of one goes in small steps, and can stop
 * between any two. */
#ifndef GENGC_COLLECT_MARK_H
#define GENGC_COLLECT_MARK_H

#include "collect/heap.h"

typedef enum { WIDE_LINKS, WIDE_AS_VALUE, WIDE_AS_KEY, WIDE_AS_TABLE } wide_stage;

typedef struct {
    cell_id subject; /* 0 when there is none */
    wide_stage stage;
    bool is_inside_watch;
    link_cursor in_links;
    table_key in_table;
} wide_scan;

typedef struct {
    wide_scan current;
    id_stack waiting;
} wide_state;

/* `wide` is all zeros. */
void wide_init(wide_state *wide, gc_heap *heap);

/* Puts the node off for later. Without memory for that it is scanned now, and the work is returned. */
work_units wide_add(wide_state *wide, gc_heap *heap, const node *subject);
/* Takes steps until the budget ends, a node is done, or `gray_wanted` nodes are gray. Some node is
 * waiting. */
work_units wide_scan_some(wide_state *wide, gc_heap *heap, work_units budget, size_t gray_wanted);

static inline bool is_wide(const space_state *space, const node *subject) {
    return links_are_wide(space, subject) || node_has(subject, NODE_WEAK_VALUE | NODE_WEAK_KEY) ||
           node_is_weak(subject, WEAK_EPHEMERONS);
}

static inline bool wide_is_waiting(const wide_state *wide) {
    return wide->current.subject.bits || !id_stack_is_empty(&wide->waiting);
}

/* The marker: shades the roots of the snapshot, and follows the links of gray nodes until none is left. It
 * works in slices. graph/marks.h explains the colours and the barrier. */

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
