/* What each holder retains: the live objects that only it leads to, and that would die if it let go.
 *
 * A holder is one scope, all handles of one label, a field outside the heap, the root's links to one object,
 * the gengc::ptrs to one object, or one of the collector's own kinds of root. The value of an ephemeron
 * counts with its key. */
#ifndef GENGC_INSPECT_RETAINED_H
#define GENGC_INSPECT_RETAINED_H

#include "inspect/walk.h"

typedef struct {
    edge hold; /* one of its edges */
    uint32_t number;
    tally retained;
} holder_share;

typedef struct {
    holder_share **holders; /* by number, and in the end largest first */
    size_t count;
    size_t capacity;
    tally of_several; /* what more than one holder leads to */
} retained_sizes;

/* Changes the walk, so that it has no chains any more. False without memory; retained_free is due either way.
 */
bool retained_find(retained_sizes *sizes, heap_walk *walk);
void retained_free(retained_sizes *sizes);

/* Whether the holder of this edge holds only the edge's target. */
bool retained_holds_one_object(const edge *hold);

#endif
