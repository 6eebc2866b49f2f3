/* Where a node's payload is, and which node a program's pointer names.
 *
 * A payload usually follows its node. One that is large, or that gc_realloc has moved, is remote: it lies in
 * raw memory, and the node's own cell says where. A node never moves, so links and handles to it stay
 * valid. */
#ifndef GENGC_GRAPH_PAYLOAD_H
#define GENGC_GRAPH_PAYLOAD_H

#include "graph/notes.h"
#include "memory/poison.h"
#include "memory/quarantine.h"

typedef struct {
    space_state *space;
    usage_state *usage;
    note_state *notes;
    quarantine_state *quarantine;
    table remote_nodes; /* by the address of the payload */
    /* The last remote payload that was used as a parent. A large table is often the parent many times in a
     * row. */
    const void *recent_payload;
    node *recent_owner;
} payload_state;

typedef struct {
    void *address;
    size_t capacity;
} extent;

/* `payloads` is all zeros. */
void payloads_init(payload_state *payloads, note_state *notes, quarantine_state *quarantine);

extent payload_extent(const space_state *space, const node *owner);
void *payload_of(const space_state *space, const node *owner);
/* The bytes that the program may use. */
size_t payload_size(const payload_state *payloads, const node *owner);
/* The bytes that an object takes outside its cell: a remote payload, and external bytes. */
size_t payload_beyond_cell(const payload_state *payloads, const node *owner);

/* The node whose payload starts at `pointer`, or NULL. The pointer may have any value. */
node *node_find(const payload_state *payloads, const void *pointer);
/* The same for remote payloads only. */
node *node_of_remote(const payload_state *payloads, const void *pointer);

/* These two change nothing when they return false, which is without memory. The first makes `remote` the
 * payload, and frees any remote one before it. The second is for a sanitizer, under which gc_size is what was
 * asked for. */
bool payload_move(payload_state *payloads, node *owner, extent remote);
bool payload_set_exact_size(payload_state *payloads, node *owner, size_t size);

/* For a node that is being freed, while it still has its notes. */
void payload_free(payload_state *payloads, const node *owner);

/* node_of_remote, for a parent. */
ALWAYS_INLINE node *node_of_remote_parent(payload_state *payloads, const void *parent) {
    if (parent != payloads->recent_payload) {
        payloads->recent_owner = node_of_remote(payloads, parent);
        payloads->recent_payload = payloads->recent_owner ? parent : NULL;
    }
    return payloads->recent_owner;
}

/* Under a sanitizer, the bytes that follow each payload and that no program may touch. */
static inline size_t payload_redzone(void) {
    return poison_is_watched() ? GRANULE_SIZE : 0;
}

ALWAYS_INLINE node *node_before(const void *payload) {
    return (node *)((uintptr_t)payload - sizeof(node));
}

#endif
