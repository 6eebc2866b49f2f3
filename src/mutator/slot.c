#include "mutator/slot.h"

#include "memory/system.h"

#include <string.h>

/* A word may be unset, or past the size that a sanitizer allows. The object is about to go, so it loses
 * little by being opened. */
void slots_mark_dead(const address_map_state *map, extent payload) {
    poison_allow(payload.address, payload.capacity);
    char *const bytes = payload.address;
    for (size_t offset = 0; offset + sizeof(uintptr_t) <= payload.capacity; offset += sizeof(uintptr_t)) {
        uintptr_t hold = 0;
        memcpy(&hold, bytes + offset, sizeof hold);
        const node *const child = slot_child(hold);
        const page_map_entry *const entry = page_map_find((uintptr_t)child);
        /* A child whose chunk has gone is in no heap by now. */
        if (child && hold == slot_link_to(child) && (!entry || page_map_entry_is_of(entry, tenant_of(map)))) {
            hold |= GC_SLOT_DEAD;
            memcpy(bytes + offset, &hold, sizeof hold);
        }
    }
}

node *slot_held_in(const mutator_state *mutator, const gc_slot *slot) {
    if (!mutator->graph) {
        return NULL;
    }
    if (slot_is_root(slot->hold)) {
        const gc_handle *const root = (const gc_handle *)slot->hold;
        return handle_box_of(root) == handles_box(mutator->roots.handles) ? root->wanted : NULL;
    }
    node *const child = slot_child(slot->hold);
    return child && address_of(space_map(&mutator->graph->space), id_of(child)) == (uintptr_t)child &&
                   !guards_cover_destroyed(&mutator->guards, slot)
               ? child
               : NULL;
}
