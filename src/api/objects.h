/* The calls that make objects. */
#ifndef GENGC_API_OBJECTS_H
#define GENGC_API_OBJECTS_H

#include "graph/metadata.h"

/* gc_malloc with no finalizer, for the public function `call`, which returns to `site`. */
void *object_malloc(const char *call, size_t size, void *parent, const void *site);

/* A new node that nothing holds yet, or NULL if that needs the slow path. */
node *object_take_quickly(size_t size, label made);

#endif
