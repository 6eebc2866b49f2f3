/* The end of a node, whichever collection found it dead. */
#ifndef GENGC_COLLECT_RECLAIM_H
#define GENGC_COLLECT_RECLAIM_H

#include "collect/collector.h"

enum { RECLAIM_COST = 16 };

/* Frees all but the cell of a node whose links are uncounted or released. Returns true if the caller is to
 * give the cell back, and false if its reuse is delayed. */
bool reclaim_attachments(collector *gc, node *dead);

#endif
