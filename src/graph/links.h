/* Stores the links of nodes, and walks their children. Three links fit in the node. With more, the last
 * points to a spill, which is an array while it is short and a link set after that. Nothing here changes a
 * count. A typed node has no links, and a walk gives the children of its declared fields instead.
 *
 * Many wide parents are filled once and never changed, and most of those die young. So the array of a young
 * parent may grow long, and becomes a set only when it is changed after promotion. That takes a while, and
 * must not happen many times in one flush of the link cache. An old node with a long array is therefore not
 * plain: the call that changes it takes the checked tier, and makes the set itself. A batch of the store
 * buffer is many calls in one, so it makes at most one set, and changes other arrays in place.
 *
 * A link never moves out of a link set. So a walk that stops inside one, as marking does, misses no link that
 * stays. */
#ifndef GENGC_GRAPH_LINKS_H
#define GENGC_GRAPH_LINKS_H

#include "graph/fields.h"
#include "graph/link_set.h"
#include "graph/usage.h"
#include "memory/space.h"

/* Capacities that fill cells of 32, 128 and 4,096 bytes. */
enum { ARRAY_FIRST_CAPACITY = 6, SHORT_ARRAY_MAX = 30, LONG_ARRAY_MAX = 1022 };

/* Reaching one child of a long array. They are fetched dozens at a time, so their cache misses overlap. */
enum { COST_ARRAY_LINK = COST_WARM };
/* Reading one batch of fields, which may be all NULL and lie on a page that was never touched. */
enum { COST_FIELD_BATCH = COST_TABLE };

typedef struct {
    uint32_t length;
    uint32_t capacity; /* both are 0 if the spill is a link set */
    cell_id ids[];
} spill_array;

/* It starts as an array does, with a length and a capacity of 0. So any spill can be read as an array, and a
 * set then looks like an empty one. */
typedef struct {
    uint32_t length;
    uint32_t capacity;
    link_set set;
} spill_set;

/* The graph has one of these, and so has each thread of a shared heap, for the young nodes that it changes
 * without the lock. The pointers tell a function whose meter to charge and where arrays come from. */
typedef struct {
    space_state *space;
    meter_state *meter;
    size_t spilled;   /* links in all spills; a link set counts each child once */
    size_t array_max; /* LONG_ARRAY_MAX, or less under a short max_pause */

    bool keeps_arrays; /* see links_keep_arrays */

    /* Only in that of a thread: arrays come from here, and none becomes a set. */
    record_cache_state *cache;
} link_state;

/* The place of a walk over the links of one node. All zeros is the start. */
typedef struct {
    bool is_past_node;
    link_set_cursor in_spill; /* in a long array or a typed node, its key is an index */
} link_cursor;

static inline void links_limit_arrays(link_state *links, size_t capacity) {
    links->array_max = min_size(capacity, LONG_ARRAY_MAX);
}

/* While this is on, a long array is changed in place, and may grow once past the limit.
 * That is slower for many changes, but no one change takes long. */
static inline void links_keep_arrays(link_state *links, bool keeps) {
    links->keeps_arrays = keeps;
}

/* Adds the links that a thread has counted by itself to the graph's, and gives it the limit on arrays. */
void links_take_over(link_state *links, link_state *of_thread);

/* False, with nothing changed, without memory. */
bool links_add(link_state *links, node *parent, const node *child);
/* False, with nothing changed, if there is no such link. */
bool links_remove(link_state *links, node *parent, const node *child);
/* Turns a long array into a link set, if there is memory for that. */
void links_long_array_to_set(link_state *links, node *parent);
/* Puts `now` in the place of `prev` if the parent has an array with that link, and otherwise returns
 * false. */
bool links_replace_in_array(const space_state *space, const node *parent, const node *prev, const node *now);

/* Begins adding many links at once to a young parent. Gives an array with room for `count` more, or NULL if
 * they do not fit one. The caller writes ids past its length, and tells links_commit how many. */
spill_array *links_reserve(link_state *links, node *parent, size_t count);
void links_commit(link_state *links, node *parent, size_t added);

