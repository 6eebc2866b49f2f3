/* The one way in which a call changes a link, in its three tiers (call.h).
 *
 * A young parent's links are not counted, so they change in place. A change to an old parent's goes into the
 * link cache. When that is full, the checked tier flushes it: mutator_flush_links passes it to link_log_apply
 * in graph/hold.c, which changes the links and counts. In a heap that is not shared it is also flushed before
 * each minor and each slice of marking.
 *
 * In a shared heap no old node may link a young one, so the new child is published first: it turns old, with
 * all young nodes that it reaches. Those nodes are pending, which means that their own links are not counted
 * yet. The link cache is the thread's own, and if it is full, the mere taking of the lock flushes it (see
 * LOCK_IF_SHARED). mutator_flush_links then counts the links of the pending nodes before it calls
 * link_log_apply.
 *
 * gc_store may leave a change to an old parent in the store buffer, from where stores_apply takes it through
 * the same tiers. calls/typed.h has the stores to declared fields. */
#ifndef GENGC_CALLS_STORE_H
#define GENGC_CALLS_STORE_H

#include "calls/call.h"

/* A change of links as the program gives it. */
typedef struct {
    const void *parent;
    const void *prev;
    const void *now;
} link_arguments;

/* Who holds the child that a change replaces. Nothing does if the scope of the change has ended meanwhile. */
typedef enum { SCOPE_TAKES_PREV, NOTHING_TAKES_PREV } replaced_child;

/* What relink_in_spill does unless it can append to an array. A link set is left to the checked tier. */
bool relink_in_spill_any(link_state *links, node *parent, node *prev, node *now);

/* For a young parent whose inline links do not suffice. Each link makes the next minor longer, and a program
 * may add many without allocating, so they need a budget. */
ALWAYS_INLINE bool relink_in_spill(mutator_state *mutator, node *parent, node *prev, node *now) {
    link_state *const links = mutator->links;
    if (UNLIKELY(mutator->exposed.budget.young_work < 2 * COST_COLD || links->meter->allowance < COST_COLD) ||
        ((prev || !links_append(links, parent, now)) && !relink_in_spill_any(links, parent, prev, now))) {
        return false;
    }
    budget_charge_minor(&mutator->budget, prev ? 0 : COST_COLD);
    return true;
}

/* The header of a cell that is just being allocated is not to be read. */
typedef enum { CHILD_EXISTS, CHILD_IS_NEW } child_kind;

/* Replaces the parent's link to `prev` by one to `now`. Either may be NULL, but they differ. */
ALWAYS_INLINE bool try_relink(call_path path, node *parent, node *prev, node *now, child_kind kind) {
    mutator_state *const mutator = path.mutator;
    /* Publishing is a walk, which a shared heap leaves to the any tier. So a new child has a young parent
     * here. */
    const bool may_publish = path.tier == TIER_ANY;
    if ((!path.is_shared || may_publish || kind == CHILD_EXISTS) && node_has(parent, NODE_OLD | NODE_TYPED)) {
        /* The link that goes may still be in the store buffer. In a shared heap an old parent has no link to
         * a young `prev`, so that is misuse. */
        if (UNLIKELY(node_has(parent, NODE_TYPED) || !link_cache_has_room(&mutator->cache)) ||
            (prev && (path.is_shared ? !node_is_old(prev) : stores_are_waiting(&mutator->stores)))) {
            return false;
        }
        if (path.is_shared && now && !node_is_old(now)) {
            if (!may_publish) {
                return false;
            }
            mutator_publish(mutator, now);
        }
        link_cache_append(&mutator->cache, parent, prev, now);
        return true;
    }
    if (prev && !path.is_shared && UNLIKELY(blind_stores_may_wait(&mutator->stores))) {
        return false;
    }
    /* If the parent survives, the minor has to count an old child, which is likely a cache miss. */
    if (now && kind == CHILD_EXISTS && UNLIKELY(node_is_old(now))) {
        if (UNLIKELY(mutator->exposed.budget.young_work < COST_COLD)) {
            return false;
        }
        if (LIKELY(node_replace_link(parent, id_of(prev), id_of(now))) ||
            (path.tier == TIER_ANY && relink_in_spill(mutator, parent, prev, now))) {
            budget_charge_minor(&mutator->budget, COST_COLD);
            return true;
        }
        return false;
    }
    return LIKELY(node_replace_link(parent, id_of(prev), id_of(now))) ||
           (path.tier == TIER_ANY && relink_in_spill(mutator, parent, prev, now));
}

/* try_relink, and the scope takes `prev`, so that the program can go on using it. If this then gives up, the
 * next tier has the scope take it again, which does no harm. */
