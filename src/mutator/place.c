#include "mutator/place.h"

place place_of(const mutator_state *mutator, const void *address) {
    node *found = cell_around(mutator->map, address);
    if (found && node_has(found, NODE_PLAIN) && (uintptr_t)address >= (uintptr_t)(found + 1) &&
        !poison_is_watched()) {
        return (place){IN_OBJECT, found};
    }
    const page_map_entry *const entry = page_map_find((uintptr_t)address);
    if (!entry || !page_map_entry_is_of(entry, tenant_of(mutator->map))) {
        return (place){.lies = entry ? IN_OTHER_HEAP : OUTSIDE_HEAPS};
    }
    found = node_around(&mutator->graph->payloads, address);
    if (!found || node_is_dead(found)) {
        return (place){.lies = found ? IN_DEAD_OBJECT : IN_NO_OBJECT};
    }
    return (place){IN_OBJECT, found};
}
