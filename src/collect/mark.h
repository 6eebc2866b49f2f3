/* Tri-colour marking of the snapshot, in slices. White has no mark bit; gray has one and is on a stack, or in
 * a block that needs a rescan; black has one and is on neither. */
#ifndef GENGC_COLLECT_MARK_H
#define GENGC_COLLECT_MARK_H

#include "collect/collector.h"

/* Nothing is young, and every hold is counted. */
void mark_start(collector *gc);
/* Returns less than the budget only when nothing is gray, every root is visited and the cache is flushed. */
work_units mark_some(collector *gc, work_units budget);

#endif
