/* The sweep frees old, unmarked nodes, block by block. It can stop at any cell.
 *
 * A dead node's links still count in the children that survive. They are told apart by their mark bits, which
 * is why no bit is cleared, and none set behind the sweep, and no chunk freed, until the sweep has ended: a
 * cell that was dead and is in use again is never marked. */
#ifndef GENGC_COLLECT_SWEEP_H
#define GENGC_COLLECT_SWEEP_H

#include "collect/collector.h"

/* For the mark bits of one chunk, at four cache lines a unit. */
enum { COST_CLEAR_MARKS = CHUNK_GRANULES / 8 / 256 };

void sweep_start(collector *gc);
/* These two return less than the budget only when they are over. */
work_units sweep_some(collector *gc, work_units budget);

/* Clears the mark bits, and gives the nursery's free cells back so that their blocks can empty. */
void tidy_start(collector *gc);
work_units tidy_some(collector *gc, work_units budget);

#endif
