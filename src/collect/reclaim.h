/* The end of a node, whichever collection found it dead. */
#ifndef GENGC_COLLECT_RECLAIM_H
#define GENGC_COLLECT_RECLAIM_H

#include "collect/collector.h"

/* Frees all but the cell of a node whose links are uncounted or released. Returns true if the caller is to
 * give the cell back, and false if its reuse is delayed. Adds its work to `done`. */
bool reclaim_attachments(collector *gc, node *dead, work_units *done);

#endif
