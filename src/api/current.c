#include "api/current.h"

_Thread_local mutator_state *current_mutator TLS_MODEL = &no_mutator;

gc_heap *heap_for_call(const char *call) {
    if (!current_heap()) {
        report(NULL, GC_ERR_NO_HEAP, call, "this thread has no heap: call gc_init or gc_heap_use first");
    }
    return current_heap();
}

gc_heap *gc_heap_use(gc_heap *heap) {
    gc_heap *const previous = current_heap();
    current_mutator = heap ? &heap->mutator : &no_mutator;
    return previous;
}

gc_heap *gc_heap_current(void) {
    return current_heap();
}
