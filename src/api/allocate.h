/* The slow paths of the calls that make and resize objects. */
#ifndef GENGC_API_ALLOCATE_H
#define GENGC_API_ALLOCATE_H

#include "schedule/scheduler.h"

typedef struct {
    size_t size;      /* at most LARGE_SIZE_MAX */
    size_t alignment; /* any up to a granule is the same */
    bool zeroed;
    label made;
    kept_nodes arguments;
} allocation;

/* A new node, with its label, that nothing holds yet, or NULL without memory. It may collect first.
 * `*weight` is set to its sample_weight. */
node *object_new(gc_heap *heap, allocation request, double *weight);
/* False, with nothing changed, without memory. It may collect first. */
bool object_resize(gc_heap *heap, node *object, size_t size, const void *site);
/* False, with nothing changed, without memory. */
bool object_set_external(gc_heap *heap, node *object, size_t bytes);

/* Without memory the object is left with no label. */
void object_set_label(gc_heap *heap, node *object, label given);
void object_label_new(gc_heap *heap, node *fresh, label made);

#endif
