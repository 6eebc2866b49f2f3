#include "schedule/crew.h"

#include "base/compiler.h"
#include "collect/minor.h"
#include "mutator/stack.h"
#include "schedule/epochs.h"
#include "schedule/share.h"
#include "schedule/state.h"
#include "schedule/visit.h"

static void enrol(gc_heap *heap, member_state *member, member_number number) {
    member_init(member, &heap->mutator, &heap->parcels, number);
    roster_add(&heap->scheduler->roster, member);
}

/* The first entries lie beside the fields of the next stack, which another thread may be writing. */
static void move_entries_apart(gc_heap *heap) {
    enum { CAPACITY_WANTED = 4 * STACK_FIRST_CAPACITY };
    while (heap->mutator.stacks.current->capacity < CAPACITY_WANTED && stack_grow(&heap->mutator.stacks)) {
    }
}

void crew_start(gc_heap *heap, const sharing_hooks *hooks, member_state *first) {
    scheduler_state *const scheduler = heap->scheduler;
    if (first) {
        pause_begin(&scheduler->pause);
        minor_keep_all(heap);
        nursery_empty(&heap->mutator.nursery, &(size_class){0}, WORK_UNBOUNDED);
        nursery_free_unused_arrays(&heap->mutator.nursery);
        pause_end(&scheduler->pause);
    }
    roster_choose_fence(&scheduler->roster);
    roster_lock(&scheduler->roster);
    epoch_open_next(&heap->graph.epochs);
    runs_set_clock(&heap->graph.space.pages.runs, heap->graph.epochs.open, heap->graph.epochs.ended);
    mutator_share(&heap->mutator, hooks);
    if (!first) {
        stacks_vacate(&heap->mutator.stacks);
        return;
    }
    enrol(heap, first, roster_free_number(&scheduler->roster));
    roster_note_checkpoint(&scheduler->roster, first);
    moves_hand_over(&first->mutator.moves, &heap->mutator.moves);
    stacks_give_back(&heap->mutator.stacks, &first->mutator.stacks);
    mutator_act_for(&heap->mutator, first);
    move_entries_apart(heap);
    finalizers_note_sharing(&heap->finalizers, &heap->mutator);
}

void crew_end(gc_heap *heap, member_state *last) {
    scheduler_state *const scheduler = heap->scheduler;
    visit_begin(heap, NULL);
    heap_turn_off(heap, GC_OPT_BACKGROUND);
    background_stop(&scheduler->background);
    visit_end(heap);

    roster_lock(&scheduler->roster);
    epochs_stop_all(heap, THEN_PARK);
    for (list_link *link = scheduler->roster.parked.first; link; link = link->next) {
        remote_end_withholding(&member_at(link)->mutator);
    }
    if (last) {
        stacks_borrow(&heap->mutator.stacks, &last->mutator.stacks);
    } else {
        stacks_occupy_first(&heap->mutator.stacks);
    }
    epochs_turn_off(&heap->graph.epochs);
    mutator_share(&heap->mutator, NULL);
    heap_turn_off(heap, GC_OPT_SHARED);
    due_read(&scheduler->due, 0);
    due_plan_minor(&scheduler->due);
    due_grant(&scheduler->due);
    roster_unlock(&scheduler->roster, ON_PROGRAMS_THREAD);
}

gc_error crew_add(gc_heap *heap, member_state *member) {
    visit_begin(heap, NULL);
    const member_number number = roster_free_number(&heap->scheduler->roster);
    gc_stack *const own = number ? stack_new(&heap->mutator.stacks) : NULL;
    if (own) {
        enrol(heap, member, number);
        stacks_start_with(&member->mutator.stacks, own);
        mutator_act_for(&heap->mutator, member);
        move_entries_apart(heap);
        mutator_act_for(&heap->mutator, NULL);
    } else if (number) {
        report(&heap->graph.errors, GC_ERR_NO_MEMORY, "gc_heap_use",
               "out of memory for a thread's scope stack");
    } else {
        report(&heap->graph.errors, GC_ERR_NO_MEMORY, "gc_heap_use",
               "%d threads that have not ended have used this heap, which is the limit", MEMBERS_MAX);
    }
    visit_end(heap);
    return own ? GC_OK : GC_ERR_NO_MEMORY;
}

/* The member is stopped, or the calling thread's. Another thread may have taken a node that only its scopes
 * keep, so the graph has to hear of those before they are dropped, as at any call. */
