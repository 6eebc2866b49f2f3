/* The calls that make objects. The fast path either takes a cell and gives it to its holder, or changes
 * nothing. */
#ifndef GENGC_API_OBJECTS_H
#define GENGC_API_OBJECTS_H

#include <stddef.h>

/* gc_malloc with no finalizer, for the public function `call`, which returns to `site`. */
void *object_malloc(const char *call, size_t size, void *parent, const void *site);

#endif
