/* The second half of a minor: frees the young nodes that its trace has not reached. Their links were never
 * counted, so no child has to be visited. */
#ifndef GENGC_COLLECT_MINOR_SWEEP_H
#define GENGC_COLLECT_MINOR_SWEEP_H

#include "collect/heap.h"

work_units minor_sweep(gc_heap *heap);

#endif
