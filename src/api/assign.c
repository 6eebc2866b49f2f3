#include "api/assign.h"

#include "api/arguments.h"
#include "api/current.h"
#include "api/unlocked.h"
#include "mutator/link.h"
#include "mutator/stack.h"
#include "schedule/scheduler.h"

bool field_is_usable(const mutator_state *mutator, const char *call, const void *field, place found) {
    static const char *const faults[OUTSIDE_HEAPS + 1] = {
        [IN_DEAD_OBJECT] = "lies in a dead object, whose destructor may only assign NULL to its own fields",
        [IN_NO_OBJECT] = "lies in no object of this heap: it was reclaimed or moved, or is smaller",
        [IN_OTHER_HEAP] = "lies in another heap"};
    if (!heap_for_call(call)) {
        return false;
    }
    const char *const fault = !field ? "is NULL"
                              : found.owner && node_has(found.owner, NODE_CONTAINER)
                                  ? "lies in a weak container"
                                  : faults[found.lies];
    if (fault) {
        report(&mutator->graph->errors, GC_ERR_POINTER, call, "the field (%p) %s", field, fault);
    }
    return !fault;
}

bool value_is_usable(const mutator_state *mutator, const char *call, const void *value, node **found) {
    const place where = place_of_value(mutator, value);
    *found = where.owner;
    if (where.lies != IN_OTHER_HEAP && where.lies != IN_DEAD_OBJECT) {
        return true;
    }
    if (heap_for_call(call)) {
        report(&mutator->graph->errors, GC_ERR_POINTER, call, "the value (%p) points into %s", value,
               where.lies == IN_OTHER_HEAP ? "another heap" : "a dead object, which nothing can revive");
    }
    return false;
}

void assign_link(mutator_state *mutator, node *owner, node *prev, node *now) {
    if (prev == now) {
        return;
    }
    if (prev) {
        scope_hold(&mutator->stacks, prev);
    }
    link_any_way(mutator, owner, prev, now);
}

void assign_root(mutator_state *mutator, const void *field, node *now) {
    const node *const prev = field_set(&mutator->fields, &mutator->roots, field, now);
    if (prev && prev != now) {
        scope_hold(&mutator->stacks, prev);
    }
}

/* After an error the field stays as it was, so that it is still what its holds say. */
static NEVER_INLINE void assign_slowly(void *field, const void *now) {
    mutator_state *const mutator = current_mutator;
    if (!now && guards_cover_destroyed(&mutator->guards, field)) {
        field_write(field, now);
        return;
    }
    const place where = place_of(mutator, field);
    node *added = NULL;
    if (!field_is_usable(mutator, "gc_assign", field, where) ||
        !(value_quickly(mutator, now, &added) || value_is_usable(mutator, "gc_assign", now, &added))) {
        return;
    }
    if (where.owner) {
        assign_link(mutator, where.owner, replaced_value(mutator->heap, field_read(field)), added);
    } else {
        assign_root(mutator, field, added);
    }
    field_write(field, now);
    scheduler_after_call(mutator->heap);
}

/* A tail pointer or an out-parameter names the same few locals again and again. */
static NEVER_INLINE void assign_outside_cells(void *field, const void *now) {
    mutator_state *const mutator = current_mutator;
    if (current_member) {
        unlocked_assign(field, now);
        return;
    }
    gc_handle *const root = root_of_local(&mutator->fields, &mutator->roots, field);
    if (!root || !is_plain_object(mutator, now) || !stack_has_room(mutator->stacks.current)) {
        assign_slowly(field, now);
        return;
    }
    if (root->wanted != node_before(now)) {
        stack_push(mutator->stacks.current, root->wanted);
    }
    root_change(&mutator->roots, root, node_before(now));
    field_write(field, now);
}

/* If this gives up after the scope has taken the old value, the slow path has the scope take it again, which
 * does no harm. */
static NEVER_INLINE void replace_in_cell(void *field, const void *now, node *owner) {
    mutator_state *const mutator = current_mutator;
    node *added = NULL;
    node *removed = NULL;
    if (!value_quickly(mutator, now, &added) || !value_quickly(mutator, field_read(field), &removed) ||
        !stack_has_room(mutator->stacks.current)) {
        assign_slowly(field, now);
        return;
    }
    if (removed && added != removed) {
        stack_push(mutator->stacks.current, removed);
    }
    if (added != removed && UNLIKELY(!link_and_charge_fast(mutator, owner, removed, added))) {
        assign_slowly(field, now);
        return;
    }
    field_write(field, now);
}

/* Most calls fill an empty field of a small object. */
void(gc_assign)(void *field, const void *now) {
    mutator_state *const mutator = current_mutator;
    node *owner = NULL;
    if (!owner_quickly(mutator, field, &owner)) {
        assign_outside_cells(field, now);
    } else if (field_read(field)) {
        if (UNLIKELY(stores_are_waiting(&mutator->stores))) {
            assign_slowly(field, now);
        } else {
            replace_in_cell(field, now, owner);
        }
    } else if (is_plain_object(mutator, now) ? link_and_charge_fast(mutator, owner, NULL, node_before(now))
                                             : is_outside_heaps(now)) {
        field_write(field, now);
    } else {
        assign_slowly(field, now);
    }
}
