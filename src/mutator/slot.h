/* What the second word of a gc_slot means. A slot is a pointer that keeps its own hold, and is what
 * gengc::ptr is made of. The word is 0, or the address of a root, or for a slot inside an object the node
 * that it links. */
#ifndef GENGC_MUTATOR_SLOT_H
#define GENGC_MUTATOR_SLOT_H

#include "graph/handle.h"

/* No address has these high bits, so `verify` can find the slots in a payload. */
#define SLOT_LINK_TAG ((uintptr_t)0x6763 << 48)

ALWAYS_INLINE bool slot_is_link(uintptr_t hold) {
    return hold >= SLOT_LINK_TAG;
}

ALWAYS_INLINE uintptr_t slot_link_to(const node *child) {
    return child ? (uintptr_t)child + SLOT_LINK_TAG : 0;
}

/* The hold is a link or 0. */
ALWAYS_INLINE node *slot_child(uintptr_t hold) {
    return (node *)(hold & (((uintptr_t)1 << 48) - GRANULE_SIZE));
}

/* Sets GC_SLOT_DEAD in each slot of a dead object, so that following one is reported. */
void slots_mark_dead(const address_map_state *map, extent payload);

#endif
