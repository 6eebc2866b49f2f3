#include "api/checked_link.h"

#include "api/arguments.h"
#include "graph/hold.h"
#include "mutator/stack.h"
#include "weak/containers.h"

/* `prev` is not checked, because a former member of a weak set may have been freed by now. */
static gc_error link_weakly(gc_heap *heap, weak_container *set, const void *prev, node *added) {
    const node *const removed = prev ? replaced_object(heap, prev) : NULL;
    if (added && !UNTIL_ROOM_IS_MADE(heap, weak_set_add(&heap->weak, &heap->mutator, set, added))) {
        return report_no_memory(heap, "gc_link", "a member of a weak set");
    }
    if (removed) {
        weak_set_remove(&heap->weak, set, removed);
    }
    return GC_OK;
}

/* A mistake must not make a pointer dangle. So with a bad `now` nothing is removed, and with a bad parent or
 * `prev`, a good `now` is still kept alive. */
gc_error link_checked(gc_heap *heap, gengc_store_entry change, replaced_child hold) {
    node *const owner = change.parent ? parent_argument(heap, "gc_link", change.parent) : heap->graph.root;
    node *const added = change.now ? object_argument(heap, "gc_link", "now", change.now) : NULL;
    if (!owner && added) {
        node_pin(&heap->graph, added);
    }
    if (!owner || (change.now && !added)) {
        return GC_ERR_POINTER;
    }
    if (change.prev == change.now) {
        return GC_OK;
    }
    if (node_is_weak(owner, WEAK_SET)) {
        return link_weakly(heap, weak_payload_of(owner)->container, change.prev, added);
    }
    node *const removed = change.prev ? replaced_argument(heap, "gc_link", "prev", change.prev) : NULL;
    if (removed && removed == added) {
        return GC_OK;
    }
    if (removed && hold == SCOPE_TAKES_PREV) {
        scope_hold(&heap->mutator.stacks, removed);
    }
    const gc_error outcome = removed || added ? mutator_link(&heap->mutator, owner, removed, added) : GC_OK;
    return change.prev && !removed ? GC_ERR_POINTER : outcome;
}
