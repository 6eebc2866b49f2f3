/* The calls on an object's size. */
#include "api/allocate.h"
#include "api/birth.h"
#include "collect/finalizer.h"
#include "collect/link.h"
#include "graph/payload.h"

#include <string.h>

static node *resizable_argument(collector *gc, const char *call, const void *object) {
    if (!gc) {
        return report_failure(GC_ERR_NO_HEAP);
    }
    node *const found = object_argument(gc, call, "object", object);
    if (found && node_has(found, NODE_CONTAINER)) {
        report(&gc->world.errors, GC_ERR_POINTER, call,
               "object (%p) is a weak container, which cannot be resized or cloned", object);
        return report_failure(GC_ERR_POINTER);
    }
    return found ? found : report_failure(GC_ERR_POINTER);
}

void *gc_realloc(void *object, size_t size, void *parent) {
    if (!object) {
        return birth_object(
            &(birth){.call = "gc_realloc", .size = size, .parent = parent, .labelled = CALLER});
    }
    collector *const gc = current_collector("gc_realloc");
    node *const resized = resizable_argument(gc, "gc_realloc", object);
    if (!resized || !size_is_allowed(gc, "gc_realloc", size)) {
        return NULL;
    }
    if (!object_resize(gc, resized, size)) {
        report_no_memory_for_object(gc, "gc_realloc", size);
        return NULL;
    }
    return payload_of(&gc->world, resized);
}

void *gc_clone(void *object, size_t size) {
    collector *const gc = current_collector("gc_clone");
    node *const original = resizable_argument(gc, "gc_clone", object);
    if (!original) {
        return NULL;
    }
    const finalizer_record *const record = finalizer_of(gc, original);
    const label inherited = note_label(&gc->world, original);
    node *const copy = birth_node(gc, &(birth){.call = "gc_clone",
                                               .size = size,
                                               .finalizer = record ? record->function : NULL,
                                               .labelled = inherited.name ? inherited : CALLER,
                                               .argument = original});
    if (!copy) {
        return NULL;
    }
    const size_t links = object_copy_links(gc, copy, original);
    scheduler_after_copy(gc, (arguments){original, copy}, links);
    return memcpy(payload_of(&gc->world, copy), object, min_size(size, payload_size(&gc->world, original)));
}

size_t gc_size(const void *object) {
    collector *const gc = current_collector("gc_size");
    const node *const found = gc ? object_argument(gc, "gc_size", "object", object) : NULL;
    return found ? payload_size(&gc->world, found) : 0;
}

gc_error gc_set_external(void *object, size_t bytes) {
    /* Far below what would overflow a sum over every object. */
    const size_t external_max = (size_t)1 << 48;
    collector *const gc = current_collector("gc_set_external");
    if (!gc) {
        return GC_ERR_NO_HEAP;
    }
    node *const owner = object_argument(gc, "gc_set_external", "object", object);
    if (!owner) {
        return GC_ERR_POINTER;
    }
    if (bytes > external_max - (gc->world.memory.external - note_external(&gc->world, owner))) {
        return report(&gc->world.errors, GC_ERR_NO_MEMORY, "gc_set_external",
                      "%zu bytes is past the limit of 256 TiB of external bytes for one heap", bytes);
    }
    return object_set_external(gc, owner, bytes) ? GC_OK : report_no_memory(gc, "gc_set_external", "a note");
}