ALWAYS_INLINE bool try_store(call_path path, node *parent, node *prev, node *now, replaced_child hold) {
    if (UNLIKELY(prev == now)) {
        return true;
    }
    if (prev && hold == SCOPE_TAKES_PREV) {
        if (UNLIKELY(!stack_has_room(path.mutator->stacks.current))) {
            return false;
        }
        stack_push(path.mutator->stacks.current, prev);
        /* Reading the parent's flags again is cheaper than keeping them, which would need one register too
         * many. */
        FORGET_LOADED_VALUES();
    }
    return try_relink(path, parent, prev, now, CHILD_EXISTS);
}

/* try_store, for a change that is given as the program's pointers. Adding, removing and replacing are told
 * apart first, so that the compiler makes a short path for each. */
ALWAYS_INLINE bool try_link_from(call_path path, node *parent, link_arguments change, replaced_child hold) {
    node *prev = NULL;
    node *now = NULL;
    if (!change.prev) {
        return find_object(path, change.now, &now) ? try_store(path, parent, NULL, now, hold) : !change.now;
    }
    if (!find_object(path, change.prev, &prev)) {
        return false;
    }
    return change.now ? find_object(path, change.now, &now) && try_store(path, parent, prev, now, hold)
                      : try_store(path, parent, prev, NULL, hold);
}

ALWAYS_INLINE bool try_link(call_path path, link_arguments change, replaced_child hold) {
    node *parent = NULL;
    return find_parent(path, change.parent, &parent) && try_link_from(path, parent, change, hold);
}

/* For a field with the value `prev`, in an object with no type. Two plain objects are tested for first, so
 * that the compiler makes a short path for them. */
ALWAYS_INLINE bool try_assign_link(call_path path, node *owner, void *field, const void *prev,
                                   const void *now) {
    node *added = NULL;
    node *removed = NULL;
    const bool is_stored = path.tier == TIER_INLINE && prev && find_object(path, now, &added) &&
                                   find_object(path, prev, &removed)
                               ? try_store(path, owner, removed, added, SCOPE_TAKES_PREV)
                               : find_value(path, prev, &removed) && find_value(path, now, &added) &&
                                     try_store(path, owner, removed, added, SCOPE_TAKES_PREV);
    if (LIKELY(is_stored)) {
        gengc_write(field, now);
    }
    return is_stored;
}

/* ---- The checked tier. Errors are reported. */

/* As try_relink, for any parent but a weak set. */
gc_error relink_locked(gc_heap *heap, node *parent, node *prev, node *now);
gc_error store_locked(gc_heap *heap, node *parent, node *prev, node *now, replaced_child hold);
gc_error link_locked(gc_heap *heap, link_arguments change, replaced_child hold);

/* link_locked for gc_store, which assigns the field even if the value is no object. So the link to the old
 * value has to go then too, and an object that the value points into has to be kept. */
void store_link_locked(gc_heap *heap, link_arguments change, replaced_child hold);
/* These change the hold for one field, and the current scope takes what is replaced. A field in an object is
 * left for the caller to write. */
void assign_link_locked(gc_heap *heap, node *owner, const void *field, node *now);
void assign_root_locked(gc_heap *heap, root_store store);

/* For a value that a declared field of `owner` is to get: finds its node, and notes what the collector has to
 * know of it. `owner` is NULL if it is known to be promoted. False after a report. */
bool field_value_argument(gc_heap *heap, const char *call, node *owner, const void *value, node **found);

/* Whether a call may write to a field that lies there. If not, that has been reported. */
bool field_argument(const char *call, const void *field, place found);
/* What links that a young parent has got all at once add to the next minor. */
work_units cost_of_new_links(const space_state *space, const node *parent, size_t added);
/* Gives `copy` the children of `original`, and returns how many links that made. */
size_t copy_links(gc_heap *heap, node *copy, const node *original);

/* Applies what gc_store has left in the store buffer. It has the effect of each store, errors included, and
 * frees nothing. */
void stores_apply(gc_heap *heap);

ALWAYS_INLINE void stores_apply_if_waiting(const mutator_state *mutator) {
    if (UNLIKELY(stores_are_waiting(&mutator->stores))) {
        stores_apply(mutator->heap);
    }
}

/* For a call that the inline case has left, and that is about to try the any tier. */
ALWAYS_INLINE void stores_apply_and_pay(const mutator_state *mutator) {
    if (UNLIKELY(stores_are_waiting(&mutator->stores))) {
        stores_apply(mutator->heap);
        scheduler_after_call(mutator->heap);
    }
}

ALWAYS_INLINE void stores_apply_if_full(const mutator_state *mutator) {
    if (mutator->exposed.stores.next >= mutator->exposed.stores.end) {
        stores_apply_and_pay(mutator);
    }
}

/* How a checked tier gets its heap, after LOCK_IF_SHARED: it may depend on any store so far, so those are
 * applied first. NULL after a report that there is no heap. */
gc_heap *heap_for_call(const char *call);

#endif
