/* What a busy member does without the lock: finding the nodes of its arguments, and changing links. Each
 * function gives NULL or false, with nothing changed, if that needs the lock. Misuse always does. */
#ifndef GENGC_MUTATOR_MEMBER_LINK_H
#define GENGC_MUTATOR_MEMBER_LINK_H

#include "mutator/member.h"
#include "mutator/place.h"

/* For any object that is old or the member's own. */
node *member_find_slowly(const member_state *member, const void *object);
/* The same for an address anywhere in the object. */
node *member_find_around(const member_state *member, const void *inside);
/* For a young parent whose own slots do not suffice. */
bool member_link_in_spill(member_state *member, node *parent, node *prev, node *now);

/* True only if node_before(object) is a plain node that the member may use. The acquire pairs with
 * publish_header: once this thread has seen a node old, it may hand it to the graph. */
ALWAYS_INLINE bool member_has_plain(const member_state *member, const void *object) {
    if (UNLIKELY(!address_check_inline(member->mutator.map, (uintptr_t)object))) {
        return false;
    }
    const uint32_t state = node_state_acquire(node_before(object));
    return LIKELY(state == member->young_state) || ((state & NODE_PLAIN) && member_may_use(member, state));
}

/* The same for one of its own young nodes that has nothing attached. */
ALWAYS_INLINE bool member_has_new(const member_state *member, const void *object) {
    return address_check_inline(member->mutator.map, (uintptr_t)object) &&
           node_state(node_before(object)) == member->young_state;
}

ALWAYS_INLINE node *member_find(const member_state *member, const void *object) {
    return LIKELY(member_has_plain(member, object)) ? node_before(object)
                                                    : member_find_slowly(member, object);
}

/* Some parents need more than a change in the log: a weak set, a frozen node, and one with a long array. */
ALWAYS_INLINE node *if_ordinary_parent(node *parent) {
    return parent && node_has(parent, NODE_PLAIN | NODE_REMOTE) && !node_has(parent, NODE_FROZEN) ? parent
                                                                                                  : NULL;
}

/* NULL and GC_ROOT give the root. */
ALWAYS_INLINE node *member_find_parent(const member_state *member, const void *parent) {
    if (LIKELY(member_has_plain(member, parent))) {
        return node_before(parent);
    }
    return !parent || parent == GC_ROOT ? member->mutator.root
                                        : if_ordinary_parent(member_find_slowly(member, parent));
}

/* The object that a field lies in. */
ALWAYS_INLINE node *member_owner_of(const member_state *member, const void *field) {
    node *const cell = cell_around(member->mutator.map, field);
    const uint32_t state = cell ? node_state_acquire(cell) : 0;
    return LIKELY((state & NODE_PLAIN) && member_may_use(member, state))
               ? cell
               : if_ordinary_parent(member_find_around(member, field));
}

/* As value_quickly. */
ALWAYS_INLINE bool member_find_value(const member_state *member, const void *value, node **found) {
    *found = NULL;
    if (!value || (!member_has_plain(member, value) && is_outside_heaps(value))) {
        return true;
    }
    *found = member_has_plain(member, value) ? node_before(value)
                                             : member_find_around(member, without_tag((uintptr_t)value));
    return *found != NULL;
}

/* The parent is old, and the log has room. */
ALWAYS_INLINE void member_log(member_state *member, node *parent, node *prev, node *now) {
    if (now) {
        member_publish(member, now);
    }
    link_cache_append(&member->mutator.cache, parent, prev, now);
}

/* `prev` is not `now`. */
ALWAYS_INLINE bool member_link(member_state *member, node *parent, node *prev, node *now) {
    if (!node_is_old(parent)) {
        return LIKELY(node_replace_link(parent, id_of(prev), id_of(now))) ||
               member_link_in_spill(member, parent, prev, now);
    }
    /* No old node has a link to a young one, and the log must not name any. */
    if (UNLIKELY(!link_cache_has_room(&member->mutator.cache) || (prev && !node_is_old(prev)))) {
        return false;
    }
    member_log(member, parent, prev, now);
    return true;
}

#endif
