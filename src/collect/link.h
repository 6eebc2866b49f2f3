/* The slow path of the calls that change links. */
#ifndef GENGC_COLLECT_LINK_H
#define GENGC_COLLECT_LINK_H

#include "collect/collector.h"

/* `parent` is not a weak set, and `prev` is not `now`. Errors are reported. */
gc_error object_link(collector *gc, node *parent, node *prev, node *now);
/* Returns how many it made. */
size_t object_copy_links(collector *gc, node *copy, const node *original);

#endif
