/* Finds the object that a field lies in, and the one that a value stands for. The quick versions answer for
 * the usual cases, and otherwise return false. */
#ifndef GENGC_MUTATOR_PLACE_H
#define GENGC_MUTATOR_PLACE_H

#include "graph/payload.h"
#include "mutator/mutator.h"

typedef enum {
    IN_OBJECT,
    IN_DEAD_OBJECT, /* which waits for its destructor, or is running it */
    IN_NO_OBJECT,   /* but in this heap */
    IN_OTHER_HEAP,
    OUTSIDE_HEAPS
} region;

typedef struct {
    region lies;
    node *owner; /* NULL unless it lies in a living object */
} place;

/* Under the lock of a shared heap, a call may not use another thread's young node. For one of those this has
 * the owner make a checkpoint and returns true, and the caller has to look for the node again. */
bool meet_owner(const mutator_state *mutator, const node *found);

/* The mutator may be no_mutator. */
place place_of(const mutator_state *mutator, const void *address);

static inline place place_of_value(const mutator_state *mutator, const void *value) {
    return place_of(mutator, without_tag((uintptr_t)value));
}

ALWAYS_INLINE bool is_outside_heaps(const void *address) {
    return page_map_find((uintptr_t)address) == NULL;
}

ALWAYS_INLINE bool owner_quickly(const mutator_state *mutator, const void *field, node **owner) {
    const extent newest = mutator->budget.newest;
    if (extent_has(newest, field)) {
        *owner = node_before(newest.address);
        return LIKELY(node_has(*owner, NODE_PLAIN));
    }
    *owner = cell_around(mutator->map, field);
    return LIKELY(*owner) && LIKELY(node_has(*owner, NODE_PLAIN));
}

/* `*found` is NULL for a value that stands for no object. */
ALWAYS_INLINE bool value_quickly(const mutator_state *mutator, const void *value, node **found) {
    *found = NULL;
    if (!value) {
        return true;
    }
    if (is_plain_object(mutator, value)) {
        *found = node_before(value);
        return true;
    }
    return is_outside_heaps(value);
}

#endif
