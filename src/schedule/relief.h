/* Runs the handler of gc_on_pressure, as if it were a finalizer, once pressure.h has found it due. */
#ifndef GENGC_SCHEDULE_RELIEF_H
#define GENGC_SCHEDULE_RELIEF_H

#include <gengc/gc.h>

void relief_set_handler(gc_heap *heap, void (*handler)(size_t excess, void *context), void *context);

#endif
