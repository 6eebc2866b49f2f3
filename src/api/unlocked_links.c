#include "api/assign.h"
#include "api/unlocked.h"
#include "mutator/member_link.h"

/* The scope takes `prev` whatever happens, so it has to have room. */
ALWAYS_INLINE bool link_and_hold(member_state *member, node *owner, node *prev, node *now) {
    gc_stack *const stack = member->mutator.stacks.current;
    if (prev == now) {
        return true;
    }
    if ((prev && UNLIKELY(!stack_has_room(stack))) || UNLIKELY(!member_link(member, owner, prev, now))) {
        return false;
    }
    if (prev) {
        stack_push(stack, prev);
    }
    return true;
}

static bool link_any(member_state *member, const void *parent, const void *prev, const void *now) {
    node *const owner = member_find_parent(member, parent);
    node *const removed = prev ? member_find(member, prev) : NULL;
    node *const added = now ? member_find(member, now) : NULL;
    return owner && (!prev || removed) && (!now || added) && link_and_hold(member, owner, removed, added);
}

static NEVER_INLINE gc_error member_link_less_quickly(void *parent, void *prev, void *now) {
    member_state *const member = current_member;
    if (WHILE_BUSY(member, link_any(member, parent, prev, now))) {
        return GC_OK;
    }
    LOCK_IF_SHARED;
    return gc_link(parent, prev, now);
}

/* Most links fill an empty slot of a new object. */
ALWAYS_INLINE bool link_from_new(const member_state *member, const void *parent, const void *now) {
    return LIKELY(member_has_new(member, parent) && member_has_plain(member, now)) &&
           node_replace_link(node_before(parent), id_of(NULL), id_of(node_before(now)));
}

NEVER_INLINE gc_error unlocked_link(void *parent, void *prev, void *now) {
    member_state *const member = current_member;
    return !prev && FIRST_TRY(member, link_from_new(member, parent, now))
               ? GC_OK
               : member_link_less_quickly(parent, prev, now);
}

static bool assign_in_object(member_state *member, void *field, const void *now) {
    node *const owner = member_owner_of(member, field);
    node *added = NULL;
    node *removed = NULL;
    if (!owner || !member_find_value(member, now, &added) ||
        !member_find_value(member, field_read(field), &removed) ||
        !link_and_hold(member, owner, removed, added)) {
        return false;
    }
    field_write(field, now);
    return true;
}

NEVER_INLINE void unlocked_assign(void *field, const void *now) {
    member_state *const member = current_member;
    if (!WHILE_BUSY(member, assign_in_object(member, field, now))) {
        LOCK_IF_SHARED;
        (gc_assign)(field, now);
    }
}

/* The address may be stale, so this follows nothing that it reads. */
static void *base_in_cell(const member_state *member, const void *pointer) {
    node *const found = cell_around(member->mutator.map, pointer);
    return found && node_has(found, NODE_PLAIN) && (uintptr_t)pointer >= (uintptr_t)(found + 1) &&
                   !poison_is_watched()
               ? found + 1
               : NULL;
}

NEVER_INLINE void *unlocked_base(const void *pointer) {
    member_state *const member = current_member;
    void *const found = WHILE_BUSY(member, base_in_cell(member, pointer));
    if (found) {
        return found;
    }
    LOCK_IF_SHARED;
    return gc_base(pointer);
}