/* Frees the spill without any regard to the children in it. */
void links_free_spill(link_state *links, node *parent);
/* Hands the link set of a dead node to the caller, who is then to release the children. */
link_set links_take_set(link_state *links, node *parent);

/* The spill of a node that has one, read as an array. */
ALWAYS_INLINE spill_array *links_array(const space_state *space, const node *parent) {
    return cell_at(space_map(space), parent->links[SPILL_LINK]);
}

/* The link set of a node, or NULL. */
ALWAYS_INLINE link_set *links_set(const space_state *space, const node *parent) {
    if (!node_has(parent, NODE_SPILLED) || links_array(space, parent)->capacity != 0) {
        return NULL;
    }
    return &((spill_set *)cell_at(space_map(space), parent->links[SPILL_LINK]))->set;
}

/* link_set_change_bits, for the link set of a node. */
ALWAYS_INLINE bool links_change_bits(link_state *links, link_set *set, const node *prev, const node *now) {
    if (!link_set_change_bits(links->space, set, id_of(prev), id_of(now))) {
        return false;
    }
    links->spilled += (size_t)(now != NULL) - (prev != NULL);
    meter_charge(links->meter, now ? COST_SET_MEMBER : 0);
    return true;
}

ALWAYS_INLINE bool links_are_in_long_array(const space_state *space, const node *parent) {
    return node_has(parent, NODE_SPILLED) && links_array(space, parent)->capacity > SHORT_ARRAY_MAX;
}

/* Adds a link if the parent has an array with room for it, and otherwise returns false. */
ALWAYS_INLINE bool links_append(link_state *links, const node *parent, const node *child) {
    if (!node_has(parent, NODE_SPILLED)) {
        return false;
    }
    spill_array *const array = links_array(links->space, parent);
    if (array->length == array->capacity) {
        return false;
    }
    array->ids[array->length++] = id_of(child);
    links->spilled++;
    meter_charge(links->meter, COST_COLD);
    return true;
}

/* Walking a node's children. Whatever needs them uses FOR_EACH_CHILD, or links_next if it has to stop and
 * resume, so only this module knows where they are stored. */

/* Gives the next batch of links, or false at the end. The first batch has all that are not in a link set, a
 * long array or unmapped fields. Any batch may be empty. */
bool links_next(const space_state *space, const node *parent, link_cursor *cursor, link_batch *batch);

/* How many children a walk meets, or for a typed node at most. */
size_t links_count(const space_state *space, const node *parent);

/* A node with none of these flags has all its children in its inline links. */
enum { NODE_INDIRECT_CHILDREN = NODE_SPILLED | NODE_TYPED };

/* How to walk. It is given as a constant, so each loop is compiled for its own case alone. */
typedef enum {
    CHILDREN_ANY,
    CHILDREN_PREFETCHED,      /* of any node, for a loop that writes to them: fetches each batch beforehand */
    CHILDREN_INLINE,          /* of a node that is known to lack NODE_INDIRECT_CHILDREN */
    CHILDREN_INLINE_REVERSED, /* so that a loop which pushes them on a stack leaves the first on top */
    CHILDREN_MAPPED, /* of a typed node that is not remote, whose fields are all mapped, and that no other
                        thread can write to */
    CHILDREN_MAPPED_REVERSED
} child_order;

typedef struct {
    node *target;
    cell_id id;
    uint64_t times; /* how many links this stands for; a child with several may also be met again */
} child_link;

typedef struct {
    link_cursor cursor;
    link_batch batch;
} child_walk;

ALWAYS_INLINE child_walk *child_walk_start(child_walk *walk) {
    walk->cursor = (link_cursor){0};
    return walk;
}

ALWAYS_INLINE bool child_walk_refill(child_walk *walk, const space_state *space, const node *parent,
                                     child_order order) {
    if (order >= CHILDREN_INLINE) {
        assert(walk->cursor.is_past_node ||
               (order >= CHILDREN_MAPPED ? node_has(parent, NODE_TYPED) && !node_has(parent, NODE_REMOTE) &&
                                               fields_are_mapped(parent)
                                         : !node_has(parent, NODE_INDIRECT_CHILDREN)));
        return !walk->cursor.is_past_node && (walk->cursor.is_past_node = true);
    }
    const bool has_batch = links_next(space, parent, &walk->cursor, &walk->batch);
    for (size_t i = 0; order == CHILDREN_PREFETCHED && has_batch && i < walk->batch.count; i++) {
        __builtin_prefetch(node_at(space, walk->batch.ids[i]), 1);
    }
    return has_batch;
}

