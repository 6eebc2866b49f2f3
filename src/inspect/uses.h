/* What a walk (walk.h) knows of owned objects: the uses that lie in them are edges, and all others are roots.
 */
#ifndef GENGC_INSPECT_USES_H
#define GENGC_INSPECT_USES_H

#include "collect/heap.h"

typedef struct {
    void (*take)(void *context, const node *target);
    void *context;
} use_visitor;

void uses_in(const gc_heap *heap, const node *source, use_visitor to);
/* How many uses of the node there are, wherever they lie. */
uint32_t uses_of(const gc_heap *heap, const node *subject);

/* Whether it is an object of gengc::make, whose raw pointers hold nothing. */
bool node_is_of_cpp(const gc_heap *heap, const node *subject);

#endif
