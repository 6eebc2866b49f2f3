/* gc_link. The fast path handles plain objects, when the change fits the link cache or a young parent's own
 * slots. */
#include "api/arguments.h"
#include "api/unlocked.h"
#include "graph/permanent.h"
#include "mutator/link.h"
#include "mutator/place.h"
#include "mutator/scope.h"
#include "weak/weak_set.h"

int gc_owns(const void *pointer) {
    const mutator_state *const mutator = current_mutator;
    if (is_plain_object(mutator, pointer)) {
        return 1;
    }
    if (is_outside_heaps(pointer)) {
        return 0;
    }
    return mutator->graph ? node_find(&mutator->graph->payloads, pointer) != NULL
                          : current_member && unlocked_base(pointer) == pointer;
}

static NEVER_INLINE void *base_slowly(const mutator_state *mutator, const void *pointer) {
    if (current_member) {
        return unlocked_base(pointer);
    }
    const node *const found = place_of(mutator, pointer).owner;
    return found ? payload_of(&mutator->graph->space, found) : NULL;
}

void *gc_base(const void *pointer) {
    const mutator_state *const mutator = current_mutator;
    if (is_plain_object(mutator, pointer)) {
        return gengc_unconst(pointer);
    }
    return is_outside_heaps(pointer) ? NULL : base_slowly(mutator, pointer);
}

/* `prev` is not checked, because a former member of a weak set may have been freed by now. */
static gc_error link_weakly(gc_heap *heap, weak_container *set, const void *prev, node *added) {
    const node *const removed = prev ? node_find(&heap->graph.payloads, prev) : NULL;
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
static gc_error link_any(gc_heap *heap, void *parent, void *prev, void *now) {
    node *const owner = parent ? parent_argument(heap, "gc_link", parent) : heap->graph.root;
    node *const added = now ? object_argument(heap, "gc_link", "now", now) : NULL;
    if (!owner && added) {
        node_pin(&heap->graph, added);
    }
    if (!owner || (now && !added)) {
        return GC_ERR_POINTER;
    }
    if (prev == now) {
        return GC_OK;
    }
    if (node_is_weak(owner, WEAK_SET)) {
        return link_weakly(heap, weak_payload_of(owner)->container, prev, added);
    }
    node *const removed = prev ? object_argument(heap, "gc_link", "prev", prev) : NULL;
    if (removed) {
        scope_hold(&heap->mutator.stacks, removed);
    }
    const gc_error outcome = removed || added ? mutator_link(&heap->mutator, owner, removed, added) : GC_OK;
    return prev && !removed ? GC_ERR_POINTER : outcome;
}

static NEVER_INLINE gc_error link_slowly(void *parent, void *prev, void *now) {
    gc_heap *const heap = heap_for_call("gc_link");
    if (!heap) {
        return GC_ERR_NO_HEAP;
    }
    if (!now && is_being_destroyed(&heap->mutator.guards, parent)) {
        return GC_OK;
    }
    const gc_error outcome = link_any(heap, parent, prev, now);
    scheduler_after_call(heap);
    return outcome;
}

/* For objects that are not plain, and for young parents with many links. */
static NEVER_INLINE gc_error link_less_quickly(void *parent, void *prev, void *now) {
    mutator_state *const mutator = current_mutator;
    node *const owner = !parent || parent == GC_ROOT ? mutator->root : any_node(mutator, parent);
    node *const removed = prev ? any_node(mutator, prev) : NULL;
    node *const added = now ? any_node(mutator, now) : NULL;
    if (!owner || prev == now || (now && !added) ||
        (prev && (!removed || !stack_has_room(mutator->stacks.current))) ||
        !link_any_fast(mutator, owner, removed, added)) {
        return link_slowly(parent, prev, now);
    }
    if (removed) {
        stack_push(mutator->stacks.current, removed);
    }
    return GC_OK;
}

/* If the young parent survives, the minor has to count its old child, which is likely a cache miss. So this
 * link is charged. Both children are plain, and the scope holds `prev` by now. */
static NEVER_INLINE gc_error link_young_to_old(void *parent, void *prev, void *now) {
    mutator_state *const mutator = current_mutator;
    if (mutator->budget.young_work < COST_COLD || !is_plain_object(mutator, parent) ||
        !node_replace_link(node_before(parent), id_of(prev ? node_before(prev) : NULL),
                           id_of(node_before(now)))) {
        return link_less_quickly(parent, prev, now);
    }
    charge_next_minor(&mutator->budget, COST_COLD);
    return GC_OK;
}

typedef enum { LINKED, NEEDS_CHARGE, NEEDS_SLOW_PATH } link_attempt;

ALWAYS_INLINE link_attempt link_to_plain(mutator_state *mutator, node *owner, node *prev, const void *now) {
    if (!is_plain_object(mutator, now)) {
        return NEEDS_SLOW_PATH;
    }
    if (!node_is_old(owner) && UNLIKELY(node_is_old(node_before(now)))) {
        return NEEDS_CHARGE;
    }
    return LIKELY(link_fast(mutator, owner, prev, node_before(now))) ? LINKED : NEEDS_SLOW_PATH;
}

/* The scope takes `prev`, so that the program can go on using it. If this then gives up, the slow path has
 * the scope take it again, which does no harm. */
ALWAYS_INLINE link_attempt link_plain_children(mutator_state *mutator, node *owner, const void *prev,
                                               const void *now) {
    if (!prev) {
        return link_to_plain(mutator, owner, NULL, now);
    }
    if (UNLIKELY(prev == now || !is_plain_object(mutator, prev) ||
                 !stack_has_room(mutator->stacks.current))) {
        return NEEDS_SLOW_PATH;
    }
    stack_push(mutator->stacks.current, node_before(prev));
    /* Reading the owner's flags again is cheaper than keeping them, which would need one register too
     * many. */
    FORGET_LOADED_VALUES();
    if (!now) {
        return LIKELY(link_fast(mutator, owner, node_before(prev), NULL)) ? LINKED : NEEDS_SLOW_PATH;
    }
    return link_to_plain(mutator, owner, node_before(prev), now);
}

static NEVER_INLINE gc_error link_from_root(void *parent, void *prev, void *now, mutator_state *mutator) {
    return LIKELY(link_plain_children(mutator, mutator->root, prev, now) == LINKED)
               ? GC_OK
               : link_less_quickly(parent, prev, now);
}

gc_error gc_link(void *parent, void *prev, void *now) {
    mutator_state *const mutator = current_mutator;
    if (!is_plain_object(mutator, parent)) {
        if (current_member) {
            return unlocked_link(parent, prev, now);
        }
        return !parent || parent == GC_ROOT ? link_from_root(parent, prev, now, mutator)
                                            : link_less_quickly(parent, prev, now);
    }
    switch (link_plain_children(mutator, node_before(parent), prev, now)) {
    case LINKED:
        return GC_OK;
    case NEEDS_CHARGE:
        return link_young_to_old(parent, prev, now);
    default:
        return link_less_quickly(parent, prev, now);
    }
}
