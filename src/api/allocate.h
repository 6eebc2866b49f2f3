/* The slow paths of the calls that make and resize objects. */
#ifndef GENGC_API_ALLOCATE_H
#define GENGC_API_ALLOCATE_H

#include "schedule/scheduler.h"

typedef struct {
    size_t size;      /* at most PIECE_SIZE_MAX */
    size_t alignment; /* any up to a granule is the same */
    bool zeroed;
    arguments arguments;
} allocation;

/* A new node that nothing holds yet, or NULL without memory. It may collect first. */
node *object_new(gc_heap *heap, allocation request);
/* False, with nothing changed, without memory. It may collect first. */
bool object_resize(gc_heap *heap, node *object, size_t size);
/* False, with nothing changed, without memory. */
bool object_set_external(gc_heap *heap, node *object, size_t bytes);

/* Without memory the object keeps the label that it had. */
void object_set_label(gc_heap *heap, node *object, label given);

#endif
