/* The fast path of allocation: it takes a cell and gives it to its holder, or changes nothing. */
#ifndef GENGC_API_TAKE_H
#define GENGC_API_TAKE_H

#include "graph/payload.h"
#include "mutator/link.h"

#include <string.h>

/* Who is to hold the new node. With TO_CALLER, the caller sees to that. */
typedef enum { TO_SCOPE, TO_OWNER, TO_CALLER } taker;

/* Returns false, with nothing changed, if that needs a slow path. */
ALWAYS_INLINE bool give_fast(mutator_state *mutator, taker who, node *owner, node *fresh) {
    if (who != TO_SCOPE) {
        return who == TO_CALLER || link_fast(mutator, owner, NULL, fresh);
    }
    if (UNLIKELY(!stack_has_room(mutator->stacks.current))) {
        return false;
    }
    stack_push(mutator->stacks.current, fresh);
    return true;
}

ALWAYS_INLINE bool take_for(mutator_state *mutator, size_t size, taker who, node *owner, void **object) {
    const size_class class_index = nursery_class(&mutator->nursery, size);
    cell_supply *const supply = mutator->nursery.supplies + class_index;
    const ptrdiff_t bytes_left =
        budget_bytes_after(&mutator->budget, mutator->nursery.cell_size[class_index]);
    node **const next = supply->next;
    if (UNLIKELY(bytes_left < 0 || next == supply->limit)) {
        return false;
    }
    node *const fresh = *next;
    if (UNLIKELY(!give_fast(mutator, who, owner, fresh))) {
        return false;
    }
    budget_spend_down_to(&mutator->budget, bytes_left);
    supply_take(supply, next, fresh, NODE_PLAIN);
    *object = fresh + 1;
    return true;
}

/* For a payload from the fast path, which has room for whole granules. A small one is not worth a call of
 * memset. */
ALWAYS_INLINE void *zeroed(void *object, size_t size) {
    if (size > 4 * GRANULE_SIZE) {
        return memset(object, 0, size);
    }
    char *const bytes = object;
    const size_t last = round_down(size - (size > 0), GRANULE_SIZE);
    memset(bytes, 0, GRANULE_SIZE);
    memset(bytes + last, 0, GRANULE_SIZE);
    if (size > 2 * GRANULE_SIZE) {
        memset(bytes + GRANULE_SIZE, 0, 2 * GRANULE_SIZE);
    }
    return object;
}

#endif
