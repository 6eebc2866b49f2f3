#include "graph/payload.h"

#include <string.h>

void payloads_init(payload_state *payloads, note_state *notes, quarantine_state *quarantine) {
    payloads->space = notes->space;
    payloads->usage = notes->usage;
    payloads->notes = notes;
    payloads->quarantine = quarantine;
}

static extent inline_extent(const space_state *space, const node *owner) {
    return (extent){(void *)((uintptr_t)owner + sizeof(node)), node_cell_size(space, owner) - sizeof(node)};
}

static table_key address_key(const void *address) {
    return key_of_number((uintptr_t)address >> GRANULE_BITS);
}

/* A remote payload's extent is stored where the inline payload was. A sanitizer has to allow the access, and
 * then forbid the place again, because the program may still have a stale pointer to it. */
static void copy_stored_extent(extent store, void *target, const void *source) {
    const bool is_watched = poison_is_watched();
    if (is_watched) {
        poison_allow(store.address, sizeof(extent));
    }
    memcpy(target, source, sizeof(extent));
    if (is_watched) {
        poison_forbid(store.address, store.capacity);
    }
}

extent payload_extent(const space_state *space, const node *owner) {
    extent place = inline_extent(space, owner);
    if (node_has(owner, NODE_REMOTE)) {
        copy_stored_extent(place, &place, place.address);
    }
    return place;
}

void *payload_of(const space_state *space, const node *owner) {
    return payload_extent(space, owner).address;
}

size_t payload_size(const payload_state *payloads, const node *owner) {
    const table_value *const exact =
        poison_is_watched() ? note_find(payloads->notes, owner, NOTE_EXACT_SIZE) : NULL;
    return exact ? exact->number : payload_extent(payloads->space, owner).capacity;
}

size_t payload_beyond_cell(const payload_state *payloads, const node *owner) {
    const size_t remote = node_has(owner, NODE_REMOTE) ? payload_extent(payloads->space, owner).capacity : 0;
    return remote + note_external(payloads->notes, owner);
}

node *node_find(const payload_state *payloads, const void *pointer) {
    node *const candidate = node_before(pointer);
    /* A free cell does not rule the pointer out. A remote payload may start a block, right after a block of
     * nodes whose unused tail looks like a free cell. */
    if (is_node_address(&payloads->space->map, (uintptr_t)candidate) && candidate->state != 0) {
        return node_has(candidate, NODE_REMOTE) ? NULL : candidate;
    }
    return node_of_remote(payloads, pointer);
}

node *node_of_remote(const payload_state *payloads, const void *pointer) {
    if ((uintptr_t)pointer % GRANULE_SIZE != 0) {
        return NULL;
    }
    return table_get(&payloads->remote_nodes, address_key(pointer)).pointer;
}

static void free_remote(payload_state *payloads, const node *owner) {
    const extent remote = payload_extent(payloads->space, owner);
    table_remove(&payloads->space->tables, &payloads->remote_nodes, address_key(remote.address));
    usage_change_remote(payloads->usage, owner, remote.capacity, 0);
    payloads->recent_payload = NULL;
    if (payloads->quarantine->is_on) {
        poison_forbid(remote.address, remote.capacity);
        quarantine_add(payloads->quarantine, remote.address, remote.capacity);
    } else {
        space_free_raw(payloads->space, remote.address, remote.capacity);
    }
}

bool payload_move(payload_state *payloads, node *owner, extent remote) {
    table_value *const known =
        table_insert(&payloads->space->tables, &payloads->remote_nodes, address_key(remote.address));
    if (!known) {
        return false;
    }
    known->pointer = owner;
    const size_t size_before = payload_size(payloads, owner);
    if (node_has(owner, NODE_REMOTE)) {
        free_remote(payloads, owner);
    }
    node_clear(owner, NODE_PLAIN);
    node_set(owner, NODE_REMOTE);
    const extent store = inline_extent(payloads->space, owner);
    copy_stored_extent(store, store.address, &remote);
    usage_change_remote(payloads->usage, owner, 0, remote.capacity);
    usage_change_usable(payloads->usage, size_before, payload_size(payloads, owner));
    return true;
}

bool payload_set_exact_size(payload_state *payloads, node *owner, size_t size) {
    assert(poison_is_watched());
    const size_t size_before = payload_size(payloads, owner);
    if (!note_set_number(payloads->notes, owner, NOTE_EXACT_SIZE, size)) {
        return false;
    }
    usage_change_usable(payloads->usage, size_before, size);
    return true;
}

void payload_free(payload_state *payloads, const node *owner) {
    usage_change_usable(payloads->usage, payload_size(payloads, owner),
                        inline_extent(payloads->space, owner).capacity);
    if (node_has(owner, NODE_REMOTE)) {
        free_remote(payloads, owner);
    }
}
