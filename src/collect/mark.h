/* The marker: shades the roots of the snapshot, and follows the links of gray nodes until none is left. It
 * works in slices. graph/marks.h explains the colours and the barrier. */
#ifndef GENGC_COLLECT_MARK_H
#define GENGC_COLLECT_MARK_H

#include "collect/heap.h"

/* Wide nodes are those whose scan may be long, because they have a link set or a long array, are
 * named by weak entries, or are tables of ephemerons. The scan of one goes in small steps, and can stop
 * between any two. */
typedef enum { WIDE_LINKS, WIDE_AS_VALUE, WIDE_AS_KEY, WIDE_AS_TABLE } wide_stage;

typedef struct {
    cell_id subject; /* 0 when there is none */
    wide_stage stage;
    bool is_inside_watch;
    link_cursor in_links;
    table_key in_table;
} wide_scan;

typedef struct {
    bool is_walking_blocks;
    bool has_read_fields;    /* since it last ran out of work */
    unsigned epochs_awaited; /* by this major */
    /* What PHASE_REVIVE has marked, which is garbage that is kept only for finalizers. */
    size_t revived_bytes;
    size_t revived_side_bytes; /* an estimate */
    wide_scan wide;
    id_stack wide_waiting;
} marker_state;

/* At the snapshot: nothing is young, and every hold is counted. */
void mark_start(marker_state *marker, gc_heap *heap);
/* Returns less than the budget only when the link cache is empty, every root has been shaded and nothing is
 * gray. */
work_units mark_some(marker_state *marker, gc_heap *heap, work_units budget);

/* For a marker that has run out of work. It reads declared fields as they are, so in a shared heap it may
 * have missed a child whose removal is still in a thread's log. That child is shaded when the log is applied,
 * which the end of the open epoch is sure to bring. So marking may end only if no field has been read since
 * the start of such a wait, or if `hears_every_store`: all logs are empty, and stay so. */
bool mark_may_end(marker_state *marker, gc_heap *heap, bool hears_every_store);

#endif
