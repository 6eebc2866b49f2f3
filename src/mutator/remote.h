/* Takes and gives back the memory of remote payloads: medium ones from the nursery's supplies, and large ones
 * from its stock or the heap's pages. graph/payload.h ties that memory to a node.
 *
 * It also remembers the address that gc_realloc has moved a payload from, so that a field which still points
 * there can be assigned: `gc_assign(&field, gc_realloc(field, size, NULL))` replaces a link to the same
 * object. A mutator remembers only its latest move. The old memory is withheld meanwhile, or another object
 * could come to lie there, and be taken for the one that moved.
 *
 * If a declared field has ever pointed there, the collector may read that address too. So until the move is
 * forgotten it leads to the node. Even then garbage may still have it, which the program cannot know of. So
 * the memory goes to an heir: a node that is no object, and that lives for as long as such a field does. */
#ifndef GENGC_MUTATOR_REMOTE_H
#define GENGC_MUTATOR_REMOTE_H

#include "mutator/nursery.h"

/* What it costs to free a remote payload. A medium one is a cache miss or two. */
enum { COST_MEDIUM = 2 * COST_COLD, COST_LARGE = COST_RECORD };

typedef enum {
    LEFT_OWN_CELL, /* which the node keeps, so there is nothing to give back */
    LEFT_UNALIGNED_MEDIUM,
    LEFT_OTHER_REMOTE
} left_kind;

/* All zeros is none. */
typedef struct {
    remote_payload left;
    cell_id owner;
    left_kind kind;
    uint32_t count;      /* the owner's, at the move */
    uint32_t reassigned; /* the declared fields of old nodes in which the address has been replaced since */
} move_record;

/* Finalizers may run between a move and the stores that follow it, and make moves of their own. */
typedef struct {
    move_record latest;
    move_record before_finalizer;
} move_state;

/* The address is NULL without memory. Any alignment up to a granule is the same. */
remote_payload remote_take(nursery_state *nursery, page_request request);
/* The capacity that remote_take would give, or for an aligned medium payload or a stocked run at least that.
 */
size_t remote_capacity(page_request request);
/* Changes the capacity of a large payload without copying it, as pages_resize does. The address is NULL if
 * that cannot be done, or if the request is for a medium one. */
remote_payload remote_resize(nursery_state *nursery, remote_payload remote, page_request request);
void remote_give(nursery_state *nursery, remote_payload remote);
/* The parts of remote_take and remote_give that need no lock, for a large payload. Either may fail. */
remote_payload remote_take_stocked(nursery_state *nursery, page_request request);
bool remote_give_to_stock(nursery_state *nursery, remote_payload large);
bool release_payload_any(nursery_state *nursery, node *dead);

/* Withholds what a payload has moved from: its node's cell, a remote payload or, if `is_remapped`, only that
 * one's addresses. The move before has been forgotten. */
void moves_remember(move_state *moves, graph_state *graph, const node *owner, remote_payload left,
                    bool is_remapped);
/* Gives back what the latest move has left. False, with the move still known, without memory for an heir. */
bool moves_forget(move_state *moves, nursery_state *nursery);
/* The node whose payload had this address, or NULL. */
node *moves_find(const move_state *moves, const space_state *space, const void *address);

/* For a store into a declared field of an old node, which replaces `prev`, the value that stood for
 * `removed`. Once the owner's holds have changed in any other way, `reassigned` cannot show that none has the
 * old address. */
ALWAYS_INLINE void moves_note_replaced(move_state *moves, const void *prev, const node *removed) {
    move_record *const last = &moves->latest;
    if (UNLIKELY(last->reassigned < last->count) && removed && id_of(removed).bits == last->owner.bits) {
        const bool is_one_of_them = extent_has((extent){last->left.address, last->left.capacity}, prev) &&
                                    node_count(removed) <= last->count;
        last->reassigned += is_one_of_them;
        last->count = is_one_of_them ? last->count : UINT32_MAX;
    }
}

static inline work_units remote_cost(remote_payload remote) {
    return remote.is_medium ? COST_MEDIUM : COST_LARGE;
}

/* Gives back the memory of a dead node's payload, and erases the node. Returns true if the caller is to give
 * the cell back, and false if the quarantine has taken it. */
ALWAYS_INLINE bool release_payload(nursery_state *nursery, node *dead) {
    if (node_has(dead, NODE_REMOTE) || nursery->graph->quarantine.is_on) {
        return release_payload_any(nursery, dead);
    }
    node_erase(dead);
    return true;
}

/* release_payload, and the cell goes back too. No sweep looks at a frozen block, so its cells must not be
 * used again. */
ALWAYS_INLINE void release_node(nursery_state *nursery, node *dead) {
    const block *const home = block_of(dead);
    if (!release_payload(nursery, dead)) {
        return;
    }
    if (UNLIKELY(home->is_frozen)) {
        pool_give(&nursery->graph->space, dead);
    } else {
        nursery_recycle(nursery, home->size_class, dead);
    }
}

/* Whether moves_replace can give back what the latest move has left. No sweep looks at a frozen block,
 * so its cells must not go into a supply. */
ALWAYS_INLINE bool moves_can_replace(const move_state *moves, const nursery_state *nursery) {
    const move_record *const last = &moves->latest;
    return last->kind == LEFT_OWN_CELL ||
           (last->kind == LEFT_UNALIGNED_MEDIUM &&
            supply_has_room(&nursery->exposed->supplies[nursery_class(nursery, last->left.capacity)]) &&
            (LIKELY(!nursery->graph->space.has_frozen_blocks) || !block_of(last->left.address)->is_frozen));
}

/* moves_forget and moves_remember in one, for a payload that leaves a cell and is not aligned. It touches
 * only the nursery, and so needs no lock. */
ALWAYS_INLINE void moves_replace(move_state *moves, nursery_state *nursery, const node *owner,
                                 remote_payload left) {
    const move_record *const last = &moves->latest;
    if (last->kind == LEFT_UNALIGNED_MEDIUM) {
        nursery_recycle(nursery, nursery_class(nursery, last->left.capacity),
                        node_before(last->left.address));
    }
    moves->latest =
        (move_record){left, id_of(owner), .kind = left.is_medium ? LEFT_UNALIGNED_MEDIUM : LEFT_OWN_CELL};
    if (left.is_medium) {
        node_before(left.address)->state = 0;
    }
}

static inline void moves_enter_finalizer(move_state *moves) {
    *moves = (move_state){.before_finalizer = moves->latest};
}

/* Without memory for an heir, what the finalizer's move has left stays taken for good. */
static inline void moves_leave_finalizer(move_state *moves, nursery_state *nursery) {
    (void)moves_forget(moves, nursery);
    *moves = (move_state){.latest = moves->before_finalizer};
}

/* For a heap that becomes shared. */
static inline void moves_transfer(move_state *to, move_state *from) {
    *to = *from;
    *from = (move_state){0};
}

#endif
