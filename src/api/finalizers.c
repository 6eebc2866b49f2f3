#include "api/heap.h"
#include "collect/finalizer.h"

gc_error gc_set_finalizer(void *object, gc_finalizer finalizer) {
    collector *const gc = current_collector("gc_set_finalizer");
    if (!gc) {
        return GC_ERR_NO_HEAP;
    }
    node *const found = object_argument(gc, "gc_set_finalizer", "object", object);
    if (!found) {
        return GC_ERR_POINTER;
    }
    const bool is_set = finalizer_set(gc, found, finalizer);
    scheduler_after_call(gc);
    return is_set ? GC_OK : report_no_memory(gc, "gc_set_finalizer", "a finalizer");
}

size_t gc_run_finalizers(size_t max) {
    collector *const gc = current_collector("gc_run_finalizers");
    return gc ? finalizers_run(gc, max ? max : SIZE_MAX) : 0;
}
