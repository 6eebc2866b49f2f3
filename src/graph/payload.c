#include "graph/payload.h"

#include "graph/metadata.h"
#include "memory/space.h"

#include <stdio.h>
#include <string.h>

static_assert(sizeof(remote_payload) <= GRANULE_SIZE, "the smallest cell can say where its payload is");

static extent inline_extent(const space_state *space, const node *owner) {
    return (extent){(void *)((uintptr_t)owner + sizeof(node)), node_cell_size(space, owner) - sizeof(node)};
}

/* A sanitizer has to allow the access, and then forbid the place again, because the program may still have a
 * stale pointer to it. */
static NEVER_INLINE void copy_while_watched(extent store, void *target, const void *source) {
    poison_allow(store.address, sizeof(remote_payload));
    memcpy(target, source, sizeof(remote_payload));
    poison_forbid(store.address, store.capacity);
}

static NEVER_INLINE remote_payload remote_while_watched(const space_state *space, const node *owner) {
    remote_payload remote;
    copy_while_watched(inline_extent(space, owner), &remote, owner + 1);
    return remote;
}

/* The lock's holder may be setting `is_in_field`, and a thread that misses that takes the lock. */
RACING_READER remote_payload read_stored_remote(const node *owner) {
    const remote_payload *const stored = payload_stored_remote(owner);
    return UNDER_THREAD_SANITIZER
               ? (remote_payload){stored->address,   stored->capacity,    stored->alignment_bits,
                                  stored->is_medium, stored->is_in_field, stored->is_left}
               : *stored;
}

static void store_remote(const space_state *space, node *owner, remote_payload remote) {
    if (poison_is_watched()) {
        copy_while_watched(inline_extent(space, owner), owner + 1, &(remote_payload[]){remote});
    } else {
        *payload_stored_remote(owner) = remote;
    }
}

remote_payload payload_remote(const space_state *space, const node *owner) {
    assert(node_has(owner, NODE_REMOTE));
    return poison_is_watched() ? remote_while_watched(space, owner) : read_stored_remote(owner);
}

extent payload_extent(const space_state *space, const node *owner) {
    if (!node_has(owner, NODE_REMOTE)) {
        return inline_extent(space, owner);
    }
    const remote_payload remote = payload_remote(space, owner);
    return (extent){remote.address, remote.capacity};
}

void *payload_of(const space_state *space, const node *owner) {
    return payload_extent(space, owner).address;
}

size_t payload_size(const payload_state *payloads, const node *owner) {
    const table_value *const exact =
        poison_is_watched() ? note_find(payloads->metadata, owner, NOTE_EXACT_SIZE) : NULL;
    return exact ? exact->number : payload_extent(payloads->space, owner).capacity;
}

size_t payload_beyond_cell(const payload_state *payloads, const node *owner) {
    const size_t remote = node_has(owner, NODE_REMOTE) ? payload_extent(payloads->space, owner).capacity : 0;
    return remote + note_external(payloads->metadata, owner);
}

size_t payload_alignment(const space_state *space, const node *owner) {
    return node_has(owner, NODE_REMOTE) ? (size_t)1 << payload_remote(space, owner).alignment_bits : 1;
}

node *medium_header_of(const space_state *space, remote_payload remote) {
    assert(remote.is_medium);
    return remote.alignment_bits ? cell_around(space_map(space), remote.address)
                                 : node_before(remote.address);
}

/* The one node whose payload may have the address, or NULL. What the memory says may be out of date. */
static node *noted_owner(const space_state *space, const void *pointer) {
    node *const cell = cell_around(space_map(space), pointer);
    const uint32_t state = cell ? node_state(cell) : 0;
    if (cell && state != NODE_MEDIUM) {
        return state ? cell : NULL;
    }
    const cell_id noted = cell ? cell->links[MEDIUM_OWNER_LINK] : pages_owner_at(&space->pages, pointer);
    return id_is_node_cell(space_map(space), noted) && node_has(node_at(space, noted), NODE_REMOTE)
               ? node_at(space, noted)
               : NULL;
}

