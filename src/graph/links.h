/* Stores the links of nodes. Three fit in the node. With more, the last slot points to a spill, which is an
 * array while it is short and a link set after that. Nothing here changes a count.
 *
 * Many wide parents are filled once and never changed, and most of those die young. So the array of a young
 * parent may grow long, and becomes a set only when it is changed after promotion. That takes a while, and
 * must not happen many times in one flush of the link cache. An old node with a long array is therefore not
 * plain: the call that changes it takes the slow path, and makes the set itself. A batch of the store
 * buffer is many calls in one, so it makes at most one set, and changes other arrays in place.
 *
 * A link never moves out of a link set. So a walk that stops inside one, as marking does, misses no link that
 * stays. */
#ifndef GENGC_GRAPH_LINKS_H
#define GENGC_GRAPH_LINKS_H

#include "graph/link_set.h"
#include "graph/node.h"
#include "memory/space.h"

/* Capacities that fill cells of 32, 128 and 4,096 bytes. */
enum { ARRAY_FIRST_CAPACITY = 6, SHORT_ARRAY_MAX = 30, LONG_ARRAY_MAX = 1022 };

/* Visiting one child of a long array. They are fetched dozens at a time, so their cache misses overlap. */
enum { COST_ARRAY_LINK = COST_WARM };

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

typedef struct {
    space_state *space;
    meter_state *meter;
    size_t spilled;    /* links in all spills; a link set counts each child once */
    size_t array_max;  /* LONG_ARRAY_MAX, or less under a short max_pause */
    bool keeps_arrays; /* see links_keep_arrays */
    /* For a member of a shared heap, which has no lock: arrays come from here, and none becomes a set. */
    record_cache_state *cache;
} link_state;

/* The place of a walk over the links of one node. All zeros is the start. */
typedef struct {
    bool is_past_node;
    link_set_cursor in_spill; /* in a long array, its key is the index */
} link_cursor;

/* `links` is all zeros. */
void links_init(link_state *links, space_state *space, meter_state *meter);
void links_limit_arrays(link_state *links, size_t capacity);
/* While this is on, a long array is changed in place, and may grow once past the limit.
 * That is slower for many changes, but no one change takes long. */
void links_keep_arrays(link_state *links, bool keeps);
void links_use_cache(link_state *links, record_cache_state *cache);
/* Adds the links that a member has counted by itself, and gives it the limit on arrays. */
void links_take_over(link_state *links, link_state *members);

/* These change nothing when they return false: the first without memory, the second if there is no such
 * link. */
bool links_add(link_state *links, node *parent, const node *child);
bool links_remove(link_state *links, node *parent, const node *child);
/* Turns a long array into a link set, if there is memory for that. */
void links_prepare_for_changes(link_state *links, node *parent);
/* Puts `now` in the place of `prev` if the parent has an array with that link, and otherwise returns
 * false. */
bool links_replace_in_array(const space_state *space, const node *parent, const node *prev, const node *now);

/* For adding many links at once to a young parent. The first gives an array with room for `count` more, or
 * NULL if they do not fit one. The caller writes `added` ids past its length, and makes the second call. */
spill_array *links_reserve(link_state *links, node *parent, size_t count);
void links_commit(link_state *links, node *parent, size_t added);

/* Gives the next batch of links, or false at the end. The first batch has all that are not in a link set or a
 * long array, and may be empty. */
bool links_next(const space_state *space, const node *parent, link_cursor *cursor, link_batch *batch);
/* How many ids such a walk gives. */
size_t links_count(const space_state *space, const node *parent);

/* These two are for a dead node. The second hands its link set to the caller, who is then to release the
 * children. */
void links_free_spill(link_state *links, node *parent);
link_set links_take_set(link_state *links, node *parent);

static inline void batch_prefetch(const space_state *space, const link_batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        __builtin_prefetch(node_at(space, batch->ids[i]), 1);
    }
}

/* The node has a spill. */
ALWAYS_INLINE spill_array *array_of(const space_state *space, const node *parent) {
    return cell_at(&space->map, parent->links[SPILL_LINK]);
}

/* The link set of a node, or NULL. */
ALWAYS_INLINE link_set *links_set(const space_state *space, const node *parent) {
    if (!node_has(parent, NODE_SPILLED) || array_of(space, parent)->capacity != 0) {
        return NULL;
    }
    return &((spill_set *)cell_at(&space->map, parent->links[SPILL_LINK]))->set;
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
    return node_has(parent, NODE_SPILLED) && array_of(space, parent)->capacity > SHORT_ARRAY_MAX;
}

/* Adds a link if the parent has an array with room for it, and otherwise returns false. */
ALWAYS_INLINE bool links_append(link_state *links, const node *parent, const node *child) {
    if (!node_has(parent, NODE_SPILLED)) {
        return false;
    }
    spill_array *const array = array_of(links->space, parent);
    if (array->length == array->capacity) {
        return false;
    }
    array->ids[array->length++] = id_of(child);
    links->spilled++;
    meter_charge(links->meter, COST_COLD);
    return true;
}

#endif
