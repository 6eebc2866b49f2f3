/* Frozen nodes are never written to by a collection, so a forked child keeps sharing their pages. */
#ifndef GENGC_COLLECT_FREEZE_H
#define GENGC_COLLECT_FREEZE_H

#include "collect/collector.h"

/* Right after a whole major and a trim: every node is old. */
void freeze_all(collector *gc);

/* For a node that is about to hold something new. A frozen one becomes a root of every major. */
void thaw(collector *gc, node *changing);

#endif
