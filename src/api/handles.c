/* The calls on handles. */
#include "api/arguments.h"

gc_handle *gc_hold(void *object, const char *name) {
    gc_heap *const heap = heap_for_call("gc_hold");
    node *const held = heap ? object_argument(heap, "gc_hold", "object", object) : NULL;
    if (!held) {
        return report_failure(GC_ERR_POINTER);
    }

    gc_handle *const handle = handle_new(&heap->handles, held, name ? name : "");
    if (!handle) {
        report_no_memory(heap, "gc_hold", "a handle");
    }
    scheduler_after_call(heap);
    return handle;
}

void *gc_handle_get(const gc_handle *handle) {
    if (!handle || handle_is_orphan(handle)) {
        return NULL;
    }
    const gc_heap *const heap = heap_for_call("gc_handle_get");
    if (heap && heap->handles.box != handle->box) {
        report(&heap->graph.errors, GC_ERR_POINTER, "gc_handle_get", "the handle belongs to another heap");
        return NULL;
    }
    return heap ? payload_of(&heap->graph.space, handle->held) : NULL;
}

void gc_release(gc_handle *handle) {
    if (handle) {
        handle_release(handle);
    }
}
