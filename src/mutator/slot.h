/* What the second word of a gc_slot means. A slot is a pointer that keeps its own hold, and is what
 * gengc::ptr is made of. The word is 0, or the address of a root, or for a slot inside an object the node
 * that it links. */
#ifndef GENGC_MUTATOR_SLOT_H
#define GENGC_MUTATOR_SLOT_H

#include "mutator/mutator.h"

/* No address has these high bits, so `verify` can find the slots in a payload. */
#define SLOT_LINK_TAG ((uintptr_t)0x6763 << 48)

ALWAYS_INLINE bool slot_is_link(uintptr_t hold) {
    return hold >= SLOT_LINK_TAG;
}

ALWAYS_INLINE bool slot_is_root(uintptr_t hold) {
    return hold != 0 && !slot_is_link(hold);
}

ALWAYS_INLINE uintptr_t slot_link_to(const node *child) {
    return child ? (uintptr_t)child + SLOT_LINK_TAG : 0;
}

/* The hold is a link or 0. */
ALWAYS_INLINE node *slot_child(uintptr_t hold) {
    return (node *)(hold & (((uintptr_t)1 << 48) - GRANULE_SIZE));
}

/* The node of the mutator's heap that a slot holds, whichever thread has made its root. NULL if there is
 * none, or if the slot is a member of the object that is being destroyed. */
node *slot_held_in(const mutator_state *mutator, const gc_slot *slot);

/* Sets GC_SLOT_DEAD in each slot of a dead object, so that following one is reported. */
void slots_mark_dead(const address_map_state *map, extent payload);

#endif
