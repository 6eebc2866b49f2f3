/* The calls on finalizers and destructors. */
#include "api/arguments.h"
#include "api/current.h"

gc_error gc_set_finalizer(void *object, gc_finalizer finalizer) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_set_finalizer");
    if (!heap) {
        return GC_ERR_NO_HEAP;
    }
    node *const found = object_argument(heap, "gc_set_finalizer", "object", object);
    if (!found) {
        return GC_ERR_POINTER;
    }
    const bool is_set = finalizer_set(&heap->finalizers, &heap->mutator, found, finalizer);
    scheduler_after_call(heap);
    return is_set ? GC_OK : report_no_memory(heap, "gc_set_finalizer", "a finalizer");
}

gc_error gc_set_destructor(void *object, gc_finalizer destructor) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_set_destructor");
    if (!heap) {
        return GC_ERR_NO_HEAP;
    }
    node *const found = object_argument(heap, "gc_set_destructor", "object", object);
    if (!found) {
        return GC_ERR_POINTER;
    }
    return destructor_set(&heap->graph.space, found, destructor)
               ? GC_OK
               : report_no_memory(heap, "gc_set_destructor", "a destructor");
}

size_t gc_run_finalizers(size_t max) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_run_finalizers");
    return heap ? finalizers_run(&heap->finalizers, &heap->mutator, max ? max : SIZE_MAX) : 0;
}
