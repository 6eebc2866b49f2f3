/* A minor collection. It walks only young nodes, from the remembered set, and never allocates. */
#ifndef GENGC_COLLECT_MINOR_H
#define GENGC_COLLECT_MINOR_H

#include "collect/collector.h"

typedef enum {
    MINOR_BY_AGE,
    /* Leaves nothing young, and leaves finalizable objects for the major to judge along with the old ones. */
    MINOR_PROMOTE_ALL
} minor_kind;

typedef struct {
    work_units work;
    work_units aging_work; /* the part for nodes that stayed young, which the next minor will do again */
} minor_outcome;

/* Afterwards every hold is counted, but for those of the nodes that stayed young. Once those have taken
 * `aging_budget`, the other survivors turn old whatever their age. Finalizers that it found are in the batch.
 */
minor_outcome minor_collect(collector *gc, minor_kind kind, work_units aging_budget);

/* Promotes every young node, dead or not, for a change of mode: that is no call in which objects may die. */
void minor_keep_all(collector *gc);

#endif
