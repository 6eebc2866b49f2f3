/* A node is the collector's 16 bytes in front of a payload: three inline links, and one word with its count,
 * age and flags. An object is a node with its payload. This module also has the array of nodes that the
 * nursery and the remembered set are made of.
 *
 * The comment on each flag names the module that sets it. The links are written by links.c, and through
 * node_replace_link by hold.c and calls/store.h, or in a typed node by fields.c. The age is raised by
 * collect/minor.c. */
#ifndef GENGC_GRAPH_NODE_H
#define GENGC_GRAPH_NODE_H

#include "base/compiler.h"
#include "base/units.h"
#include "memory/table.h"

#include <assert.h>

enum { INLINE_LINKS = 3, SPILL_LINK = INLINE_LINKS - 1 };

/* An empty link is 0. So is the state of a free cell, and only that. */
typedef gengc_node node;

typedef uint32_t node_flags;

enum {
    /* The inline tier may handle the node: it is not remote, frozen or a container, nor old with a long array
     * of links (links.h). It is set on allocation, and changed by whoever changes one of those. */
    NODE_PLAIN = GENGC_PLAIN,
    /* In the old generation (graph.h). */
    NODE_OLD = GENGC_OLD,
    /* Young, and in the remembered  set. */
    NODE_REMEMBERED = 1 << 2,
    /* The last inline link holds the id of a spill with more links, instead of a child's id (links.c). */
    NODE_SPILLED = 1 << 3,
    /* The payload lies elsewhere, because it is large or aligned, or gc_realloc has moved it (payload.c). */
    NODE_REMOTE = 1 << 4,
    /* It has a finalizer that has yet to run (weak/finalizer.c). */
    NODE_FINALIZER = 1 << 5,
    /* A weak ref, set or map names it (weak/weak.c). */
    NODE_WEAK_VALUE = 1 << 6,
    /* It is the key of an ephemeron (weak/weak.c). */
    NODE_WEAK_KEY = 1 << 7,
    /* It may have a note, or a label that has to be freed with it (metadata.c). */
    NODE_NOTED = GENGC_NOTED,
    /* It is itself a weak ref, set or map, or a table of ephemerons (weak/weak.c). */
    NODE_CONTAINER = 1 << 9,
    /* It is permanent, and so are all its children, so no major needs to scan it (hold.c). */
    NODE_FROZEN = 1 << 10,
    /* It is permanent, and a root of every major (hold.c). */
    NODE_PINNED = 1 << 11,
    /* It has no links, and in their place says which of its fields are declared (fields.c). */
    NODE_TYPED = GENGC_TYPED,
    /* It has a destructor that has yet to run (weak/destructor.c). */
    NODE_DESTRUCTOR = 1 << 13,

    /* The age of a young node is the number of minors that it has survived. */
    NODE_AGE_SHIFT = 14,
    NODE_AGE_ONE = 1 << NODE_AGE_SHIFT,
    NODE_AGE_MASK = 7 * NODE_AGE_ONE,
    /* An old node has no age, so the bit is free to say that it is published, and that its children are not
     * counted yet (epoch.h). */
    NODE_PENDING = NODE_AGE_ONE,
    /* Likewise: it is on a stack of candidates for early freeing (marks.c). */
    NODE_CANDIDATE = 2 * NODE_AGE_ONE,
    /* Likewise: it is promoted, in a shared heap, and nothing but one counted hold has to do with it. A
     * second hold, a finalizer or a weak entry takes the flag away. So whoever ends that hold may free the
     * node without the lock (mutator/lease.h). */
    NODE_SOLE = 4 * NODE_AGE_ONE,
    /* Pending and typed, and no log has its children. So its fields must stay as they are until it has been
     * promoted, which counts them (epoch.h). No old node is in the remembered set. */
    NODE_UNLOGGED = NODE_REMEMBERED,
    /* The whole state of a cell that holds a medium payload and is no node (payload.h). No node gets so old.
     * To a major it looks young, and so is left alone. */
    NODE_MEDIUM = NODE_AGE_MASK,
    /* The state of a dead node that waits for its destructor, but for NODE_REMOTE and NODE_TYPED. It too is
       left alone. */
    NODE_DEAD = NODE_AGE_MASK | NODE_DESTRUCTOR,
    /* The count takes the top bits, so comparing the whole word compares counts. See graph.h. A young
     * node of a shared heap has the number of its thread here. */
    NODE_COUNT_SHIFT = 17,
    NODE_COUNT_ONE = 1 << NODE_COUNT_SHIFT,

