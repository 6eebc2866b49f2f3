/* Where a node's payload is, and which node a program's pointer names.
 *
 * A payload follows its node, unless it is larger than SMALL_PAYLOAD_MAX, is aligned, or gc_realloc has
 * moved it. Then it is remote, and the node's own cell says where it is. A node never moves, so links and
 * handles to it stay valid, and its cell is small, so a remote payload that shrinks leaves little behind.
 *
 * A remote payload leads back to its node without any search. One of up to MEDIUM_PAYLOAD_MAX is medium, and
 * lies in a cell like a node's, whose header names the owner. A large payload has pages of its own, which do.
 *
 *   [ node | address, capacity ] <--> [ NODE_MEDIUM, owner | payload ] */
#ifndef GENGC_GRAPH_PAYLOAD_H
#define GENGC_GRAPH_PAYLOAD_H

#include "graph/metadata.h"
#include "memory/system.h"

/* A larger limit would leave more behind when an object shrinks, and a smaller one would give more objects
 * two cells. */
enum { SMALL_PAYLOAD_MAX = GENGC_SMALL_SIZE_MAX };

/* The graph has one of these, and so has each thread of a shared heap. Calls reach theirs through
 * the mutator, and its `usage` tells them where to count. */
typedef struct {
    space_state *space;
    usage_state *usage;
    metadata_state *metadata;
    /* The last remote payload that was looked for. A large table is often the parent many times in a row. */
    const void *recent_payload;
    node *recent_owner;
} payload_state;

/* What a remote node has in the place of its payload. */
typedef struct {
    void *address;
    uint64_t capacity : 48;
    uint8_t alignment_bits; /* 0 unless the program asked for more than a granule */
    bool is_medium : 1;
    bool is_in_field : 1; /* some declared field has been given an address in it */
    bool is_left : 1; /* an object has moved from it, and its node only keeps it taken (mutator/remote.h) */
} remote_payload;

/* Under `stress`, graves remember the objects that were reclaimed last, so that gc_why can name what a stale
 * pointer meant. */
typedef struct {
    extent payload;
    const void *site; /* where it was made, or NULL */
    char name[104];   /* the start of its label, if that is a name */
} grave;

typedef struct {
    grave *ring; /* NULL until the first is added */
    size_t added;
} grave_state;

/* Where the payload of a remote node is. */
remote_payload payload_remote(const space_state *space, const node *owner);
extent payload_extent(const space_state *space, const node *owner);
void *payload_of(const space_state *space, const node *owner);
/* The bytes that the program may use. */
size_t payload_size(const payload_state *payloads, const node *owner);
/* The bytes that an object takes outside its cell: a remote payload, and external bytes. */
size_t payload_beyond_cell(const payload_state *payloads, const node *owner);
/* What the payload keeps when it moves or is cloned. */
size_t payload_alignment(const space_state *space, const node *owner);

/* The node whose payload starts at `pointer`, or NULL. The pointer may have any value. */
node *node_find(const payload_state *payloads, const void *pointer);
/* The node whose usable bytes contain `pointer`, or NULL. The pointer may have any value. */
node *node_containing(const payload_state *payloads, const void *pointer);
/* node_containing, but it also finds a dead node that waits for its destructor. */
node *node_around(const payload_state *payloads, const void *pointer);

/* The living node that the memory at `pointer` leads back to, or NULL. That includes what a payload has moved
 * from, if a declared field may point there. It reads no side table, and so needs no lock. */
node *node_leading_from(const space_state *space, const void *pointer) __attribute__((cold));
/* The owned node whose object the address lies in, whether or not it has been replaced. Otherwise NULL. It
 * needs no lock. */
node *node_owning(const space_state *space, const void *pointer);
/* Has lookups find `stand_in` in the place of an owned node. That is a cell with a note, which becomes an old
 * node with the same payload, and counts in no usage. False without memory. */
bool node_replace(space_state *space, node *owned, node *stand_in);
bool node_is_heir(const space_state *space, const node *subject);

/* Sets `is_in_field`. */
void payload_note_in_field(const space_state *space, node *owner);
/* Records the owner with the memory, so that a pointer into that finds its node. */
void payload_lead_back(const space_state *space, remote_payload remote, const node *owner);
/* Makes `remote` the payload. If the node had a remote one, that is the caller's to free. */
void payload_move(payload_state *payloads, node *owner, remote_payload remote);
/* For a sanitizer, under which gc_size is what was asked for. False, with nothing changed, without memory. */
bool payload_set_exact_size(payload_state *payloads, node *owner, size_t size);

