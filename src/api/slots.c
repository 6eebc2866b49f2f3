/* The calls on slots (mutator/root.h). After an error a slot is left empty. */
#include "calls/allocate.h"
#include "weak/containers.h"

static const char CALL[] = "gc_slot";

ALWAYS_INLINE bool is_dying(const mutator_state *mutator, const gc_slot *slot) {
    return guards_destructor_runs_on(&mutator->guards, slot);
}

/* ---- Making a slot hold a node of the current heap, or with NULL nothing. */

/* Only the mutator that has made a root changes it. Any other releases it, and takes one of its own. The
 * slot's memory may belong to what that root keeps, so it is written first. */
ALWAYS_INLINE bool try_put(call_path path, gc_slot *slot, node *now, void *pointer) {
    root_state *const roots = &path.mutator->roots;
    const uintptr_t hold = slot->hold;
    gc_handle *const root = slot_is_root(hold) ? (gc_handle *)hold : NULL;
    node *owner = NULL;
    if (root && LIKELY(root_is_own(roots, root))) {
        if (UNLIKELY(!roots_can_change(roots))) {
            return false;
        }
        if (now) {
            root_change(roots, root, now);
        } else {
            root_end(roots, root);
        }
        *slot = (gc_slot){pointer, now ? hold : 0};
    } else if (!root && !now && (!hold || is_dying(path.mutator, slot)) && !pointer) {
        *slot = (gc_slot){0};
    } else if (!root && find_owner(path, slot, &owner)) {
        if (slot_child(hold) != now &&
            UNLIKELY(!try_relink(path, owner, slot_child(hold), now, CHILD_EXISTS))) {
            return false;
        }
        *slot = (gc_slot){pointer, slot_link_to(now)};
    } else if ((path.tier == TIER_ANY || (now && !root)) && ((root && !now) || is_outside_heaps(slot)) &&
               (!now || LIKELY(roots_are_ready(roots)))) {
        *slot = (gc_slot){pointer, now ? (uintptr_t)root_take(roots, HANDLE_OF_SLOT, now) : 0};
        if (root) {
            handle_release(root);
        }
    } else {
        return false;
    }
    return true;
}

/* Without memory for a root the node is pinned, and the slot names it as one in an object would. */
static uintptr_t new_root(mutator_state *mutator, node *now) {
    root_state *const roots = &mutator_of_call(mutator)->roots;
    roots_stock(roots, ROOTS_STOCKED);
    if (roots->unused) {
        return (uintptr_t)root_take(roots, HANDLE_OF_SLOT, now);
    }
    node_pin(mutator->graph, now);
    return slot_link_to(now);
}

/* A caller that has a node has the heap too, and ending a root needs none. */
static NEVER_INLINE void put_checked(gc_slot *slot, node *now, void *pointer) {
    LOCK_AND_JOIN_IF(slot_is_link(slot->hold));
    mutator_state *const mutator = current_mutator;
    stores_apply_if_waiting(mutator);
    if (slot_is_root(slot->hold)) {
        root_state *const roots = &mutator_of_call(mutator)->roots;
        gc_handle *const root = (gc_handle *)slot->hold;
        *slot = (gc_slot){pointer, 0};
        if (root_is_own(roots, root)) {
            roots_make_room(roots);
            root_end(roots, root);
        } else {
            handle_release(root);
        }
    }
    const place where = slot->hold || now ? place_of(mutator, slot) : (place){.lies = OUTSIDE_HEAPS};
    if (!now && (where.lies == OUTSIDE_HEAPS || is_dying(mutator, slot))) {
        *slot = (gc_slot){pointer, 0};
        return;
    }
    if (!field_argument(CALL, slot, where) ||
        (where.owner &&
         !parent_argument(mutator->heap, CALL, payload_of(&mutator->graph->space, where.owner)))) {
        *slot = (gc_slot){0};
        return;
    }
    if (where.owner) {
        store_locked(mutator->heap, where.owner, slot_child(slot->hold), now, NOTHING_TAKES_PREV);
    }
    *slot = (gc_slot){pointer, where.owner ? slot_link_to(now) : new_root(mutator, now)};
    scheduler_after_call(mutator->heap);
}

