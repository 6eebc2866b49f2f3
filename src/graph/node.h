/* A node is the 16 bytes in front of a payload: three links, then its count, age and flags. */
#ifndef GENGC_GRAPH_NODE_H
#define GENGC_GRAPH_NODE_H

#include "memory/space.h"

enum { INLINE_LINKS = 3, SPILL_SLOT = INLINE_LINKS - 1 };

typedef struct {
    cell_id links[INLINE_LINKS]; /* 0 is an empty slot */
    uint32_t state;              /* 0 in a free cell, and only there */
} node;

enum {
    /* The payload follows the node, and no call needs to treat it specially. Fast paths test this alone. */
    NODE_PLAIN = 1 << 0,
    NODE_OLD = 1 << 1,
    /* Young: in the remembered set, which during a minor is all that it has reached. Old: among the
     * candidates for early freeing. */
    NODE_LISTED = 1 << 2,
    /* The last slot names a spill, which holds more links. No child has that id, so a search passes it by. */
    NODE_SPILLED = 1 << 3,
    /* The payload is elsewhere, because it is large or gc_realloc moved it. */
    NODE_REMOTE = 1 << 4,
    /* These four say that a side table has a record of the node. */
    NODE_FINALIZER = 1 << 5,
    NODE_WEAK_VALUE = 1 << 6,
    NODE_WEAK_KEY = 1 << 7,
    NODE_NOTED = 1 << 8,
    NODE_CONTAINER = 1 << 9,
    /* Permanent, and links only to what is permanent, so no major scans it. */
    NODE_FROZEN = 1 << 10,
    /* Permanent, and a root of every major. */
    NODE_PINNED = 1 << 11,
    /* verify has reported a missed link to it, and has not seen it reachable since. */
    NODE_REPORTED = 1 << 12,

    NODE_AGE_SHIFT = 13,
    NODE_AGE_ONE = 1 << NODE_AGE_SHIFT,
    NODE_AGE_MASK = 7 * NODE_AGE_ONE,
    NODE_COUNT_SHIFT = 16,
    NODE_COUNT_ONE = 1 << NODE_COUNT_SHIFT,

    /* Freeing a node with none of these is just giving its cell back. */
    NODE_ATTACHMENTS = NODE_SPILLED | NODE_REMOTE | NODE_FINALIZER | NODE_WEAK_VALUE | NODE_WEAK_KEY |
                       NODE_NOTED | NODE_CONTAINER
};

/* A count that reaches this stays there, and only a major can free the node. */
#define NODE_COUNT_STUCK 0xffff0000U

ALWAYS_INLINE bool node_has(const node *subject, uint32_t flags) {
    return (subject->state & flags) != 0;
}

ALWAYS_INLINE void node_clear(node *subject, uint32_t flags) {
    subject->state &= ~flags;
}

ALWAYS_INLINE bool node_is_old(const node *subject) {
    return node_has(subject, NODE_OLD);
}

ALWAYS_INLINE uint32_t node_count(const node *subject) {
    return subject->state >> NODE_COUNT_SHIFT;
}

ALWAYS_INLINE unsigned node_age(const node *subject) {
    return (subject->state & NODE_AGE_MASK) >> NODE_AGE_SHIFT;
}

ALWAYS_INLINE bool node_has_no_links(const node *subject) {
    return (subject->links[0].bits | subject->links[1].bits | subject->links[2].bits) == 0;
}

/* Puts `now` in an inline slot that holds `prev`, if there is one. An empty slot holds id 0, which is the id
 * of NULL, so this adds, removes and replaces alike. */
ALWAYS_INLINE bool node_replace_link(node *parent, cell_id prev, cell_id now) {
    if (parent->links[0].bits == prev.bits) {
        parent->links[0] = now;
    } else if (parent->links[1].bits == prev.bits) {
        parent->links[1] = now;
    } else if (LIKELY(parent->links[2].bits == prev.bits)) {
        parent->links[2] = now;
    } else {
        return false;
    }
    return true;
}

#endif
