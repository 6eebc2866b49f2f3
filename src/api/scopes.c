/* The calls on scopes. Their fast paths only push on the current stack, or pop from it. */
#include "api/arguments.h"
#include "api/current.h"
#include "api/locals.h"
#include "api/unlocked.h"
#include "mutator/stack.h"

#include <stdarg.h>

static NEVER_INLINE void enter_slowly(void) {
    gc_heap *const heap = heap_for_call("gc_enter");
    if (!heap) {
        return;
    }
    stack_state *const stacks = &heap->mutator.stacks;
    if (stacks->current->depth >= SCOPE_DEPTH_MAX) {
        report(&heap->graph.errors, GC_ERR_SCOPE, "gc_enter", "%zu scopes are open, which is the limit",
               SCOPE_DEPTH_MAX);
        scope_refuse(stacks);
        return;
    }
    scope_enter(stacks);
    scheduler_after_call(heap);
}

/* The current scope has to take what its stores have replaced before another scope opens. */
ALWAYS_INLINE bool can_enter_quickly(const mutator_state *mutator) {
    const gc_stack *const stack = mutator->stacks.current;
    return LIKELY(stack_has_room(stack) && stack->depth < SCOPE_DEPTH_MAX &&
                  !stores_wait_in_scope(&mutator->stores));
}

ALWAYS_INLINE void leave_quickly(mutator_state *mutator, gc_stack *stack) {
    stores_note_scope_end(&mutator->stores);
    stack_pop_marker(stack);
}

void gc_enter(void) {
    const mutator_state *const mutator = current_mutator;
    if (can_enter_quickly(mutator)) {
        stack_push_marker(mutator->stacks.current);
    } else if (current_member) {
        unlocked_scope_open();
    } else {
        enter_slowly();
    }
}

static bool is_in_finalizer_scope(const gc_heap *heap) {
    const gc_stack *const stack = heap->mutator.stacks.current;
    return heap->finalizers.running_stack == stack && heap->finalizers.running_depth == stack->depth;
}

static bool can_leave(const gc_heap *heap) {
    if (heap->mutator.stacks.current->depth == 0) {
        report(&heap->graph.errors, GC_ERR_SCOPE, "gc_leave",
               "no scope is open (depth 0): a gc_enter is missing");
        return false;
    }
    if (is_in_finalizer_scope(heap)) {
        report(&heap->graph.errors, GC_ERR_SCOPE, "gc_leave",
               "a finalizer cannot leave a scope that it did not enter");
        return false;
    }
    return true;
}

/* The enclosing scope takes a survivor first, so that it is safe while finalizers run. */
static void hand_over(gc_heap *heap, const void *survivor) {
    node *const found = object_argument(heap, "gc_leave", "survivor", survivor);
    if (found) {
        scope_escape(&heap->mutator.stacks, found);
    }
}

static void end_scope(gc_heap *const *heap) {
    scope_leave(&(*heap)->mutator.stacks);
    scheduler_scope_ended(*heap);
}

/* Finalizers run before the scope drops anything, and it ends even if one of them throws. */
static void finish_leaving(gc_heap *heap) {
    if (!scope_leave_refused(&heap->mutator.stacks) && can_leave(heap)) {
        gc_heap *const leaving ON_EXIT(end_scope) = heap;
        finalizers_run_some(&heap->finalizers, &heap->mutator);
    }
}

static NEVER_INLINE void leave_slowly(void *const *survivors, size_t count) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_leave");
    if (!heap) {
        return;
    }
    end_returned_locals(heap, __builtin_frame_address(0), LOCALS_ENDED_IN_PASSING);
    if (count > 0 && !survivors) {
        report(&heap->graph.errors, GC_ERR_POINTER, "gc_leave_n", "survivors is NULL, but count is %zu",
               count);
        count = 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (survivors[i]) {
            hand_over(heap, survivors[i]);
        }
    }
    finish_leaving(heap);
}

/* Popping the marker frees a place on the stack, so the fast path always has room for one survivor. */
void gc_leave_n(void *const *survivors, size_t count) {
    mutator_state *const mutator = current_mutator;
    gc_stack *const stack = mutator->stacks.current;
    if (LIKELY(stack_can_pop(stack, mutator->budget.leave_margin))) {
        if (LIKELY(count == 0) || (count == 1 && survivors && !survivors[0])) {
            leave_quickly(mutator, stack);
            return;
        }
        if (count == 1 && survivors && is_plain_object(mutator, survivors[0])) {
            leave_quickly(mutator, stack);
            stack_push(stack, node_before(survivors[0]));
            return;
        }
    }
    if (current_member) {
        unlocked_leave(survivors, count);
    } else {
        leave_slowly(survivors, count);
    }
}

