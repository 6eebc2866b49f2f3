#include "api/arguments.h"

static const char *what_it_is(const address_map_state *map, const void *pointer) {
    const uintptr_t granule = (uintptr_t)pointer / GRANULE_SIZE * GRANULE_SIZE;
    const cell_id id = id_of(pointer);
    if (!pointer) {
        return "NULL, not an object";
    }
    if (pointer == GC_ROOT) {
        return "GC_ROOT, which is only for parent arguments";
    }
    if (is_node_address(map, (uintptr_t)node_before(pointer))) {
        return node_before(pointer)->state ? "a stale pointer: gc_realloc moved that object"
                                           : "a stale pointer: that object was reclaimed";
    }
    if (address_of(map, id) == granule && class_at(map, id) != 0) {
        return "an interior pointer, not the start of an object";
    }
    return "not an object of this heap: a foreign, interior or stale pointer, or one of another heap";
}

node *object_argument(gc_heap *heap, const char *call, const char *role, const void *object) {
    node *const found = node_find(&heap->graph.payloads, object);
    if (!found) {
        report(&heap->graph.errors, GC_ERR_POINTER, call, "%s (%p) is %s", role, object,
               what_it_is(&heap->graph.space.map, object));
    }
    return found;
}

node *parent_argument(gc_heap *heap, const char *call, const void *parent) {
    return parent == GC_ROOT ? heap->graph.root : object_argument(heap, call, "parent", parent);
}

gc_error report_no_memory(gc_heap *heap, const char *call, const char *wanted) {
    const pages_state *const pages = &heap->graph.space.pages;
    if (pages->hard_limit) {
        report(&heap->graph.errors, GC_ERR_NO_MEMORY, call,
               "out of memory for %s: the heap holds %zu bytes, and its hard_limit is %zu", wanted,
               pages_limited(pages), pages->hard_limit);
    } else {
        report(&heap->graph.errors, GC_ERR_NO_MEMORY, call, "out of memory for %s: the heap holds %zu bytes",
               wanted, pages_committed(pages));
    }
    report_failure(GC_ERR_NO_MEMORY);
    return GC_ERR_NO_MEMORY;
}
