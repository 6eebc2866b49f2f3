/* The collections that a program asks for. max_pause does not cover them. */
#ifndef GENGC_SCHEDULE_EXPLICIT_H
#define GENGC_SCHEDULE_EXPLICIT_H

#include "collect/heap.h"

/* As gc_collect, gc_collect_minor, gc_request_major, gc_freeze and gc_trim. */
void explicit_collect(gc_heap *heap);
void explicit_collect_minor(gc_heap *heap);
void explicit_request_major(gc_heap *heap);
void explicit_freeze(gc_heap *heap);
size_t explicit_trim(gc_heap *heap);

#endif
