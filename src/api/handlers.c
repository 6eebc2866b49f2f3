/* The calls that set a heap's handlers. */
#include "api/current.h"
#include "api/hosted.h"
#include "schedule/relief.h"

void gc_on_pressure(void (*handler)(size_t excess, void *context), void *context) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_on_pressure");
    if (heap) {
        relief_set_handler(heap, handler, context);
    }
}

void gc_on_collection(void (*handler)(const gc_collection *what, void *context), void *context) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_on_collection");
    if (heap) {
        observe_with_handler(heap, &host_of(heap)->observation, handler, context);
    }
}
