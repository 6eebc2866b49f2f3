/* Marking of wide nodes: those whose scan may be long, because they have a link set or a long array, are
 * named by weak entries, or are tables of ephemerons. The scan of one goes in small steps, and can stop
 * between any two. */
#ifndef GENGC_COLLECT_MARK_WIDE_H
#define GENGC_COLLECT_MARK_WIDE_H

#include "collect/heap.h"

typedef enum { WIDE_LINKS, WIDE_AS_VALUE, WIDE_AS_KEY, WIDE_AS_TABLE } wide_stage;

typedef struct {
    cell_id subject; /* 0 when there is none */
    wide_stage stage;
    bool is_inside_watch;
    link_set_cursor in_links;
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
    return links_set(space, subject) || links_are_in_long_array(space, subject) ||
           node_has(subject, NODE_WEAK_VALUE | NODE_WEAK_KEY) || node_is_weak(subject, WEAK_EPHEMERONS);
}

static inline bool wide_is_waiting(const wide_state *wide) {
    return wide->current.subject.bits || !id_stack_is_empty(&wide->waiting);
}

#endif
