#include "api/unlocked.h"
#include "mutator/member_take.h"
#include "mutator/place.h"
#include "mutator/slot.h"
#include "schedule/visit.h"

/* `needs_new` asks for an unused root too. The next visit makes up for what is lacking. */
ALWAYS_INLINE bool has_roots(member_state *member, bool needs_new) {
    const root_state *const roots = &member->mutator.roots;
    if (LIKELY(needs_new ? roots_are_ready(roots) : roots_can_change(roots))) {
        return true;
    }
    member_note_lack_of_roots(member);
    return false;
}

/* Only its owner changes a root. Another thread's is released, and replaced by one of this thread's. */
static bool put_in_root(member_state *member, gc_slot *slot, node *now) {
    root_state *const roots = &member->mutator.roots;
    gc_handle *const root = (gc_handle *)slot->hold;
    const bool is_own = root && root_is_own(roots, root);
    if ((is_own || now) && !has_roots(member, !is_own)) {
        return false;
    }
    if (is_own && now) {
        root_change(roots, root, now);
        return true;
    }
    slot->hold = now ? (uintptr_t)root_take(roots, HANDLE_OF_SLOT, now) : 0;
    if (is_own) {
        root_end(roots, root);
    } else if (root) {
        handle_release(root);
    }
    return true;
}

static bool put_in_object(member_state *member, gc_slot *slot, node *now) {
    node *const owner = member_owner_of(member, slot);
    node *const prev = slot_child(slot->hold);
    if (!owner || slot_is_root(slot->hold) || (prev != now && !member_link(member, owner, prev, now))) {
        return false;
    }
    slot->hold = slot_link_to(now);
    return true;
}

static bool member_put(member_state *member, gc_slot *slot, node *now, void *pointer) {
    const bool is_outside =
        slot_is_root(slot->hold) ? !now || is_outside_heaps(slot) : !slot->hold && is_outside_heaps(slot);
    if (!(is_outside ? put_in_root(member, slot, now) : put_in_object(member, slot, now))) {
        return false;
    }
    slot->pointer = pointer;
    return true;
}

NEVER_INLINE void unlocked_slot_clear(gc_slot *slot) {
    member_state *const member = current_member;
    if (slot_is_link(slot->hold) && guards_cover_destroyed(&member->mutator.guards, slot)) {
        *slot = (gc_slot){0};
    } else if (!WHILE_BUSY(member, member_put(member, slot, NULL, NULL))) {
        LOCK_IF_SHARED;
        gc_slot_clear(slot);
    }
}

NEVER_INLINE void unlocked_slot_set(gc_slot *slot, void *pointer) {
    member_state *const member = current_member;
    node *now = NULL;
    if (!WHILE_BUSY(member,
                    member_find_value(member, pointer, &now) && member_put(member, slot, now, pointer))) {
        LOCK_IF_SHARED;
        gc_slot_set(slot, pointer);
    }
}

static bool member_copy(member_state *member, gc_slot *slot, const gc_slot *from, void *pointer) {
    node *const now = slot_held_in(&member->mutator, from);
    return now && member_may_use(member, node_state_acquire(now)) && member_put(member, slot, now, pointer);
}

NEVER_INLINE void unlocked_slot_copy(gc_slot *slot, const gc_slot *from, void *pointer) {
    member_state *const member = current_member;
    if (!WHILE_BUSY(member, member_copy(member, slot, from, pointer))) {
        LOCK_IF_SHARED;
        gc_slot_copy(slot, from, pointer);
    }
}

static void *make(member_state *member, gc_slot *slot, size_t size, const gc_slot_type *type,
                  const void *site) {
    void *object = NULL;
    node *const fresh =
        member->terms.leaves || !type->runs_destructors || member->mutator.guards.destroyed.address
            ? member_take_any(member, size, (label){type->label, site}, &object)
            : NULL;
    if (!fresh || (type->destructor && !destructor_set_inline(fresh, type->destructor))) {
        return NULL;
    }
    if (!member_put(member, slot, fresh, object)) {
        /* It is left as garbage, and nothing was constructed in it. */
        node_clear(fresh, NODE_DESTRUCTOR);
        return NULL;
    }
    return object;
}

void *unlocked_try_slot_new(gc_slot *slot, size_t size, const gc_slot_type *type, const void *site) {
    member_state *const member = current_member;
    void *object = NULL;
    do {
        object =
            type->alignment <= GRANULE_SIZE ? WHILE_BUSY(member, make(member, slot, size, type, site)) : NULL;
    } while (!object && visit_is_avoidable(member));
    return object;
}