static NEVER_INLINE void clear_slot_any(gc_slot *slot) {
    if (!TRY_ANY(try_put(path, slot, NULL, NULL))) {
        put_checked(slot, NULL, NULL);
    }
}

ALWAYS_INLINE void clear_slot(gc_slot *slot) {
    if (UNLIKELY(!TRY_UNSHARED(TIER_INLINE, try_put(path, slot, NULL, NULL)))) {
        clear_slot_any(slot);
    }
}

void gc_slot_clear(gc_slot *slot) {
    clear_slot(slot);
}

ALWAYS_INLINE bool try_set(call_path path, gc_slot *slot, void *pointer) {
    node *now = NULL;
    return find_value(path, pointer, &now) && try_put(path, slot, now, pointer);
}

static NEVER_INLINE void set_checked(gc_slot *slot, void *pointer) {
    LOCK_IF_SHARED;
    node *now = NULL;
    const bool is_usable = value_argument(current_mutator, CALL, pointer, &now);
    put_checked(slot, now, is_usable ? pointer : NULL);
}

static NEVER_INLINE void set_any(gc_slot *slot, void *pointer) {
    if (!TRY_ANY(try_set(path, slot, pointer))) {
        set_checked(slot, pointer);
    }
}

void gc_slot_set(gc_slot *slot, void *pointer) {
    if (UNLIKELY(!TRY_UNSHARED(TIER_INLINE, try_set(path, slot, pointer)))) {
        set_any(slot, pointer);
    }
}

void gc_slot_report(const gc_slot *slot) {
    report(current_reporter(), GC_ERR_VERIFY, CALL,
           "a destructor follows its member at %p to %p, which may be gone; it may only destroy its members",
           (const void *)slot, slot->pointer);
}

/* ---- Copying and moving. */

/* The node of the mutator's heap that a slot holds. NULL if there is none, or if the slot is a member of the
 * object that is being destroyed. The inline tier reads only the mutator's own roots. */
ALWAYS_INLINE node *held_in(const mutator_state *mutator, tier which, const gc_slot *slot) {
    if (slot_is_root(slot->hold)) {
        const gc_handle *const root = (const gc_handle *)slot->hold;
        return LIKELY(root_is_own(&mutator->roots, root)) ||
                       (which == TIER_ANY && handle_box_of(root) == handles_box(mutator->roots.handles))
                   ? root->wanted
                   : NULL;
    }
    const address_map_state *const map = which == TIER_ANY ? space_map(&mutator->graph->space) : mutator->map;
    node *const child = slot_child(slot->hold);
    return child && LIKELY(address_of(map, id_of(child)) == (uintptr_t)child) &&
                   LIKELY(!is_dying(mutator, slot))
               ? child
               : NULL;
}

ALWAYS_INLINE bool try_copy(call_path path, gc_slot *slot, const gc_slot *from, void *pointer) {
    node *const now = held_in(path.mutator, path.tier, from);
    return path_may_use(path, now) && try_put(path, slot, now, pointer);
}

/* held_in for the checked tier, which may have no heap. */
static node *held_locked(const gc_slot *slot) {
    node *const held = current_mutator->graph ? held_in(current_mutator, TIER_ANY, slot) : NULL;
    if (held) {
        threads_meet_owner(current_mutator->heap, held);
    }
    return held;
}

/* For a slot of which held_locked gave NULL. Reports why, unless it holds nothing, and returns whether that
 * is so. */
static bool is_without_hold(const gc_slot *slot) {
    if (slot->hold && heap_for_call(CALL)) {
        report(current_reporter(), GC_ERR_POINTER, CALL, "the pointer at %p (to %p) %s", (const void *)slot,
               slot->pointer,
               is_dying(current_mutator, slot)
                   ? "is a member of a dead object, and nothing can revive what it points to"
                   : "belongs to another heap, or to one that is gone");
    }
    return slot->hold == 0;
}

static NEVER_INLINE void copy_checked(gc_slot *slot, const gc_slot *from, void *pointer) {
    LOCK_IF_SHARED;
    node *const now = held_locked(from);
    put_checked(slot, now, now || is_without_hold(from) ? pointer : NULL);
}

static NEVER_INLINE void copy_any(gc_slot *slot, const gc_slot *from, void *pointer) {
    if (!TRY_ANY(try_copy(path, slot, from, pointer))) {
        copy_checked(slot, from, pointer);
    }
}

