/* The calls on slots, of which gc.hpp is made. After an error a slot is left empty. */
#include "api/arguments.h"
#include "api/assign.h"
#include "api/birth.h"
#include "api/current.h"
#include "api/objects.h"
#include "api/stores.h"
#include "api/take.h"
#include "api/unlocked.h"
#include "graph/hold.h"
#include "mutator/slot.h"
#include "weak/weak.h"

static const char CALL[] = "gengc::ptr";

ALWAYS_INLINE bool is_own_root(const mutator_state *mutator, uintptr_t hold) {
    return root_is_own(&mutator->roots, (const gc_handle *)hold);
}

ALWAYS_INLINE bool is_dying(const mutator_state *mutator, const gc_slot *slot) {
    return guards_cover_destroyed(&mutator->guards, slot);
}

static void end_root(mutator_state *mutator, gc_handle *root) {
    if (root_is_own(&mutator->roots, root)) {
        roots_make_room(&mutator->roots);
        root_end(&mutator->roots, root);
    } else {
        handle_release(root);
    }
}

/* Without memory for a root the node is pinned, and the slot names it as one in an object would. */
static uintptr_t new_root(mutator_state *mutator, node *now) {
    if (roots_prepare(&mutator->roots)) {
        return (uintptr_t)root_take(&mutator->roots, HANDLE_OF_SLOT, now);
    }
    node_pin(mutator->graph, now);
    return slot_link_to(now);
}

static NEVER_INLINE void put_slowly(mutator_state *mutator, gc_slot *slot, node *now, void *pointer) {
    stores_apply_any(mutator);
    if (slot_is_root(slot->hold)) {
        /* The slot's own memory may belong to what the root keeps, so it is written first. */
        gc_handle *const root = (gc_handle *)slot->hold;
        *slot = (gc_slot){pointer, 0};
        end_root(mutator, root);
        if (!now) {
            return;
        }
    }
    const place where = slot->hold || now ? place_of(mutator, slot) : (place){.lies = OUTSIDE_HEAPS};
    if (!now && (where.lies == OUTSIDE_HEAPS || is_dying(mutator, slot))) {
        *slot = (gc_slot){pointer, 0};
        return;
    }
    if (!field_is_usable(mutator, CALL, slot, where)) {
        *slot = (gc_slot){0};
        return;
    }
    if (where.owner && slot_child(slot->hold) != now) {
        link_any_way(mutator, where.owner, slot_child(slot->hold), now);
    }
    *slot = (gc_slot){pointer, where.owner ? slot_link_to(now) : new_root(mutator, now)};
    scheduler_after_call(mutator->heap);
}

/* Makes the slot hold `now`, which is a node of the current heap. False, with nothing changed, if that needs
 * put_slowly. */
ALWAYS_INLINE bool put_quickly(mutator_state *mutator, gc_slot *slot, node *now, void *pointer) {
    const uintptr_t hold = slot->hold;
    node *owner = NULL;
    if (slot_is_root(hold)) {
        if (UNLIKELY(!is_own_root(mutator, hold) || !roots_can_change(&mutator->roots))) {
            return false;
        }
        root_change(&mutator->roots, (gc_handle *)hold, now);
    } else if (owner_quickly(mutator, slot, &owner)) {
        if (UNLIKELY(slot_child(hold) == now ||
                     !link_and_charge_fast(mutator, owner, slot_child(hold), now))) {
            return false;
        }
        slot->hold = slot_link_to(now);
    } else if (LIKELY(is_outside_heaps(slot) && roots_are_ready(&mutator->roots))) {
        slot->hold = (uintptr_t)root_take(&mutator->roots, HANDLE_OF_SLOT, now);
    } else {
        return false;
    }
    slot->pointer = pointer;
    return true;
}

ALWAYS_INLINE void put(mutator_state *mutator, gc_slot *slot, node *now, void *pointer) {
    if (!put_quickly(mutator, slot, now, pointer)) {
        put_slowly(mutator, slot, now, pointer);
    }
}

/* The slot holds something. */
ALWAYS_INLINE bool let_go_quickly(mutator_state *mutator, const gc_slot *slot) {
    node *owner = NULL;
    if (slot_is_link(slot->hold)) {
        return is_dying(mutator, slot) || (owner_quickly(mutator, slot, &owner) &&
                                           link_fast(mutator, owner, slot_child(slot->hold), NULL));
    }
    if (UNLIKELY(!is_own_root(mutator, slot->hold) || !roots_can_change(&mutator->roots))) {
        return false;
    }
    root_end(&mutator->roots, (gc_handle *)slot->hold);
    return true;
}

ALWAYS_INLINE void clear(mutator_state *mutator, gc_slot *slot) {
    if (!slot->hold || let_go_quickly(mutator, slot)) {
        *slot = (gc_slot){0};
    } else if (current_member) {
        unlocked_slot_clear(slot);
    } else {
        put_slowly(mutator, slot, NULL, NULL);
    }
}

