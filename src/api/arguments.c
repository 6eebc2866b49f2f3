#include "api/heap.h"
#include "graph/payload.h"

collector *current_collector(const char *call) {
    if (!current_heap) {
        report(NULL, GC_ERR_NO_HEAP, call, "this thread has no heap: call gc_init or gc_heap_use first");
        return NULL;
    }
    return &current_heap->gc;
}

static const char *what_it_is(const graph *world, const void *pointer) {
    const uintptr_t granule = (uintptr_t)pointer / GRANULE_SIZE * GRANULE_SIZE;
    const cell_id id = id_of(pointer);
    if (!pointer) {
        return "NULL, not an object";
    }
    if (pointer == GC_ROOT) {
        return "GC_ROOT, which is only for parent arguments";
    }
    if (is_node_address(&world->memory, (uintptr_t)node_before(pointer))) {
        return node_before(pointer)->state ? "a stale pointer: gc_realloc moved that object"
                                           : "a stale pointer: that object was reclaimed";
    }
    if (address_of(&world->memory, id) == granule && class_at(&world->memory, id) != 0) {
        return "an interior pointer, not the start of an object";
    }
    return "not an object of this heap: a foreign, interior or stale pointer, or one of another heap";
}

node *object_argument(collector *gc, const char *call, const char *role, const void *object) {
    node *const found = node_find(&gc->world, object);
    if (!found) {
        report(&gc->world.errors, GC_ERR_POINTER, call, "%s (%p) is %s", role, object,
               what_it_is(&gc->world, object));
    }
    return found;
}

node *parent_argument(collector *gc, const char *call, const void *parent) {
    return parent == GC_ROOT ? gc->world.root : object_argument(gc, call, "parent", parent);
}

gc_error report_no_memory(collector *gc, const char *call, const char *wanted) {
    const space *const memory = &gc->world.memory;
    if (memory->hard_limit) {
        report(&gc->world.errors, GC_ERR_NO_MEMORY, call,
               "out of memory for %s: the heap holds %zu bytes, and its hard_limit is %zu", wanted,
               memory->committed + memory->external, memory->hard_limit);
    } else {
        report(&gc->world.errors, GC_ERR_NO_MEMORY, call, "out of memory for %s: the heap holds %zu bytes",
               wanted, memory->committed);
    }
    report_failure(GC_ERR_NO_MEMORY);
    return GC_ERR_NO_MEMORY;
}