    /* Attachments are what a node has outside its cell. Freeing a node with none only gives the cell back. */
    NODE_ATTACHMENTS = NODE_SPILLED | NODE_REMOTE | NODE_FINALIZER | NODE_WEAK_VALUE | NODE_WEAK_KEY |
                       NODE_NOTED | NODE_CONTAINER | NODE_DESTRUCTOR
};

/* A count that reaches this, the highest there is, never changes again. Only a major can then free the
 * node. */
#define NODE_COUNT_STUCK 0xfffe0000U

/* A node that lives by its use count (control.h) is frozen but not old, as no other is. So majors leave it
 * alone, and it is in no list that a minor reads. It has no links, and the number of its class for a count.
 * With NODE_REPLACED, lookups and walks find another node in its place. */
enum { NODE_OWNED = NODE_FROZEN, NODE_REPLACED = NODE_AGE_MASK };

ALWAYS_INLINE uint32_t node_state(const node *subject) {
    return RACING(uint32_t, subject->state);
}

ALWAYS_INLINE uint32_t node_state_acquire(const node *subject) {
    return racing_acquire(&subject->state);
}

ALWAYS_INLINE bool node_has(const node *subject, node_flags any_of) {
    return (node_state(subject) & any_of) != 0;
}

ALWAYS_INLINE void node_set(node *subject, node_flags flags) {
    subject->state |= flags;
}

ALWAYS_INLINE void node_clear(node *subject, node_flags flags) {
    subject->state &= ~flags;
}

/* Sets NODE_PLAIN again unless another flag rules it out. The node is not frozen, and has no long array. */
static inline void node_regain_plain(node *subject) {
    if (!node_has(subject, NODE_REMOTE | NODE_CONTAINER)) {
        node_set(subject, NODE_PLAIN);
    }
}

ALWAYS_INLINE bool node_is_old(const node *subject) {
    return node_has(subject, NODE_OLD);
}

ALWAYS_INLINE bool node_is_owned(const node *subject) {
    return (node_state(subject) & (NODE_OLD | NODE_OWNED)) == NODE_OWNED;
}

/* Whether it is old, and its links are counted. */
ALWAYS_INLINE bool node_is_promoted(const node *subject) {
    return (node_state(subject) & (NODE_OLD | NODE_PENDING)) == NODE_OLD;
}

ALWAYS_INLINE bool node_is_pending(const node *subject) {
    return node_is_old(subject) && !node_is_promoted(subject);
}

ALWAYS_INLINE uint32_t node_count(const node *subject) {
    return subject->state >> NODE_COUNT_SHIFT;
}

ALWAYS_INLINE bool node_is_counted(const node *subject) {
    return subject->state >= NODE_COUNT_ONE;
}

ALWAYS_INLINE bool node_count_is_stuck(const node *subject) {
    return subject->state >= NODE_COUNT_STUCK;
}

ALWAYS_INLINE unsigned node_age(const node *subject) {
    return (subject->state & NODE_AGE_MASK) >> NODE_AGE_SHIFT;
}

ALWAYS_INLINE void node_grow_older(node *subject) {
    assert(!node_is_old(subject) && node_age(subject) + 1 < NODE_MEDIUM >> NODE_AGE_SHIFT);
    subject->state += NODE_AGE_ONE;
}

ALWAYS_INLINE bool node_is_dead(const node *subject) {
    return (node_state(subject) & NODE_DEAD) == NODE_DEAD;
}

/* Whether a cell of a block of nodes holds an object that calls may name. */
ALWAYS_INLINE bool cell_is_node(const node *cell) {
    const uint32_t state = node_state(cell);
    return state != 0 && (state & NODE_AGE_MASK) != NODE_AGE_MASK;
}

/* Turns the header into that of a node which waits for its destructor. Its links are free by now, so one of
 * them chains the queue. */
ALWAYS_INLINE void node_make_dead(node *dead, cell_id next_in_queue) {
    assert(node_has(dead, NODE_DESTRUCTOR) && !node_has(dead, NODE_FINALIZER | NODE_FROZEN | NODE_PINNED));
    *dead = (node){.links = {next_in_queue}, .state = NODE_DEAD | (dead->state & (NODE_REMOTE | NODE_TYPED))};
}

