#include "mutator/place.h"

#include "mutator/member.h"

bool meet_owner(const mutator_state *mutator, const node *found) {
    if (!mutator->caller || !found || node_is_dead(found) ||
        member_may_use(mutator->caller, node_state_acquire(found))) {
        return false;
    }
    mutator->sharing->checkpoint_owner(mutator->heap, found);
    return true;
}

place place_of(const mutator_state *mutator, const void *address) {
    node *found = cell_around(mutator->map, address);
    if (found && node_has(found, NODE_PLAIN) && (uintptr_t)address >= (uintptr_t)(found + 1) &&
        !poison_is_watched()) {
        return (place){IN_OBJECT, found};
    }
    const page_map_entry *const entry = page_map_find((uintptr_t)address);
    if (!entry || !mutator->graph ||
        !page_map_entry_is_of(entry, tenant_of(space_map(&mutator->graph->space)))) {
        return (place){.lies = entry ? IN_OTHER_HEAP : OUTSIDE_HEAPS};
    }
    do {
        found = node_around(&mutator->graph->payloads, address);
    } while (meet_owner(mutator, found));
    if (!found || node_is_dead(found)) {
        return (place){.lies = found ? IN_DEAD_OBJECT : IN_NO_OBJECT};
    }
    return (place){IN_OBJECT, found};
}