static node **stand_in_of(const node *owned) {
    const block *const home = block_of(owned);
    node **const stand_ins = __atomic_load_n(&home->metadata[METADATA_STAND_INS], __ATOMIC_ACQUIRE);
    return stand_ins + cell_index(id_of(owned), home->size_class);
}

static node *unless_replaced(node *found) {
    const uint32_t replaced = NODE_OWNED | NODE_REPLACED;
    return found && UNLIKELY((node_state_acquire(found) & (replaced | NODE_OLD)) == replaced)
               ? __atomic_load_n(stand_in_of(found), __ATOMIC_ACQUIRE)
               : found;
}

static node *likely_owner(const space_state *space, const void *pointer) {
    return unless_replaced(noted_owner(space, pointer));
}

node *node_owning(const space_state *space, const void *pointer) {
    node *const owner = noted_owner(space, pointer);
    return owner && node_is_owned(owner) && (uintptr_t)pointer - (uintptr_t)owner >= sizeof(node) ? owner
                                                                                                  : NULL;
}

bool node_replace(space_state *space, node *owned, node *stand_in) {
    if (!block_metadata(space, block_of(owned), METADATA_STAND_INS, ESSENTIAL)) {
        return false;
    }
    const extent payload = payload_extent(space, owned);
    *stand_in = (node){.state = NODE_OLD | NODE_REMOTE | NODE_NOTED};
    store_remote(
        space, stand_in,
        (remote_payload){.address = payload.address, .capacity = payload.capacity & (UINT64_MAX >> 16)});
    __atomic_store_n(stand_in_of(owned), stand_in, __ATOMIC_RELEASE);
    __atomic_store_n(&owned->state, owned->state | NODE_REPLACED, __ATOMIC_RELEASE);
    return true;
}

/* An owned node takes no hold. */
NEVER_INLINE node *node_leading_from(const space_state *space, const void *pointer) {
    node *const owner = likely_owner(space, pointer);
    const bool is_in_header =
        (uintptr_t)pointer - (uintptr_t)cell_around(space_map(space), pointer) < sizeof(node);
    return owner && !is_in_header && !node_is_dead(owner) && !node_is_owned(owner) ? owner : NULL;
}

bool node_is_heir(const space_state *space, const node *subject) {
    return node_has(subject, NODE_REMOTE) && payload_remote(space, subject).is_left;
}

/* An object of no bytes still contains its own address. */
node *node_around(const payload_state *payloads, const void *pointer) {
    node *const owner = likely_owner(payloads->space, pointer);
    const size_t offset = owner ? (uintptr_t)pointer - (uintptr_t)payload_of(payloads->space, owner) : 0;
    return owner && (offset == 0 || offset < payload_size(payloads, owner)) &&
                   !node_is_heir(payloads->space, owner)
               ? owner
               : NULL;
}

node *node_containing(const payload_state *payloads, const void *pointer) {
    node *const owner = node_around(payloads, pointer);
    return owner && !node_is_dead(owner) ? owner : NULL;
}

static NEVER_INLINE node *node_find_anywhere(const space_state *space, const void *pointer) {
    node *const owner = likely_owner(space, pointer);
    return owner && !node_is_dead(owner) && payload_of(space, owner) == pointer && !node_is_heir(space, owner)
               ? owner
               : NULL;
}

node *node_find(const payload_state *payloads, const void *pointer) {
    const address_map_state *const map = space_map(payloads->space);
    node *const header = node_before(pointer);
    /* A free cell does not rule the pointer out. A large payload may start right after a block of nodes,
     * whose unused tail looks like a free cell. */
    if (!address_is_node(map, (uintptr_t)header) || node_state(header) == 0) {
        return node_find_anywhere(payloads->space, pointer);
    }
    if (node_state(header) == NODE_MEDIUM) {
        return unless_replaced(node_after_medium(map, header));
    }
    return node_has(header, NODE_REMOTE) || node_is_dead(header) ? NULL : unless_replaced(header);
}

