/* Takes and gives back the memory of remote payloads: bodies from the nursery's supplies, and pieces from the
 * heap's pages. graph/payload.h ties that memory to a node. */
#ifndef GENGC_MUTATOR_REMOTE_H
#define GENGC_MUTATOR_REMOTE_H

#include "mutator/mutator.h"

#include <string.h>

enum {
    /* Freeing a body, which is a cache miss or two. */
    COST_MEDIUM = 2 * COST_COLD,
    COST_LARGE = COST_RECORD
};

/* The address is NULL without memory. Any alignment up to a granule is the same. */
remote_payload remote_take(nursery_state *nursery, page_request request);
/* Changes the capacity of a piece without copying it, as pages_resize does. The address is NULL if that
 * cannot be done, or if the request is for a body. */
remote_payload remote_resize(nursery_state *nursery, remote_payload remote, page_request request);
void remote_give(nursery_state *nursery, remote_payload remote);
/* The first withholds what a payload has moved from: its node's cell, a remote payload or, if `is_remapped`,
 * only that one's addresses. The second gives it back, and has to come before the next move. */
void remote_withhold(mutator_state *mutator, const node *owner, remote_payload left, bool is_remapped);
void remote_end_withholding(mutator_state *mutator);

/* The capacity that remote_take would give, or for an aligned body at least that. */
size_t remote_capacity(page_request request);

static inline work_units remote_cost(remote_payload remote) {
    return remote.is_medium ? COST_MEDIUM : COST_LARGE;
}

/* A piece for a node that the fast path is about to make, if the budget has room for both. Otherwise its
 * address is NULL. */
remote_payload remote_take_piece_quickly(mutator_state *mutator, size_t size);

/* Whether remote_move_quickly may take a body of this class, in a call that allocates `bytes` in all. A heap
 * that grants bytes has no quarantine and no sanitizer. */
ALWAYS_INLINE bool remote_can_take_quickly(const mutator_state *mutator, size_class class_index,
                                           size_t bytes) {
    return budget_bytes_after(&mutator->budget, bytes) >= 0 && mutator->budget.young_work >= COST_MEDIUM &&
           supply_free_cells(&mutator->nursery.supplies[class_index]) > 0;
}

/* For gc_realloc of a payload in a cell. It is not worth moving to save less than a quarter, and one that
 * grows gets at least an eighth more. */
ALWAYS_INLINE bool payload_can_stay(size_t capacity, size_t size) {
    return size <= capacity && size >= capacity - capacity / 4;
}

ALWAYS_INLINE size_class class_to_grow_into(const nursery_state *nursery, size_t capacity, size_t size) {
    return nursery_class(nursery, max_size(size, min_size(capacity + capacity / 8, MEDIUM_PAYLOAD_MAX)));
}

/* Whether remote_move_quickly can give back what the last move left. No sweep looks at a frozen block, so its
 * cells must not go into a supply. */
ALWAYS_INLINE bool remote_can_move_quickly(const mutator_state *mutator) {
    const move_record *const last = &mutator->moves.latest;
    const nursery_state *const nursery = &mutator->nursery;
    return last->kind == LEFT_OWN_CELL ||
           (last->kind == LEFT_PLAIN_MEDIUM &&
            supply_has_room(&nursery->supplies[nursery_class(nursery, last->left.capacity)]) &&
            (LIKELY(!mutator->graph->space.has_frozen_blocks) || !block_of(last->left.address)->is_frozen));
}

/* Moves a payload to a larger body, and returns it. The payload is not aligned, and is inline or in a body.
 * `kept` is all its bytes, or 0 for a new node. */
ALWAYS_INLINE void *remote_move_quickly(mutator_state *mutator, meter_state *meter, node *owner,
                                        size_class class_index, size_t kept) {
    nursery_state *const nursery = &mutator->nursery;
    node *const body = nursery_take_cell(nursery, class_index);
    const size_t capacity = nursery->cell_size[class_index] - sizeof *body;
    const bool was_remote = node_has(owner, NODE_REMOTE);
    if (kept > 0) {
        const move_record *const last = &mutator->moves.latest;
        void *const left = was_remote ? payload_stored_remote(owner)->address : owner + 1;
        if (last->kind == LEFT_PLAIN_MEDIUM) {
            nursery_recycle(nursery, nursery_class(nursery, last->left.capacity),
                            node_before(last->left.address));
        }
        moves_note(&mutator->moves,
                   (move_record){{.address = left, .capacity = (uint32_t)kept, .is_medium = was_remote},
                                 id_of(owner),
                                 was_remote ? LEFT_PLAIN_MEDIUM : LEFT_OWN_CELL});
        memcpy(body + 1, left, kept);
    }
    size_t growth = capacity;
    if (was_remote) {
        growth -= kept;
        node_before(payload_stored_remote(owner)->address)->state = 0;
    } else {
        meter_charge(meter, COST_MEDIUM);
        charge_next_minor(&mutator->budget, node_is_old(owner) ? 0 : COST_MEDIUM);
    }
    budget_spend_down_to(&mutator->budget, budget_bytes_after(&mutator->budget, growth));
    payload_move_to_medium(mutator->payloads, owner, body, capacity);
    return body + 1;
}

#endif