static void dismiss(gc_heap *heap, member_state *member) {
    roster_state *const roster = &heap->scheduler->roster;
    stack_state *const stacks = &heap->mutator.stacks;
    mutator_act_for(&heap->mutator, member);
    if (member->epoch != heap->graph.epochs.open) {
        checkpoint_take(heap, CAUSE_EPOCH);
    }
    if (finalizer_is_running_here(&heap->finalizers, &heap->mutator)) {
        /* That restores the state of the finalizer's thread, which after a fork is not this one. */
        NO_CANCELLATION;
        finalizer_stop_running(&heap->finalizers, &heap->mutator);
    }
    gc_stack *const own = stacks->own;
    if (stacks->current != own) {
        stack_switch(stacks, own);
    }
    while (own->depth > 0) {
        scope_leave(stacks);
    }
    scope_clear(stacks);
    heap_forget_move(heap);
    checkpoint_take(heap, CAUSE_EPOCH);
    roster_park(roster, member);
    mutator_act_for(&heap->mutator, NULL);
    stack_free(stacks, own);
    roster_remove(roster, member);
}

/* A program may do all its work in threads that end before they owe anything, so this takes a share too. */
void crew_remove(gc_heap *heap, member_state *member) {
    scheduler_state *const scheduler = heap->scheduler;
    visit_begin(heap, NULL);
    pause_begin(&scheduler->pause);
    dismiss(heap, member);
    share_work(heap);
    pause_end(&scheduler->pause);
    background_wake_soon(&scheduler->background);
    visit_end(heap);
}

void crew_suspend_background(gc_heap *heap) {
    visit_begin(heap, NULL);
    background_suspend(&heap->scheduler->background);
    visit_end(heap);
}

void crew_checkpoint_owner(gc_heap *heap, const node *young) {
    const uint32_t state = node_state(young);
    member_state *const owner = state & NODE_OLD ? NULL : roster_owner_of(&heap->scheduler->roster, state);
    if (owner && owner != heap->mutator.caller) {
        checkpoint_force(heap, owner);
    }
}

static node *find_move_among(const space_state *space, const list *members, const void *address) {
    node *found = NULL;
    for (list_link *link = members->first; link && !found; link = link->next) {
        found = moves_find(space, &member_at(link)->mutator.moves, address);
    }
    return found;
}

node *crew_find_move(gc_heap *heap, const void *address) {
    roster_state *const roster = &heap->scheduler->roster;
    roster_stop_all(roster);
    node *const found = find_move_among(&heap->graph.space, &roster->active, address);
    return found ? found : find_move_among(&heap->graph.space, &roster->parked, address);
}

void crew_take_stack(gc_heap *heap, const gc_stack *stack) {
    if (!is_shared(heap) || !stack->user) {
        return;
    }
    member_state *const user = CONTAINER_OF(stack->user, member_state, mutator.stacks);
    if (!member_is_parked(user)) {
        checkpoint_force(heap, user);
    }
    member_state *const caller = mutator_act_for(&heap->mutator, user);
    stack_switch(&heap->mutator.stacks, heap->mutator.stacks.own);
    mutator_act_for(&heap->mutator, caller);
}

void crew_before_fork(gc_heap *heap) {
    roster_state *const roster = &heap->scheduler->roster;
    roster_lock(roster);
    roster_stop_all(roster);
}

void crew_after_fork_in_parent(gc_heap *heap) {
    roster_unlock(&heap->scheduler->roster, ON_ANY_THREAD);
}

static member_state *any_but(const list *members, const member_state *survivor) {
    member_state *const first = member_at(members->first);
    return first && first == survivor ? member_at(first->in_roster.next) : first;
}

void crew_after_fork_in_child(gc_heap *heap, const member_state *survivor) {
    roster_state *const roster = &heap->scheduler->roster;
    lock_forget_waiters(&roster->lock);
    roster_choose_fence(roster);
    background_forget_after_fork(&heap->scheduler->background);
    /* fork has not returned yet, so the program has had no chance to make its own locks usable. */
    const collection_observer observer = heap->scheduler->pause.observer;
    pause_observe(&heap->scheduler->pause, (collection_observer){0});
    for (member_state *other;
         (other = any_but(&roster->active, survivor)) || (other = any_but(&roster->parked, survivor));) {
        dismiss(heap, other);
    }
    pause_observe(&heap->scheduler->pause, observer);
    pressure_note_fork(&heap->scheduler->pressure);
    roster_unlock(roster, ON_ANY_THREAD);
}
