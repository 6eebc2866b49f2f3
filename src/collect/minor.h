/* A minor collection. It walks only young nodes, from the remembered set, and never allocates. */
#ifndef GENGC_COLLECT_MINOR_H
#define GENGC_COLLECT_MINOR_H

#include "collect/collector.h"

typedef enum {
    MINOR_BY_AGE,
    /* Leaves nothing young, and leaves finalizable objects for the major to judge along with the old ones. */
    MINOR_PROMOTE_ALL
} minor_kind;

/* Afterwards every hold is counted, but for those of the nodes that stayed young. Finalizers that it found
 * are in the batch. */
work_units minor_collect(collector *gc, minor_kind kind);

/* Promotes every young node, dead or not, for a change of mode: that is no call in which objects may die. */
void minor_keep_all(collector *gc);

#endif
