#include "api/heap.h"
#include "graph/handle.h"
#include "graph/payload.h"

gc_handle *gc_hold(void *object, const char *label) {
    collector *const gc = current_collector("gc_hold");
    node *const held = gc ? object_argument(gc, "gc_hold", "object", object) : NULL;
    if (!held) {
        return report_failure(GC_ERR_POINTER);
    }

    gc_handle *const handle = handle_new(&gc->world, held, label ? label : "");
    if (!handle) {
        report_no_memory(gc, "gc_hold", "a handle");
    }
    scheduler_after_call(gc);
    return handle;
}

void *gc_handle_get(const gc_handle *handle) {
    if (!handle || handle_is_orphan(handle)) {
        return NULL;
    }
    const collector *const gc = current_collector("gc_handle_get");
    if (gc && gc->world.handle_box != handle->box) {
        report(&gc->world.errors, GC_ERR_POINTER, "gc_handle_get", "the handle belongs to another heap");
        return NULL;
    }
    return gc ? payload_of(&gc->world, handle->held) : NULL;
}

void gc_release(gc_handle *handle) {
    if (handle) {
        handle_release(handle);
    }
}
