/* Remembers the addresses that gc_realloc has moved a payload from, so that a field which still points there
 * can be assigned: `gc_assign(&field, gc_realloc(field, size, NULL))` replaces a link to the same object.
 *
 * A mutator remembers only its latest move. The old memory is withheld meanwhile, or another object could
 * come to lie there, and be taken for the one that moved. remote.h gives it back. */
#ifndef GENGC_MUTATOR_MOVES_H
#define GENGC_MUTATOR_MOVES_H

#include "graph/payload.h"

typedef enum {
    LEFT_OWN_CELL, /* which the node keeps, so there is nothing to give back */
    LEFT_PLAIN_MEDIUM,
    LEFT_OTHER_REMOTE,
    LEFT_ADDRESSES /* of a mapping whose pages have moved along */
} left_kind;

/* All zeros is none. */
typedef struct {
    remote_payload left;
    cell_id owner;
    left_kind kind;
} move_record;

/* Finalizers may run between a move and the stores that follow it, and make moves of their own. */
typedef struct {
    move_record latest;
    move_record before_finalizer;
} move_state;

/* The one before has been given back. */
ALWAYS_INLINE void moves_note(move_state *moves, move_record made) {
    moves->latest = made;
}

static inline void moves_enter_finalizer(move_state *moves) {
    *moves = (move_state){.before_finalizer = moves->latest};
}

/* The finalizer's own has been given back. */
static inline void moves_leave_finalizer(move_state *moves) {
    *moves = (move_state){.latest = moves->before_finalizer};
}

/* For a heap that becomes shared. */
static inline void moves_hand_over(move_state *to, move_state *from) {
    *to = *from;
    *from = (move_state){0};
}

/* The node may have been freed since the move. Its cell is not withheld, so a node of another size may lie at
 * that place by now. */
static inline node *move_from(const space_state *space, const move_record *record, const void *address) {
    if (!extent_has((extent){record->left.address, record->left.capacity}, address) ||
        !id_is_node_cell(space_map(space), record->owner)) {
        return NULL;
    }
    node *const owner = node_at(space, record->owner);
    const bool is_owners =
        record->kind != LEFT_OWN_CELL || (uintptr_t)address - (uintptr_t)owner < node_cell_size(space, owner);
    return is_owners && cell_is_node(owner) ? owner : NULL;
}

/* The node whose payload had this address, or NULL. */
static inline node *moves_find(const space_state *space, const move_state *moves, const void *address) {
    node *const latest = move_from(space, &moves->latest, address);
    return latest ? latest : move_from(space, &moves->before_finalizer, address);
}

#endif
