/* Takes and gives back the memory of remote payloads: bodies from the nursery's supplies, and pieces from the
 * heap's pages. graph/payload.h ties that memory to a node. */
#ifndef GENGC_MUTATOR_REMOTE_H
#define GENGC_MUTATOR_REMOTE_H

#include "mutator/mutator.h"

#include <string.h>

enum {
    /* Freeing a body, which is a cache miss or two. */
    COST_BODY = 2 * COST_COLD,
    COST_PIECE = COST_RECORD
};

/* The address is NULL without memory. Any alignment up to a granule is the same. */
remote_payload remote_take(nursery_state *nursery, page_request request);
/* Changes the capacity of a piece without copying it, as pages_resize does. The address is NULL if that
 * cannot be done, or if the request is for a body. */
remote_payload remote_resize(nursery_state *nursery, remote_payload remote, page_request request);
void remote_give(nursery_state *nursery, remote_payload remote);

/* The capacity that remote_take would give, or for an aligned body at least that. */
size_t remote_capacity(page_request request);

static inline work_units remote_cost(remote_payload remote) {
    return remote.is_in_body ? COST_BODY : COST_PIECE;
}

/* A piece for a node that the fast path is about to make, if the budget has room for both. Otherwise its
 * address is NULL. */
remote_payload remote_take_piece_quickly(mutator_state *mutator, size_t size);

/* Whether remote_move_quickly may take a body of this class, in a call that allocates `bytes` in all. A heap
 * that grants bytes has no quarantine and no sanitizer. */
ALWAYS_INLINE bool remote_can_take_quickly(const mutator_state *mutator, size_class class_index,
                                           size_t bytes) {
    return budget_bytes_after(&mutator->budget, bytes) >= 0 && mutator->budget.young_work >= COST_BODY &&
           supply_free_cells(&mutator->nursery.supplies[class_index]) > 0;
}

/* For gc_realloc of a payload in a cell. It is not worth moving to save less than a quarter, and one that
 * grows gets at least an eighth more. */
ALWAYS_INLINE bool payload_can_stay(size_t capacity, size_t size) {
    return size <= capacity && size >= capacity - capacity / 4;
}

ALWAYS_INLINE size_class class_to_grow_into(const nursery_state *nursery, size_t capacity, size_t size) {
    return nursery_class(nursery, max_size(size, min_size(capacity + capacity / 8, SMALL_PAYLOAD_MAX)));
}

/* Moves a payload to a larger body, and returns it. The payload is not aligned, and is inline or in a body.
 * `kept` is all its bytes, or 0 for a new node. */
ALWAYS_INLINE void *remote_move_quickly(mutator_state *mutator, meter_state *meter, node *owner,
                                        size_class class_index, size_t kept) {
    nursery_state *const nursery = &mutator->nursery;
    node *const body = nursery_take_cell(nursery, class_index);
    const size_t capacity = nursery->cell_size[class_index] - sizeof *body;
    size_t growth = capacity;
    if (node_has(owner, NODE_REMOTE)) {
        node *const left = node_before(stored_remote(owner)->address);
        growth -= kept;
        memcpy(body + 1, left + 1, kept);
        left->state = 0;
        nursery_recycle(nursery, nursery_class(nursery, kept), left);
    } else {
        memcpy(body + 1, owner + 1, kept);
        meter_charge(meter, COST_BODY);
        charge_next_minor(&mutator->budget, node_is_old(owner) ? 0 : COST_BODY);
    }
    budget_spend_down_to(&mutator->budget, budget_bytes_after(&mutator->budget, growth));
    payload_move_to_body(mutator->payloads, owner, body, capacity);
    return body + 1;
}

#endif
