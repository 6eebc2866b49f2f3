/* Changes a link. A young parent's links are not counted, so they change in place. An old parent's go through
 * the link cache. */
#ifndef GENGC_MUTATOR_LINK_H
#define GENGC_MUTATOR_LINK_H

#include "mutator/mutator.h"

/* The slow path. `parent` is not a weak set, and `prev` is not `now`. Errors are reported. */
gc_error mutator_link(mutator_state *mutator, node *parent, node *prev, node *now);
/* links_commit, with the charge for those links. */
void mutator_commit_links(mutator_state *mutator, node *parent, size_t added);
/* Gives `copy` the children of `original`, and returns how many links that made. */
size_t mutator_copy_links(mutator_state *mutator, node *copy, const node *original);

/* The fast path. It returns false, with nothing changed, unless the change fits the link cache or the node
 * itself. */
ALWAYS_INLINE bool link_fast(mutator_state *mutator, node *parent, node *prev, node *now) {
    /* With no `prev` this is most likely a new object, and most of those go to a young parent. */
    if (prev ? node_is_old(parent) : UNLIKELY(node_is_old(parent))) {
        if (UNLIKELY(!link_cache_has_room(&mutator->cache))) {
            return false;
        }
        link_cache_append(&mutator->cache, parent, prev, now);
        return true;
    }
    return node_replace_link(parent, id_of(prev), id_of(now));
}

/* The next two are a step beyond the fast path, since they ask the graph. This one gives the node of any
 * object, or NULL. */
ALWAYS_INLINE node *any_node(const mutator_state *mutator, const void *object) {
    if (LIKELY(address_check_inline(mutator->map, (uintptr_t)object))) {
        node *const found = node_after_header(mutator->map, node_before(object));
        if (LIKELY(found)) {
            return found;
        }
    }
    return mutator->payloads ? node_find_recent(mutator->payloads, object) : NULL;
}

ALWAYS_INLINE bool link_any_child_fast(mutator_state *mutator, node *parent, node *prev, node *now,
                                       bool may_be_old) {
    if (UNLIKELY(node_has(parent, NODE_FROZEN | NODE_CONTAINER))) {
        return false;
    }
    if (node_is_old(parent)) {
        return !links_are_in_long_array(&mutator->graph->space, parent) &&
               link_fast(mutator, parent, prev, now);
    }
    const work_units for_child = may_be_old && node_is_old(now) ? COST_COLD : 0;
    if (UNLIKELY(mutator->budget.young_work < 2 * COST_COLD)) {
        return false;
    }
    if (!prev && mutator->graph->meter.allowance >= COST_COLD &&
        links_append(&mutator->graph->links, parent, now)) {
        charge_next_minor(&mutator->budget, for_child + COST_COLD);
        return true;
    }
    if (!node_replace_link(parent, id_of(prev), id_of(now)) &&
        !(prev && now && links_replace_in_array(&mutator->graph->space, parent, prev, now))) {
        return false;
    }
    charge_next_minor(&mutator->budget, for_child);
    return true;
}

/* link_fast for a parent that need not be plain, and that may have room for `now` in an array. */
ALWAYS_INLINE bool link_any_fast(mutator_state *mutator, node *parent, node *prev, node *now) {
    return link_any_child_fast(mutator, parent, prev, now, now != NULL);
}

/* The same for a new node. It does not read the header, which would have to wait for the store that made it.
 */
ALWAYS_INLINE bool link_fresh_fast(mutator_state *mutator, node *parent, node *fresh) {
    assert(!node_is_old(fresh));
    return link_any_child_fast(mutator, parent, NULL, fresh, false);
}

/* link_fast for a plain parent, with the charge that a young one owes for an old child. */
ALWAYS_INLINE bool link_and_charge_fast(mutator_state *mutator, node *parent, node *prev, node *now) {
    if (node_is_old(parent) || !now || !node_is_old(now)) {
        return link_fast(mutator, parent, prev, now);
    }
    if (UNLIKELY(mutator->budget.young_work < COST_COLD) ||
        !node_replace_link(parent, id_of(prev), id_of(now))) {
        return false;
    }
    charge_next_minor(&mutator->budget, COST_COLD);
    return true;
}

/* For any parent but a weak set. `prev` is not `now`. */
ALWAYS_INLINE void link_any_way(mutator_state *mutator, node *parent, node *prev, node *now) {
    if (!link_any_fast(mutator, parent, prev, now)) {
        mutator_link(mutator, parent, prev, now);
    }
}

#endif
