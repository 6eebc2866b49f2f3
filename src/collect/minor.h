/* A minor collection frees the young nodes that nothing holds. It starts from the remembered set and follows
 * only the links of young nodes, so its time does not depend on the size of the old generation. It cannot
 * fail. */
#ifndef GENGC_COLLECT_MINOR_H
#define GENGC_COLLECT_MINOR_H

#include "collect/heap.h"

typedef enum {
    /* A survivor turns old once it has survived `tenure` minors. */
    MINOR_BY_AGE,
    /* For the start of a major. Every survivor turns old, and so does every finalizable object, which the
     * major will judge along with the other old ones. */
    MINOR_PROMOTE_ALL
} minor_kind;

typedef struct {
    work_units work;
    work_units aging_work; /* the part spent on nodes that stayed young, which the next minor will do again */
} minor_outcome;

/* Afterwards every hold is counted, except those of the nodes that stayed young. Once such nodes have taken
 * `aging_budget`, the other survivors turn old whatever their age. The finalizers that it finds are left in
 * the batch. */
minor_outcome minor_collect(gc_heap *heap, minor_kind kind, work_units aging_budget);

/* Promotes survivors of the next minor ahead of it, so that it has fewer. What only a finalizer or an
 * ephemeron may keep is taken for a survivor. Returns less than the budget only when the remembered set leads
 * to no more. */
work_units minor_promote_ahead(gc_heap *heap, work_units budget);

/* Promotes every young node, dead or alive. It is for a change of mode, since setting an option must free
 * nothing. */
void minor_keep_all(gc_heap *heap);

#endif
