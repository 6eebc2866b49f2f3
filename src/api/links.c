/* gc_link. The fast path handles plain objects, when the change fits the link cache or a young parent's own
 * slots. */
#include "api/arguments.h"
#include "api/checked_link.h"
#include "api/current.h"
#include "api/stores.h"
#include "api/unlocked.h"
#include "mutator/place.h"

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

static NEVER_INLINE gc_error link_slowly(void *parent, void *prev, void *now) {
    gc_heap *const heap = heap_for_call("gc_link");
    if (!heap) {
        return GC_ERR_NO_HEAP;
    }
    if (!now && guards_cover_destroyed(&heap->mutator.guards, parent)) {
        return GC_OK;
    }
    const gc_error outcome = link_checked(heap, (gengc_store_entry){parent, prev, now}, SCOPE_TAKES_PREV);
    scheduler_after_call(heap);
    return outcome;
}

static NEVER_INLINE gc_error link_unusual(void *parent, void *prev, void *now) {
    return link_less_quickly(current_mutator, (gengc_store_entry){parent, prev, now}, SCOPE_TAKES_PREV)
               ? GC_OK
               : link_slowly(parent, prev, now);
}

/* This is also how a full buffer is emptied, since gc_store calls gc_link when it finds no room. */
static NEVER_INLINE gc_error link_after_stores(void *parent, void *prev, void *now) {
    mutator_state *const mutator = current_mutator;
    stores_apply(mutator->heap);
    if (!link_less_quickly(mutator, (gengc_store_entry){parent, prev, now}, SCOPE_TAKES_PREV)) {
        return link_slowly(parent, prev, now);
    }
    scheduler_after_call(mutator->heap);
    return GC_OK;
}

/* If the young parent survives, the minor has to count its old child, which is likely a cache miss. So this
 * link is charged. Both children are plain, and the scope holds `prev` by now. */
static NEVER_INLINE gc_error link_young_to_old(void *parent, void *prev, void *now) {
    mutator_state *const mutator = current_mutator;
    if (mutator->budget.young_work < COST_COLD || !is_plain_object(mutator, parent) ||
        !node_replace_link(node_before(parent), id_of(prev ? node_before(prev) : NULL),
                           id_of(node_before(now)))) {
        return link_unusual(parent, prev, now);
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
               : link_unusual(parent, prev, now);
}

gc_error gc_link(void *parent, void *prev, void *now) {
    mutator_state *const mutator = current_mutator;
    if (UNLIKELY(stores_are_waiting(&mutator->stores))) {
        return link_after_stores(parent, prev, now);
    }
    if (!is_plain_object(mutator, parent)) {
        if (current_member) {
            return unlocked_link(parent, prev, now);
        }
        return !parent || parent == GC_ROOT ? link_from_root(parent, prev, now, mutator)
                                            : link_unusual(parent, prev, now);
    }
    switch (link_plain_children(mutator, node_before(parent), prev, now)) {
    case LINKED:
        return GC_OK;
    case NEEDS_CHARGE:
        return link_young_to_old(parent, prev, now);
    default:
        return link_unusual(parent, prev, now);
    }
}
