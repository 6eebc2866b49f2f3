/* gc_freeze makes every object permanent, so that the children of a forking server keep sharing their
 * pages. */
#ifndef GENGC_COLLECT_FREEZE_H
#define GENGC_COLLECT_FREEZE_H

#include "collect/heap.h"

/* Comes right after a whole major and a trim, when no node is young or dead. */
void freeze_all(gc_heap *heap);

#endif
