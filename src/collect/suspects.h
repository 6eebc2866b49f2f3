/* Dismisses suspects that cannot have left garbage, which spares a heap without cycles its majors.
 *
 * Garbage that early freeing cannot free hangs from a cycle that nothing else holds, or from a node whose
 * count is stuck. When the last hold from outside ends, a node of that cycle becomes a suspect. So a suspect
 * is harmless if its node has been freed, or if all paths from it end: should that node come to be on a cycle
 * later, the end of its present holds will be noted anew. */
#ifndef GENGC_COLLECT_SUSPECTS_H
#define GENGC_COLLECT_SUSPECTS_H

#include "collect/heap.h"

/* For the time right after a minor, when the graph has every link. It dismisses all suspects or none, and
 * follows only a few links to find out. */
void suspects_dismiss(gc_heap *heap);

#endif
