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
    if (added && !weak_set_add(gc, set, added)) {
        return report_no_memory(gc, "gc_link", "a member of a weak set");
    }
    if (removed) {
        weak_set_remove(gc, set, removed);
    }
    return GC_OK;
}

/* With a bad `now` nothing is removed. With a bad parent or `prev`, a good `now` is still made safe. */
static NEVER_INLINE gc_error link_slowly(void *parent, void *prev, void *now) {
    collector *const gc = current_collector("gc_link");
    if (!gc) {
        return GC_ERR_NO_HEAP;
    }
    node *const owner = parent ? parent_argument(gc, "gc_link", parent) : gc->world.root;
    node *const added = now ? object_argument(gc, "gc_link", "now", now) : NULL;
    if (!owner && added) {
        node_pin(&gc->world, added);
    }
    if (!owner || (now && !added)) {
        return GC_ERR_POINTER;
    }
    if (node_is_weak(owner, WEAK_SET)) {
        return prev == now ? GC_OK : link_weakly(gc, weak_payload_of(owner)->container, prev, added);
    }
    node *const removed = prev ? object_argument(gc, "gc_link", "prev", prev) : NULL;
    if (removed) {
        scope_hold(&gc->world, removed);
    }
    const gc_error outcome = removed == added ? GC_OK : object_link(gc, owner, removed, added);
    return prev && !removed ? GC_ERR_POINTER : outcome;
}

/* For plain children. Holding `prev` twice, if it then gives up, does no harm. */
ALWAYS_INLINE bool link_plain_children(graph *world, node *owner, const void *prev, const void *now) {
    if (!prev) {
        return is_plain_object(world, now) && link_fast(world, owner, NULL, node_before(now));
    }
    if (UNLIKELY(prev == now || !is_plain_object(world, prev) || !stack_has_room(world->stack))) {
        return false;
    }
    stack_push(world->stack, node_before(prev));
    if (!now) {
        return link_fast(world, owner, node_before(prev), NULL);
    }
    return is_plain_object(world, now) && link_fast(world, owner, node_before(prev), node_before(now));
}

static NEVER_INLINE gc_error link_from_root(void *parent, void *prev, void *now, graph *world) {
    return LIKELY(link_plain_children(world, world->root, prev, now)) ? GC_OK
                                                                      : link_slowly(parent, prev, now);
}

static NEVER_INLINE gc_error link_from_remote(void *parent, void *prev, void *now, graph *world) {
    node *const owner = remote_parent(world, parent);
    return owner && link_plain_children(world, owner, prev, now) ? GC_OK : link_slowly(parent, prev, now);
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
    return LIKELY(link_plain_children(world, node_before(parent), prev, now))
               ? GC_OK
               : link_slowly(parent, prev, now);
}
