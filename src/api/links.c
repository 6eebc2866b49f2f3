#include "api/fast_link.h"
#include "api/heap.h"
#include "collect/link.h"
#include "collect/weak_values.h"
#include "graph/count.h"
#include "graph/scope.h"

int gc_owns(const void *pointer) {
    return current_heap && node_find(&current_heap->gc.world, pointer);
}

/* A former member may be reclaimed by now, so any pointer may be removed. */
static gc_error link_weakly(collector *gc, weak_container *set, const void *prev, node *added) {
    const node *const removed = prev ? node_find(&gc->world, prev) : NULL;
    if (added && !UNTIL_ROOM_IS_MADE(gc, weak_set_add(gc, set, added))) {
        return report_no_memory(gc, "gc_link", "a member of a weak set");
    }
    if (removed) {
        weak_set_remove(gc, set, removed);
    }
    return GC_OK;
}

/* With a bad `now` nothing is removed. With a bad parent or `prev`, a good `now` is still made safe. */
static gc_error link_any(collector *gc, void *parent, void *prev, void *now) {
    node *const owner = parent ? parent_argument(gc, "gc_link", parent) : gc->world.root;
    node *const added = now ? object_argument(gc, "gc_link", "now", now) : NULL;
    if (!owner && added) {
        node_pin(&gc->world, added);
    }
    if (!owner || (now && !added)) {
        return GC_ERR_POINTER;
    }
    if (prev == now) {
        return GC_OK;
    }
    if (node_is_weak(owner, WEAK_SET)) {
        return link_weakly(gc, weak_payload_of(owner)->container, prev, added);
    }
    node *const removed = prev ? object_argument(gc, "gc_link", "prev", prev) : NULL;
    if (removed) {
        scope_hold(&gc->world, removed);
    }
    const gc_error outcome = removed || added ? object_link(gc, owner, removed, added) : GC_OK;
    return prev && !removed ? GC_ERR_POINTER : outcome;
}

static NEVER_INLINE gc_error link_slowly(void *parent, void *prev, void *now) {
    collector *const gc = current_collector("gc_link");
    if (!gc) {
        return GC_ERR_NO_HEAP;
    }
    const gc_error outcome = link_any(gc, parent, prev, now);
    scheduler_after_call(gc);
    return outcome;
}

/* A minor has to count an old child wherever that lies, so a young parent's link to one is charged. The
 * children are plain, and the scope holds `prev` by now. */
static NEVER_INLINE gc_error link_young_to_old(void *parent, void *prev, void *now) {
    graph *const world = &current_heap->gc.world;
    if (world->allowed.young_work < COST_COLD || !is_plain_object(world, parent) ||
        !node_replace_link(node_before(parent), id_of(prev ? node_before(prev) : NULL),
                           id_of(node_before(now)))) {
        return link_slowly(parent, prev, now);
    }
    charge_next_minor(world, COST_COLD);
    return GC_OK;
}

typedef enum { LINKED, NEEDS_CHARGE, NEEDS_SLOW_PATH } link_attempt;

ALWAYS_INLINE link_attempt link_to_plain(graph *world, node *owner, node *prev, const void *now) {
    if (!is_plain_object(world, now)) {
        return NEEDS_SLOW_PATH;
    }
    if (!node_is_old(owner) && UNLIKELY(node_is_old(node_before(now)))) {
        return NEEDS_CHARGE;
    }
    return LIKELY(link_fast(world, owner, prev, node_before(now))) ? LINKED : NEEDS_SLOW_PATH;
}

/* For plain children. Holding `prev` twice, if it then gives up, does no harm. */
ALWAYS_INLINE link_attempt link_plain_children(graph *world, node *owner, const void *prev, const void *now) {
    if (!prev) {
        return link_to_plain(world, owner, NULL, now);
    }
    if (UNLIKELY(prev == now || !is_plain_object(world, prev) || !stack_has_room(world->stack))) {
        return NEEDS_SLOW_PATH;
    }
    stack_push(world->stack, node_before(prev));
    /* Kept from the caller's test, the owner's flags would take a register too many. */
    FORGET_LOADED_VALUES();
    if (!now) {
        return LIKELY(link_fast(world, owner, node_before(prev), NULL)) ? LINKED : NEEDS_SLOW_PATH;
    }
    return link_to_plain(world, owner, node_before(prev), now);
}

static NEVER_INLINE gc_error link_from_root(void *parent, void *prev, void *now, graph *world) {
    return LIKELY(link_plain_children(world, world->root, prev, now) == LINKED)
               ? GC_OK
               : link_slowly(parent, prev, now);
}

static NEVER_INLINE gc_error link_from_remote(void *parent, void *prev, void *now, graph *world) {
    node *const owner = remote_parent(world, parent);
    return owner && link_plain_children(world, owner, prev, now) == LINKED ? GC_OK
                                                                           : link_slowly(parent, prev, now);
}

gc_error gc_link(void *parent, void *prev, void *now) {
    gc_heap *const heap = current_heap;
    if (UNLIKELY(!heap)) {
        return link_slowly(parent, prev, now);
    }
    graph *const world = &heap->gc.world;
    if (!is_plain_object(world, parent)) {
        return (!parent || parent == GC_ROOT ? link_from_root : link_from_remote)(parent, prev, now, world);
    }
    switch (link_plain_children(world, node_before(parent), prev, now)) {
    case LINKED:
        return GC_OK;
    case NEEDS_CHARGE:
        return link_young_to_old(parent, prev, now);
    default:
        return link_slowly(parent, prev, now);
    }
}
