/* One change of a link, given as the program's pointers, with the checks of those. gc_link and the stores of
 * gc_store both come here when their fast paths fail. */
#ifndef GENGC_API_CHECKED_LINK_H
#define GENGC_API_CHECKED_LINK_H

#include "collect/heap.h"
#include "mutator/link.h"

/* Who holds the child that a change replaces. Nothing does if the scope of the change has ended meanwhile. */
typedef enum { SCOPE_TAKES_PREV, NOTHING_TAKES_PREV } replaced_child;

/* For objects that are not plain, and for young parents with many links. False, with nothing changed, if it
 * takes link_checked. */
ALWAYS_INLINE bool link_less_quickly(mutator_state *mutator, gengc_store_entry change, replaced_child hold) {
    node *const owner =
        !change.parent || change.parent == GC_ROOT ? mutator->root : any_node(mutator, change.parent);
    node *const removed = change.prev ? any_node(mutator, change.prev) : NULL;
    node *const added = change.now ? any_node(mutator, change.now) : NULL;
    if (!owner || (change.now && !added)) {
        return false;
    }
    if (change.prev == change.now) {
        return true;
    }
    if ((change.prev && (!removed || !stack_has_room(mutator->stacks.current))) ||
        !link_any_fast(mutator, owner, removed, added)) {
        return false;
    }
    if (removed && hold == SCOPE_TAKES_PREV) {
        stack_push(mutator->stacks.current, removed);
    }
    return true;
}

/* Any change at all. Errors are reported. */
gc_error link_checked(gc_heap *heap, gengc_store_entry change, replaced_child hold);

#endif
