/* The calls on handles. */
#include "api/arguments.h"
#include "api/current.h"

gc_handle *gc_hold(void *object, const char *name) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_hold");
    node *const held = heap ? object_argument(heap, "gc_hold", "object", object) : NULL;
    if (!held) {
        return report_failure(GC_ERR_POINTER);
    }

    gc_handle *const handle = handle_new(&heap->handles, &heap->graph, held, name ? name : "");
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
    /* What a handle holds is old, and stays as it is. Only a sanitizer's poisoning would need the lock. */
    if (current_member && !poison_is_watched() &&
        handles_box(&current_heap()->handles) == handle_box_of(handle)) {
        return payload_of(&current_heap()->graph.space, handle->held);
    }
    LOCK_IF_SHARED;
    const gc_heap *const heap = heap_for_call("gc_handle_get");
    if (heap && heap->handles.box != handle_box_of(handle)) {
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