void gc_slot_clear(gc_slot *slot) {
    clear(current_mutator, slot);
}

void gc_slot_set(gc_slot *slot, void *pointer) {
    mutator_state *const mutator = current_mutator;
    node *now = NULL;
    const bool is_known = value_quickly(mutator, pointer, &now);
    if (!now && current_member) {
        unlocked_slot_set(slot, pointer);
        return;
    }
    const bool is_usable = is_known || value_is_usable(mutator, CALL, pointer, &now);
    if (now) {
        put(mutator, slot, now, pointer);
    } else {
        put_slowly(mutator, slot, NULL, is_usable ? pointer : NULL);
    }
}

void gc_slot_report(const gc_slot *slot) {
    report(current_reporter(), GC_ERR_VERIFY, CALL,
           "a destructor follows its member at %p to %p, which may be gone; it may only destroy its members",
           (const void *)slot, slot->pointer);
}

/* held_by for the usual cases. NULL for all others. */
ALWAYS_INLINE node *held_quickly(const mutator_state *mutator, const gc_slot *slot) {
    if (slot_is_root(slot->hold)) {
        return LIKELY(is_own_root(mutator, slot->hold)) ? ((const gc_handle *)slot->hold)->wanted : NULL;
    }
    node *const child = slot_child(slot->hold);
    return child && LIKELY(address_of(mutator->map, id_of(child)) == (uintptr_t)child) &&
                   LIKELY(!is_dying(mutator, slot))
               ? child
               : NULL;
}

/* The node that a slot holds, or NULL if that is none, or one that this call may not use. */
static node *held_by(const mutator_state *mutator, const gc_slot *slot) {
    node *const held = slot_held_in(mutator, slot);
    meet_owner(mutator, held);
    return held;
}

/* For a slot of which held_by gave NULL. Returns whether that is because it holds nothing. */
static bool is_without_hold(const mutator_state *mutator, const gc_slot *slot) {
    if (slot->hold && heap_for_call(CALL)) {
        report(&mutator->graph->errors, GC_ERR_POINTER, CALL, "the pointer at %p (to %p) %s",
               (const void *)slot, slot->pointer,
               is_dying(mutator, slot)
                   ? "is a member of a dead object, and nothing can revive what it points to"
                   : "belongs to another heap, or to one that is gone");
    }
    return slot->hold == 0;
}

static NEVER_INLINE void copy_slowly(gc_slot *slot, const gc_slot *from, void *pointer) {
    if (current_member) {
        unlocked_slot_copy(slot, from, pointer);
        return;
    }
    mutator_state *const mutator = current_mutator;
    node *const now = held_by(mutator, from);
    put_slowly(mutator, slot, now, now || is_without_hold(mutator, from) ? pointer : NULL);
}

void gc_slot_copy(gc_slot *slot, const gc_slot *from, void *pointer) {
    mutator_state *const mutator = current_mutator;
    node *const now = held_quickly(mutator, from);
    if (!from->hold && !pointer) {
        clear(mutator, slot);
    } else if (!now || !put_quickly(mutator, slot, now, pointer)) {
        copy_slowly(slot, from, pointer);
    }
}

static void copy_and_clear(gc_slot *slot, gc_slot *from, void *pointer) {
    gc_slot_copy(slot, from, pointer);
    gc_slot_clear(from);
}

/* What the slot holds may be all that keeps `from`, as in `head = std::move(head->next)`. Another thread
 * could free that right after the copy, so `from` is emptied first. */
static NEVER_INLINE void move_slowly(gc_slot *slot, gc_slot *from, void *pointer) {
    if (!slot->hold || !current_member) {
        copy_and_clear(slot, from, pointer);
        return;
    }
    gc_slot between = {0};
    copy_and_clear(&between, from, pointer);
    copy_and_clear(slot, &between, between.pointer);
}

/* That needs no heap, and works on any thread. */
static NEVER_INLINE void hand_root_over(gc_slot *slot, gc_slot *from, void *pointer) {
    gc_slot replaced = *slot;
    *slot = (gc_slot){pointer, from->hold};
    *from = (gc_slot){0};
    clear(current_mutator, &replaced);
}

void gc_slot_move(gc_slot *slot, gc_slot *from, void *pointer) {
    mutator_state *const mutator = current_mutator;
    if (slot == from) {
        return;
    }
    if (slot_is_root(from->hold) && !slot_is_link(slot->hold) && is_outside_heaps(slot)) {
        hand_root_over(slot, from, pointer);
        return;
    }
    node *const now = held_quickly(mutator, from);
    if (now && put_quickly(mutator, slot, now, pointer)) {
        clear(mutator, from);
    } else {
        move_slowly(slot, from, pointer);
    }
}

static bool destructors_are_due(const gc_heap *heap, const gc_slot_type *type) {
    return heap->finalizers.destructors.waiting > 0 && type->runs_destructors &&
           finalizers_are_due(&heap->finalizers);
}