void(gc_leave)(void *survivor, ...) {
    if (current_member && !survivor) {
        unlocked_leave(NULL, 0);
        return;
    }
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_leave");
    if (!heap) {
        return;
    }
    va_list rest;
    va_start(rest, survivor);
    for (const void *next = survivor; next; next = va_arg(rest, void *)) {
        hand_over(heap, next);
    }
    va_end(rest);
    finish_leaving(heap);
}

static NEVER_INLINE void *hold_slowly(const char *call, void *object, bool escapes) {
    if (current_member) {
        return unlocked_hold(object, escapes);
    }
    gc_heap *const heap = object ? heap_for_call(call) : NULL;
    node *const found = heap ? object_argument(heap, call, "object", object) : NULL;
    if (!found) {
        return object;
    }
    if (escapes) {
        scope_escape(&heap->mutator.stacks, found);
    } else {
        scope_hold(&heap->mutator.stacks, found);
    }
    scheduler_after_call(heap);
    return object;
}

void *gc_keep(void *object) {
    const mutator_state *const mutator = current_mutator;
    if (LIKELY(is_plain_object(mutator, object) && stack_has_room(mutator->stacks.current))) {
        stack_push(mutator->stacks.current, node_before(object));
        return object;
    }
    return hold_slowly("gc_keep", object, false);
}

void *gc_escape(void *object) {
    return hold_slowly("gc_escape", object, true);
}

void gc_scope_clear(void) {
    mutator_state *const mutator = current_mutator;
    if (LIKELY(stack_can_pop(mutator->stacks.current, mutator->budget.leave_margin))) {
        stores_note_scope_end(&mutator->stores);
        stack_pop_entries(mutator->stacks.current);
        return;
    }
    if (current_member) {
        unlocked_scope_clear();
        return;
    }
    gc_heap *const heap = heap_for_call("gc_scope_clear");
    if (heap) {
        scope_clear(&heap->mutator.stacks);
        scheduler_scope_ended(heap);
    }
}

size_t gc_depth(void) {
    if (current_member) {
        return unlocked_depth();
    }
    const gc_heap *const heap = heap_for_call("gc_depth");
    return heap ? heap->mutator.stacks.current->depth : 0;
}

size_t gc_scope_open(void) {
    const mutator_state *const mutator = current_mutator;
    gc_stack *const stack = mutator->stacks.current;
    const size_t depth = stack->depth;
    if (can_enter_quickly(mutator)) {
        stack_push_marker(stack);
    } else if (current_member) {
        return unlocked_scope_open();
    } else {
        enter_slowly();
    }
    return depth;
}

void gc_scope_close(size_t depth) {
    mutator_state *const mutator = current_mutator;
    gc_stack *const stack = mutator->stacks.current;
    if (LIKELY(stack->depth == depth + 1 && stack_can_pop(stack, mutator->budget.leave_margin))) {
        leave_quickly(mutator, stack);
    } else if (current_member) {
        unlocked_scope_close(depth);
    } else if (gc_depth() > depth) {
        gc_unwind(depth);
    }
}

void gc_unwind(size_t depth) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_unwind");
    if (!heap) {
        return;
    }
    const gc_stack *const stack = heap->mutator.stacks.current;
    scope_forget_refused(&heap->mutator.stacks);
    if (depth > stack->depth) {
        report(&heap->graph.errors, GC_ERR_SCOPE, "gc_unwind", "cannot unwind to depth %zu from depth %zu",
               depth, stack->depth);
    }
    while (stack->depth > depth) {
        /* A program unwinds past a finalizer's own scope only after longjmp has left that finalizer. */
        if (is_in_finalizer_scope(heap)) {
            finalizer_stop_running(&heap->finalizers, &heap->mutator);
        }
        /* The last scope ends as any other does, which lets finalizers run. */
        if (stack->depth == depth + 1) {
            gc_leave_n(NULL, 0);
        } else {
            scope_leave(&heap->mutator.stacks);
        }
    }
}
