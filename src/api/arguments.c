#include "api/arguments.h"

#include "mutator/place.h"
#include "schedule/crew.h"

static const char *what_it_is(const graph_state *graph, const void *pointer) {
    const address_map_state *const map = space_map(&graph->space);
    if (!pointer) {
        return "NULL, not an object";
    }
    if (pointer == GC_ROOT) {
        return "GC_ROOT, which is only for parent arguments";
    }
    const node *const around = node_around(&graph->payloads, pointer);
    if (around) {
        return node_is_dead(around) ? "a dead object, which only its destructor may read and write"
                                    : "an interior pointer, not the start of an object";
    }
    if (address_is_node(map, (uintptr_t)node_before(pointer))) {
        if (node_has(node_before(pointer), NODE_REMOTE)) {
            return "a stale pointer: gc_realloc moved that object";
        }
        return "a stale pointer: that object was reclaimed, or gc_realloc moved it";
    }
    const page_map_entry *const entry = page_map_find((uintptr_t)pointer);
    if (!entry) {
        return "not an object of this heap: a foreign or stale pointer";
    }
    return page_map_entry_is_of(entry, tenant_of(map))
               ? "not an object of this heap: a stale pointer, or one outside an object's bytes"
               : "not an object of this heap: it points into another heap";
}

node *object_argument(gc_heap *heap, const char *call, const char *role, const void *object) {
    node *found = NULL;
    do {
        found = node_find(&heap->graph.payloads, object);
    } while (UNLIKELY(is_shared(heap)) && meet_owner(&heap->mutator, found));
    if (!found) {
        report(&heap->graph.errors, GC_ERR_POINTER, call, "%s (%p) is %s", role, object,
               what_it_is(&heap->graph, object));
    }
    return found;
}

/* The address is in this heap, and in no object. It is usually the thread that made the move which assigns.
 */
static node *moved_from(gc_heap *heap, const void *address) {
    node *found = NULL;
    do {
        found = moves_find(&heap->graph.space, &mutator_of_call(&heap->mutator)->moves, address);
        found = !found && is_shared(heap) ? crew_find_move(heap, address) : found;
    } while (meet_owner(&heap->mutator, found));
    return found;
}

node *replaced_value(gc_heap *heap, const void *value) {
    const place where = place_of_value(&heap->mutator, value);
    return where.lies == IN_NO_OBJECT ? moved_from(heap, value) : where.owner;
}

node *replaced_object(gc_heap *heap, const void *object) {
    node *const found = node_find(&heap->graph.payloads, object);
    return found || place_of(&heap->mutator, object).lies != IN_NO_OBJECT ? found : moved_from(heap, object);
}

node *replaced_argument(gc_heap *heap, const char *call, const char *role, const void *object) {
    node *const found = replaced_object(heap, object);
    return found && !meet_owner(&heap->mutator, found) ? found : object_argument(heap, call, role, object);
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