void gc_slot_copy(gc_slot *slot, const gc_slot *from, void *pointer) {
    if (!from->hold && !pointer) {
        clear_slot(slot);
    } else if (UNLIKELY(!TRY_UNSHARED(TIER_INLINE, try_copy(path, slot, from, pointer)))) {
        copy_any(slot, from, pointer);
    }
}

static void copy_and_clear(gc_slot *slot, gc_slot *from, void *pointer) {
    gc_slot_copy(slot, from, pointer);
    gc_slot_clear(from);
}

/* What the slot holds may be all that keeps `from`, as in `head = std::move(head->next)`. Another thread
 * could free that right after the copy, so `from` is emptied first. */
static NEVER_INLINE void move_any(gc_slot *slot, gc_slot *from, void *pointer) {
    if (!slot->hold || !current_thread) {
        copy_and_clear(slot, from, pointer);
        return;
    }
    gc_slot between = {0};
    copy_and_clear(&between, from, pointer);
    copy_and_clear(slot, &between, between.pointer);
}

/* Moving a root between slots needs no heap, and works on any thread. */
static NEVER_INLINE void move_root(gc_slot *slot, gc_slot *from, void *pointer) {
    gc_slot replaced = *slot;
    *slot = (gc_slot){pointer, from->hold};
    *from = (gc_slot){0};
    clear_slot(&replaced);
}

void gc_slot_move(gc_slot *slot, gc_slot *from, void *pointer) {
    if (slot == from) {
        return;
    }
    if (slot_is_root(from->hold) && !slot_is_link(slot->hold) && is_outside_heaps(slot)) {
        move_root(slot, from, pointer);
    } else if (LIKELY(TRY_UNSHARED(TIER_INLINE, try_copy(path, slot, from, pointer)))) {
        clear_slot(from);
    } else {
        move_any(slot, from, pointer);
    }
}

/* ---- Making an object in an empty slot. */

/* While destructors wait every gc_leave is checked, and so is gc_slot_new, unless one of them has called it.
 */
ALWAYS_INLINE bool try_make(call_path path, gc_slot *slot, size_t size, const gc_slot_type *type,
                            const void *site) {
    mutator_state *const mutator = path.mutator;
    const bool may_owe_destructors =
        mutator->exposed.budget.leave_margin == EVERY_LEAVE_IS_CHECKED &&
        (path.tier != TIER_ANY || (type->runs_destructors && !mutator->guards.destroyed.address));
    if (UNLIKELY(type->alignment > GRANULE_SIZE || slot->hold || may_owe_destructors)) {
        return false;
    }
    cell_request asked = {size, HELD_BY_CALLER, .made = {type->label, site}, .destructor = type->destructor};
    if (UNLIKELY(!is_outside_heaps(slot))) {
        asked.held_by = HELD_BY_PARENT;
        if (path.tier != TIER_ANY || !find_owner(path, slot, &asked.parent)) {
            return false;
        }
    } else if (UNLIKELY(!roots_are_ready(&mutator->roots))) {
        return false;
    }
    node *fresh = NULL;
    void *object = NULL;
    if (UNLIKELY(!try_take(path, asked, &fresh, &object))) {
        return false;
    }
    if (path.tier != TIER_ANY || size <= SMALL_PAYLOAD_MAX) {
        budget_note_newest(&mutator->budget, (extent){object, size});
    }
    *slot = (gc_slot){object, asked.held_by == HELD_BY_PARENT
                                  ? slot_link_to(fresh)
                                  : (uintptr_t)root_take(&mutator->roots, HANDLE_OF_SLOT, fresh)};
    return true;
}

static bool destructors_are_due(const gc_heap *heap, const gc_slot_type *type) {
    return heap->finalizers.destructors.waiting > 0 && type->runs_destructors &&
           finalizers_are_due(&heap->finalizers);
}