/* Makes the header that of a free cell. A permanent node never dies, and any other only after its
 * finalizer. */
ALWAYS_INLINE void node_erase(node *dead) {
    assert(dead->state != 0 && !node_has(dead, NODE_FINALIZER | NODE_FROZEN | NODE_PINNED));
    dead->state = 0;
}

ALWAYS_INLINE bool node_has_no_links(const node *subject) {
    return (subject->links[0].bits | subject->links[1].bits | subject->links[2].bits) == 0;
}

/* gengc_replace_link. The id of a spill never matches, because a spill is not a node and so cannot be
 * `prev`. */
ALWAYS_INLINE bool node_replace_link(node *parent, cell_id prev, cell_id now) {
    assert(!node_has(parent, NODE_TYPED));
    return gengc_replace_link(parent, prev, now);
}

ALWAYS_INLINE node *node_at(const space_state *space, cell_id id) {
    return cell_at(space_map(space), id);
}

ALWAYS_INLINE size_class node_class(const space_state *space, const node *subject) {
    return class_at(space_map(space), id_of(subject));
}

ALWAYS_INLINE size_t node_cell_size(const space_state *space, const node *subject) {
    return class_size[node_class(space, subject)];
}

/* The key under which side tables keep what they know of the node. */
static inline table_key node_key(const space_state *space, const node *subject) {
    return key_of_cell(space_map(space), subject);
}

/* The node after `previous`, or for NULL the first, among all that have not been freed. NULL at the end. */
node *space_node_after(const space_state *space, const node *previous);
/* The node after `previous` within one block, or for NULL its first. NULL at the end. */
node *block_node_after(const block *owner, const node *previous);

/* An array of nodes that grows only when told to, so that adding to it never fails. All zeros is an empty
 * one. */
typedef struct {
    node **nodes;
    size_t count;
    size_t capacity;
} node_vector;

/* Resizing and reserving return false, with nothing changed, without memory. */
bool node_vector_resize(space_state *space, node_vector *vector, size_t capacity);
bool node_vector_reserve(space_state *space, node_vector *vector, size_t count);

/* Whether an array is large, and so much larger than what it has to hold that it should shrink to twice
 * that. */
static inline bool is_oversized(size_t capacity, size_t needed) {
    return capacity / 8 > max_size(needed, CELL_SIZE_MAX);
}

void node_vector_shrink(space_state *space, node_vector *vector, size_t needed);

ALWAYS_INLINE void node_vector_set_count(node_vector *vector, size_t count) {
    assert(count <= vector->capacity);
    vector->count = count;
}

ALWAYS_INLINE void node_vector_push(node_vector *vector, node *added) {
    assert(vector->count < vector->capacity);
    vector->nodes[vector->count++] = added;
}

/* The remembered set: the young nodes that the next minor starts from. A young node joins it when it gets a
 * count, and a minor adds each young node that it reaches, so the set is the minor's work list too.
 * NODE_REMEMBERED is set in exactly the young nodes that are in it.
 *
 * The nursery keeps room in it for every young node, so adding one never fails, and empties it when a minor
 * ends. */

/* Adds a node unless it is old or in the set already. */
ALWAYS_INLINE void remembered_add(node_vector *remembered, node *subject) {
    if (!node_has(subject, NODE_OLD | NODE_REMEMBERED)) {
        node_set(subject, NODE_REMEMBERED);
        node_vector_push(remembered, subject);
    }
}

/* Once a minor has traced: whether the node survives it. */
ALWAYS_INLINE bool node_is_reached(const node *subject) {
    return node_has(subject, NODE_OLD | NODE_REMEMBERED);
}

/* Taking one node out would need a search. So a node stays when it loses its count or turns old, until this
 * drops all such nodes together. */
static inline void remembered_keep_only_roots(node_vector *remembered) {
    size_t roots = 0;
    for (size_t i = 0; i < remembered->count; i++) {
        node *const member = remembered->nodes[i];
        if (node_is_old(member)) {
            continue;
        }
        if (node_is_counted(member)) {
            remembered->nodes[roots++] = member;
        } else {
            node_clear(member, NODE_REMEMBERED);
        }
    }
    node_vector_set_count(remembered, roots);
}

#endif