/* The object's own destructor is set last, so that it cannot run before the constructor has. */
static NEVER_INLINE void *new_in_slot_slowly(gc_slot *slot, size_t size, const gc_slot_type *type,
                                             const void *site) {
    void *const unlocked = current_member ? unlocked_try_slot_new(slot, size, type, site) : NULL;
    if (unlocked) {
        return unlocked;
    }
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gengc::make");
    if (!heap) {
        return report_failure(GC_ERR_NO_HEAP);
    }
    const birth request = {.call = "gengc::make",
                           .size = size,
                           .alignment = type->alignment,
                           .is_held_by_caller = true,
                           .labelled = {type->label, site},
                           .argument = place_of(&heap->mutator, slot).owner};
    if (destructors_are_due(heap, type)) {
        finalizers_run_destructors(&heap->finalizers, &heap->mutator, SIZE_MAX);
        scheduler_settle(heap);
    }
    node *fresh = type->alignment <= GRANULE_SIZE ? object_take_quickly(size, request.labelled) : NULL;
    fresh = fresh ? fresh : birth_aligned_node(heap, &request);
    /* The collection that found no room may have left objects which only wait for their destructors. */
    if (!fresh && errno == ENOMEM && destructors_are_due(heap, type)) {
        finalizers_run_destructors(&heap->finalizers, &heap->mutator, SIZE_MAX);
        fresh = birth_aligned_node(heap, &request);
    }
    if (!fresh) {
        return NULL;
    }
    put(&heap->mutator, slot, fresh, payload_of(&heap->graph.space, fresh));
    if (slot->pointer && !destructor_set(&heap->graph.space, fresh, type->destructor)) {
        gc_slot_clear(slot);
        report_no_memory(heap, "gengc::make", "a destructor");
    }
    return slot->pointer;
}

/* A cell that the fast path takes but cannot use is left. Nothing holds it, so the next minor frees it. While
 * destructors wait, every gc_leave is slow, and so is this. */
void *gc_slot_new(gc_slot *slot, size_t size, const gc_slot_type *type) {
    mutator_state *const mutator = current_mutator;
    void *object = NULL;
    if (UNLIKELY(size >= mutator->quick_size_limit || type->alignment > GRANULE_SIZE || slot->hold ||
                 mutator->budget.leave_margin == EVERY_LEAVE_IS_SLOW || !roots_are_ready(&mutator->roots) ||
                 !is_outside_heaps(slot) || !take_for(mutator, size, TO_CALLER, NULL, &object) ||
                 (type->destructor && !destructor_set_inline(node_before(object), type->destructor)))) {
        return new_in_slot_slowly(slot, size, type, __builtin_return_address(0));
    }
    budget_note_newest(&mutator->budget, (extent){object, size});
    *slot = (gc_slot){object, (uintptr_t)root_take(&mutator->roots, HANDLE_OF_SLOT, node_before(object))};
    return object;
}

void *gc_slot_resize(gc_slot *slot, size_t size) {
    void *const resized = gc_realloc(slot->pointer, size, NULL);
    slot->pointer = resized ? resized : slot->pointer;
    return resized;
}

int gc_slot_disarm(const gc_slot *slot) {
    LOCK_IF_SHARED;
    const mutator_state *const mutator = current_mutator;
    node *const held = held_by(mutator, slot);
    return held && destructor_set(&mutator->heap->graph.space, held, NULL);
}

int gc_slot_weaken(gc_slot *slot, const gc_slot *from) {
    LOCK_IF_SHARED;
    mutator_state *const mutator = current_mutator;
    node *const target = held_by(mutator, from);
    if (!target) {
        (void)is_without_hold(mutator, from);
        gc_slot_clear(slot);
        return 1;
    }
    gc_heap *const heap = heap_for_call("gengc::weak");
    node *const ref =
        birth_node(heap, &(birth){.call = "gengc::weak",
                                  .size = sizeof(weak_payload),
                                  .zeroed = true,
                                  .is_held_by_caller = true,
                                  .labelled = {weak_kind_name(WEAK_REF), __builtin_return_address(0)},
                                  .argument = target});
    if (!ref || !weak_make_container(&heap->weak, mutator, ref, WEAK_REF, target)) {
        return 0;
    }
    put_slowly(mutator, slot, ref, ref + 1);
    return 1;
}

/* A destructor's own weak members give nothing, since their weak refs may be gone. */
void gc_slot_lock(gc_slot *slot, const gc_slot *weak, void *pointer) {
    LOCK_IF_SHARED;
    mutator_state *const mutator = current_mutator;
    const node *const ref = held_by(mutator, weak);
    node *const target = ref ? weak_revive(mutator->graph, weak_payload_of(ref)->referent) : NULL;
    if (target) {
        put(mutator, slot, target, pointer);
    } else if (!ref && weak->hold && !is_dying(mutator, weak) &&
               !(slot_is_root(weak->hold) && handle_is_orphan((const gc_handle *)weak->hold))) {
        (void)is_without_hold(mutator, weak);
    }
}