/* The object's own destructor is set last, so that it cannot run before the constructor has. */
static NEVER_INLINE void *make_checked(gc_slot *slot, size_t size, const gc_slot_type *type,
                                       const void *site) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_slot_new");
    if (!heap) {
        return report_failure(GC_ERR_NO_HEAP);
    }
    const allocation asked = {"gc_slot_new",
                              size,
                              type->alignment,
                              .is_held_by_caller = true,
                              .made = {type->label, site},
                              .argument = place_of(&heap->mutator, slot).owner};
    if (destructors_are_due(heap, type)) {
        finalizers_run_destructors(&heap->finalizers, &heap->mutator, SIZE_MAX);
        scheduler_catch_up(heap);
    }
    if (!alignment_argument(asked.call, asked.alignment)) {
        return NULL;
    }
    /* The call may have come here only for the destructors, or for a root. */
    const cell_request cell = {size, HELD_BY_CALLER, .made = asked.made};
    node *fresh = NULL;
    if (asked.alignment > GRANULE_SIZE || is_shared(heap) ||
        !TRY_UNSHARED(TIER_ANY, try_take(path, cell, &fresh, &(void *){NULL}))) {
        fresh = allocate_node_locked(heap, &asked);
    }
    /* The collection that found no room may have left objects which only wait for their destructors. */
    if (!fresh && errno == ENOMEM && destructors_are_due(heap, type)) {
        finalizers_run_destructors(&heap->finalizers, &heap->mutator, SIZE_MAX);
        fresh = allocate_node_locked(heap, &asked);
    }
    if (!fresh) {
        return NULL;
    }
    put_checked(slot, fresh, payload_of(&heap->graph.space, fresh));
    if (slot->pointer && !destructor_set(&heap->graph.space, fresh, type->destructor)) {
        gc_slot_clear(slot);
        report_no_memory(heap, "gc_slot_new", "a destructor");
    }
    return slot->pointer;
}

static NEVER_INLINE void *make_any(gc_slot *slot, size_t size, const gc_slot_type *type, const void *site) {
    return TRY_ANY_ALLOCATION(try_make(path, slot, size, type, site)) ? slot->pointer
                                                                      : make_checked(slot, size, type, site);
}

void *gc_slot_new(gc_slot *slot, size_t size, const gc_slot_type *type) {
    return LIKELY(TRY_UNSHARED(TIER_INLINE, try_make(path, slot, size, type, NULL)))
               ? slot->pointer
               : make_any(slot, size, type, CALLER.site);
}

void *gc_slot_resize(gc_slot *slot, size_t size) {
    void *const resized = gc_realloc(slot->pointer, size, NULL);
    slot->pointer = resized ? resized : slot->pointer;
    return resized;
}

int gc_slot_disarm(const gc_slot *slot) {
    LOCK_IF_SHARED;
    const mutator_state *const mutator = current_mutator;
    node *const held = held_locked(slot);
    return held && destructor_set(&mutator->heap->graph.space, held, NULL);
}

/* ---- Weak slots. */

int gc_slot_weaken(gc_slot *slot, const gc_slot *from) {
    LOCK_IF_SHARED;
    mutator_state *const mutator = current_mutator;
    node *const target = held_locked(from);
    if (!target) {
        (void)is_without_hold(from);
        gc_slot_clear(slot);
        return 1;
    }
    gc_heap *const heap = heap_for_call("gc_slot_weaken");
    node *const ref = allocate_node_locked(
        heap, &(allocation){.call = "gc_slot_weaken",
                            .size = sizeof(weak_payload),
                            .zeroed = true,
                            .is_held_by_caller = true,
                            .made = {weak_kind_name(WEAK_REF), __builtin_return_address(0)},
                            .argument = target});
    if (!ref || !weak_make_container(&heap->weak, mutator, ref, WEAK_REF, target)) {
        return 0;
    }
    put_checked(slot, ref, ref + 1);
    return 1;
}

/* A destructor's own weak members give nothing, since their weak refs may be gone. */
void gc_slot_lock(gc_slot *slot, const gc_slot *weak, void *pointer) {
    LOCK_IF_SHARED;
    mutator_state *const mutator = current_mutator;
    const node *const ref = held_locked(weak);
    if (ref) {
        scheduler_before_weak_read(heap_for_call(CALL));
    }
    node *const target = ref ? weak_revive(mutator->graph, weak_payload_of(ref)->referent) : NULL;
    if (target) {
        put_checked(slot, target, pointer);
    } else if (!ref && weak->hold && !is_dying(mutator, weak) &&
               !(slot_is_root(weak->hold) && handle_is_orphan((const gc_handle *)weak->hold))) {
        (void)is_without_hold(weak);
    }
}
