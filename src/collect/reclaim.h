/* The end of a node, whichever collection found it dead. */
#ifndef GENGC_COLLECT_RECLAIM_H
#define GENGC_COLLECT_RECLAIM_H

#include "collect/heap.h"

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

#endif