/* For a node that is being freed, while it still has its notes. A remote payload is the caller's to free. */
void payload_forget(payload_state *payloads, const node *owner);

/* node_find, which also keeps a remote payload for node_find_recent. */
node *node_find_and_note(payload_state *payloads, const void *pointer);

/* node_find, for a pointer that is probably to a large payload. */
ALWAYS_INLINE node *node_find_recent(payload_state *payloads, const void *pointer) {
    return pointer == payloads->recent_payload ? payloads->recent_owner
                                               : node_find_and_note(payloads, pointer);
}

ALWAYS_INLINE void payload_forget_if_recent(payload_state *payloads, const node *owner) {
    if (payloads->recent_owner == owner) {
        payloads->recent_payload = NULL;
        payloads->recent_owner = NULL;
    }
}

/* Under a sanitizer, the bytes that follow each payload and that no program may touch. */
static inline size_t payload_redzone(void) {
    return poison_is_watched() ? GRANULE_SIZE : 0;
}

ALWAYS_INLINE node *node_before(const void *payload) {
    return gengc_node_before(payload);
}

/* The low three bits of a pointer in a field may be a tag. */
ALWAYS_INLINE const void *without_tag(uintptr_t pointer) {
    return (const void *)round_down(pointer, 8);
}

/* The header of the cell that an address lies in, or NULL if that is in no block of nodes. Past a block's
 * last cell it gives a header that looks free. */
ALWAYS_INLINE node *cell_around(const address_map_state *map, const void *inside) {
    const cell_id id = id_of(inside);
    const size_class class_index = class_at(map, id);
    if (class_index == 0 || address_of(map, id) != round_down((uintptr_t)inside, GRANULE_SIZE)) {
        return NULL;
    }
    return (node *)(round_down((uintptr_t)inside, BLOCK_SIZE) +
                    cell_index(id, class_index) * class_size[class_index]);
}

/* What the links hold in the header of a medium payload. The payload of an aligned object may start further
 * into the cell. */
enum { MEDIUM_OWNER_LINK, MEDIUM_OFFSET_LINK };

/* The node whose payload starts right after this header, if that is a medium payload's and the node lives.
 * Otherwise NULL. */
ALWAYS_INLINE node *node_after_medium(const address_map_state *map, const node *header) {
    const bool starts_payload =
        node_state(header) == NODE_MEDIUM && header->links[MEDIUM_OFFSET_LINK].bits == 0;
    node *const owner = starts_payload ? cell_at(map, header->links[MEDIUM_OWNER_LINK]) : NULL;
    return owner && !node_is_dead(owner) ? owner : NULL;
}

/* The plain node that this header is, or else what node_after_medium gives. */
ALWAYS_INLINE node *node_after_header(const address_map_state *map, node *header) {
    return node_has(header, NODE_PLAIN) ? header : node_after_medium(map, header);
}

/* Where a remote node says where its payload is. Under a sanitizer only payload.c may read it. */
ALWAYS_INLINE remote_payload *payload_stored_remote(const node *owner) {
    return (remote_payload *)((uintptr_t)owner + sizeof(node));
}

/* payload_move for a medium payload that fills its cell, without a sanitizer. */
ALWAYS_INLINE void payload_move_to_medium(payload_state *payloads, node *owner, node *header,
                                          size_t capacity) {
    assert(!poison_is_watched());
    const bool was_remote = node_has(owner, NODE_REMOTE);
    const size_t before = was_remote ? payload_stored_remote(owner)->capacity : 0;
    usage_change_remote(payloads->usage, owner, before, capacity);
    usage_change_usable(payloads->usage,
                        was_remote ? before : node_cell_size(payloads->space, owner) - sizeof(node),
                        capacity);
    payload_forget_if_recent(payloads, owner);
    owner->state = (owner->state & ~(node_flags)NODE_PLAIN) | NODE_REMOTE;
    *payload_stored_remote(owner) =
        (remote_payload){.address = header + 1, .capacity = (uint32_t)capacity, .is_medium = true};
    *header = (node){.links = {[MEDIUM_OWNER_LINK] = id_of(owner)}, .state = NODE_MEDIUM};
}

/* The cell that a medium payload lies in. */
node *medium_header_of(const space_state *space, remote_payload remote);

/* Gives a grave to a dead node that still has its notes. Without memory it is forgotten. */
void grave_add(grave_state *graves, const payload_state *payloads, const node *dead);
/* The latest grave whose payload had the address, or NULL. */
const grave *grave_at(const grave_state *graves, const void *address);

#endif