/* The place in a batch is an index, or for mapped fields the bits of those that are left. */

ALWAYS_INLINE size_t child_walk_first(const node *parent, child_order order) {
    return order >= CHILDREN_MAPPED ? fields_bits(parent) : 0;
}

ALWAYS_INLINE bool child_walk_has(const child_walk *walk, child_order order, size_t at) {
    return order >= CHILDREN_MAPPED ? at != 0
                                    : at < (order >= CHILDREN_INLINE ? INLINE_LINKS : walk->batch.count);
}

ALWAYS_INLINE size_t child_walk_after(child_order order, size_t at) {
    return order == CHILDREN_MAPPED            ? at & (at - 1)
           : order == CHILDREN_MAPPED_REVERSED ? at ^ (size_t)1 << highest_bit(at)
                                               : at + 1;
}

/* Sets `child` to the one at that place. False for an empty link or field. */
ALWAYS_INLINE bool child_walk_read(const child_walk *walk, const space_state *space, const node *parent,
                                   child_order order, size_t at, child_link *child) {
    if (order >= CHILDREN_MAPPED) {
        const size_t word = order == CHILDREN_MAPPED ? lowest_bit(at) : highest_bit(at);
        node *const target = field_child(space, ((const void *const *)(parent + 1))[word]);
        *child = (child_link){target, id_of(target), 1};
        return target != NULL;
    }
    const bool is_inline = order >= CHILDREN_INLINE;
    const cell_id id = is_inline ? parent->links[order == CHILDREN_INLINE ? at : INLINE_LINKS - 1 - at]
                                 : walk->batch.ids[at];
    if (is_inline && id.bits == 0) {
        return false;
    }
    *child = (child_link){node_at(space, id), id, is_inline ? 1 : walk->batch.times};
    return true;
}

/* Runs the statement that follows for each child of `parent`, with `child` declared as a child_link. The
 * statement may use `continue` and `return`, but not `break`, and must not change the parent's links. */
// NOLINTBEGIN(bugprone-macro-parentheses): `child` is a name that is being declared
#define FOR_EACH_CHILD(child, space, parent, order)                                                          \
    for (child_walk child##_room, *child##_walker = child_walk_start(&child##_room);                         \
         child_walk_refill(child##_walker, space, parent, order);)                                           \
        for (size_t child##_at = child_walk_first(parent, order);                                            \
             child_walk_has(child##_walker, order, child##_at);                                              \
             child##_at = child_walk_after(order, child##_at))                                               \
            for (child_link child, *child##_once = &child;                                                   \
                 child##_once && child_walk_read(child##_walker, space, parent, order, child##_at, &child);  \
                 child##_once = NULL)
// NOLINTEND(bugprone-macro-parentheses)

/* Starts fetching the first few children of any node, for a caller that will soon write to them. */
ALWAYS_INLINE void links_prefetch_children(const space_state *space, const node *parent) {
    for (size_t i = 0; i < INLINE_LINKS && !node_has(parent, NODE_TYPED) && parent->links[i].bits; i++) {
        __builtin_prefetch(node_at(space, parent->links[i]), 1);
    }
}

/* Whether the program may run, and change the links, between two batches of a walk over them. */
static inline bool links_walk_may_pause(const space_state *space, const node *parent) {
    return node_has(parent, NODE_TYPED) || links_set(space, parent) != NULL;
}

/* Whether a walk has more batches than its first. */
static inline bool links_are_wide(const space_state *space, const node *parent) {
    return node_has(parent, NODE_TYPED) ? !fields_are_mapped(parent)
                                        : links_set(space, parent) || links_are_in_long_array(space, parent);
}

#endif