NEVER_INLINE node *node_find_and_note(payload_state *payloads, const void *pointer) {
    node *const owner = node_find(payloads, pointer);
    if (owner && node_has(owner, NODE_REMOTE)) {
        payloads->recent_payload = pointer;
        payloads->recent_owner = owner;
    }
    return owner;
}

void payload_note_in_field(const space_state *space, node *owner) {
    remote_payload remote = payload_remote(space, owner);
    if (!remote.is_in_field) {
        remote.is_in_field = true;
        store_remote(space, owner, remote);
    }
}

void payload_lead_back(const space_state *space, remote_payload remote, const node *owner) {
    if (!remote.is_medium) {
        pages_set_owner((extent){remote.address, remote.capacity}, id_of(owner));
        return;
    }
    node *const header = medium_header_of(space, remote);
    /* An offset keeps node_after_medium from taking it for an object. */
    const uint32_t offset =
        remote.is_left ? UINT32_MAX : (uint32_t)((uintptr_t)remote.address - (uintptr_t)(header + 1));
    *header = (node){.links = {[MEDIUM_OWNER_LINK] = id_of(owner), [MEDIUM_OFFSET_LINK] = {offset}},
                     .state = NODE_MEDIUM};
}

void payload_move(payload_state *payloads, node *owner, remote_payload remote) {
    const space_state *const space = payloads->space;
    const bool was_remote = node_has(owner, NODE_REMOTE);
    const size_t size_before = payload_size(payloads, owner);
    usage_change_remote(payloads->usage, owner, was_remote ? payload_remote(space, owner).capacity : 0,
                        remote.capacity);
    payload_forget_if_recent(payloads, owner);
    node_clear(owner, NODE_PLAIN);
    node_set(owner, NODE_REMOTE);
    store_remote(space, owner, remote);
    payload_lead_back(space, remote, owner);
    usage_change_usable(payloads->usage, size_before, payload_size(payloads, owner));
}

bool payload_set_exact_size(payload_state *payloads, node *owner, size_t size) {
    assert(poison_is_watched());
    const size_t size_before = payload_size(payloads, owner);
    if (!note_set_number(payloads->metadata, owner, NOTE_EXACT_SIZE, size)) {
        return false;
    }
    usage_change_usable(payloads->usage, size_before, size);
    return true;
}

void payload_forget(payload_state *payloads, const node *owner) {
    usage_change_usable(payloads->usage, payload_size(payloads, owner),
                        inline_extent(payloads->space, owner).capacity);
    if (node_has(owner, NODE_REMOTE)) {
        usage_change_remote(payloads->usage, owner, payload_remote(payloads->space, owner).capacity, 0);
        payload_forget_if_recent(payloads, owner);
    }
}

/* An address may be in use again once it has left the quarantine. */
enum { GRAVES_MAX = QUARANTINE_LENGTH };

void grave_add(grave_state *graves, const payload_state *payloads, const node *dead) {
    space_state *const space = payloads->space;
    if (!graves->ring && !(graves->ring = space_alloc_raw(space, GRAVES_MAX * sizeof(grave), REFUSABLE))) {
        return;
    }
    const label given = label_of(dead);
    const table_value *const site = note_find(payloads->metadata, dead, NOTE_SITE);
    grave *const added = &graves->ring[graves->added++ % GRAVES_MAX];
    added->payload = payload_extent(space, dead);
    added->site = site ? site->pointer : given.site;
    (void)snprintf(added->name, sizeof added->name, "%s", given.name ? given.name : "");
}

const grave *grave_at(const grave_state *graves, const void *address) {
    for (size_t back = 1; back <= min_size(graves->added, GRAVES_MAX); back++) {
        const grave *const next = &graves->ring[(graves->added - back) % GRAVES_MAX];
        if (extent_has(next->payload, address)) {
            return next;
        }
    }
    return NULL;
}
