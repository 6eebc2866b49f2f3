/* The calls that hold objects without a link: scopes, the stacks that those lie on, and handles. Outside the
 * checked tier they only push on the current stack, or pop from it. */
#include "calls/store.h"

#include <stdarg.h>

/* ---- The values that gc_keep and gc_scope_reset take, which are those of gc_assign. */

ALWAYS_INLINE bool find_kept(call_path path, const void *value, node **found) {
    return find_object(path, value, found) || (path.tier == TIER_ANY && find_value(path, value, found));
}

/* NULL if it stands for no object, or after a report. Nothing but a stale pointer has the very address at
 * which an object used to start. */
static node *kept_argument(gc_heap *heap, const char *call, const void *value) {
    node *found = NULL;
    if (value_argument(&heap->mutator, call, value, &found) && !found &&
        address_is_node(space_map(&heap->graph.space), (uintptr_t)node_before(value))) {
        return object_argument(heap, call, "object", value);
    }
    return found;
}

/* ---- Opening a scope. */

static NEVER_INLINE size_t enter_checked(void) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_enter");
    if (!heap) {
        return 0;
    }
    stack_state *const stacks = &heap->mutator.stacks;
    const size_t depth = stacks->current->scopes.depth;
    if (depth >= SCOPE_DEPTH_MAX) {
        report(&heap->graph.errors, GC_ERR_SCOPE, "gc_enter", "%zu scopes are open, which is the limit",
               SCOPE_DEPTH_MAX);
        scope_refuse(stacks);
    } else {
        scope_enter(stacks);
        scheduler_after_call(heap);
    }
    return depth;
}

static NEVER_INLINE size_t enter_any(void) {
    size_t depth = 0;
    return LIKELY(TRY_ANY(gengc_try_enter(&path.mutator->exposed, &depth))) ? depth : enter_checked();
}

ALWAYS_INLINE size_t enter(void) {
    size_t depth = 0;
    return LIKELY(current_thread ? TRY_SHARED(TIER_INLINE, gengc_try_enter(&path.mutator->exposed, &depth))
                                 : TRY_UNSHARED(TIER_INLINE, gengc_try_enter(&path.mutator->exposed, &depth)))
               ? depth
               : enter_any();
}

size_t gc_scope_open(void) {
    return enter();
}

void(gc_enter)(void) {
    enter();
}

size_t gc_depth(void) {
    size_t depth = 0;
    if (TRY_ANY((depth = path.mutator->stacks.current->scopes.depth, true))) {
        return depth;
    }
    LOCK_IF_SHARED;
    const gc_heap *const heap = heap_for_call("gc_depth");
    return heap ? heap->mutator.stacks.current->scopes.depth : 0;
}

/* ---- Ending one. */

enum { SURVIVORS_MAX = 8 };

/* The inline tier refuses if the end of the scope may bring a minor forward. The any tier refuses if locals
 * have roots, since the end of a scope is the best time for the checked tier to end those. A thread of a
 * shared heap ends them before its minor instead. */
ALWAYS_INLINE bool may_drop_entries(call_path path) {
    const mutator_state *const mutator = path.mutator;
    return path.tier == TIER_ANY
               ? mutator->exposed.budget.leave_margin != EVERY_LEAVE_IS_CHECKED &&
                     (path.is_shared || !mutator->fields.locals)
               : stack_can_pop(mutator->stacks.current, mutator->exposed.budget.leave_margin);
}

ALWAYS_INLINE void note_dropped_entries(call_path path) {
    stores_note_scope_end(&path.mutator->stores);
    if (path.tier == TIER_ANY && stack_is_counted(path.mutator->stacks.current)) {
        budget_note_scope_end(&path.mutator->budget);
    }
}

/* Popping the marker frees a place on the stack, so there is always room for one survivor. */
ALWAYS_INLINE bool try_leave(call_path path, void *const *survivors, size_t count) {
    gc_stack *const stack = path.mutator->stacks.current;
    if (UNLIKELY(!may_drop_entries(path) || (path.tier == TIER_ANY && !stack_can_pop(stack, 0)))) {
        return false;
    }
    if (LIKELY(count == 0)) {
        stack_pop_marker(stack);
        note_dropped_entries(path);
        return true;
    }
    if (!survivors || count > (path.tier == TIER_ANY
                                   ? min_size(SURVIVORS_MAX, stack->scopes.capacity - stack->scopes.base + 1)
                                   : 1)) {
        return false;
    }
    node *found[SURVIVORS_MAX];
    for (size_t i = 0; i < count; i++) {
        if (!find_child(path, survivors[i], &found[i])) {
            return false;
        }
    }
    stack_pop_marker(stack);
    for (size_t i = 0; i < count; i++) {
        if (found[i]) {
            stack_push(stack, found[i]);
        }
    }
    note_dropped_entries(path);
    return true;
}

static bool is_in_finalizer_scope(const gc_heap *heap) {
    const gc_stack *const stack = heap->mutator.stacks.current;
    return heap->finalizers.running_stack == stack && heap->finalizers.running_depth == stack->scopes.depth;
}

static bool can_leave(const gc_heap *heap) {
    if (heap->mutator.stacks.current->scopes.depth == 0) {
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
static void escape_survivor(gc_heap *heap, const void *survivor) {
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
        scheduler_run_some_finalizers(heap);
    }
}

static NEVER_INLINE void leave_checked(void *const *survivors, size_t count) {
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
            escape_survivor(heap, survivors[i]);
        }
    }
    finish_leaving(heap);
}

static NEVER_INLINE void leave_any(void *const *survivors, size_t count) {
    if (!TRY_ANY(try_leave(path, survivors, count))) {
        leave_checked(survivors, count);
    }
}

static NEVER_INLINE void leave_inline_shared(void *const *survivors, size_t count) {
    if (UNLIKELY(count > 1 || !TRY_SHARED(TIER_INLINE, try_leave(path, survivors, count == 1)))) {
        leave_any(survivors, count);
    }
}

void gc_leave_n(void *const *survivors, size_t count) {
    if (LIKELY(TRY_UNSHARED(TIER_INLINE, try_leave(path, survivors, count)))) {
        return;
    }
    if (current_thread) {
        leave_inline_shared(survivors, count);
    } else {
        leave_any(survivors, count);
    }
}

void(gc_leave)(void *survivor, ...) {
    if (!survivor) {
        gc_leave_n(NULL, 0);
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
        escape_survivor(heap, next);
    }
    va_end(rest);
    finish_leaving(heap);
}

/* `depth` is that of the scope around the one that is to end. */
ALWAYS_INLINE bool try_close(call_path path, size_t depth) {
    return LIKELY(path.mutator->stacks.current->scopes.depth == depth + 1) && try_leave(path, NULL, 0);
}

static NEVER_INLINE void close_checked(size_t depth) {
    LOCK_IF_SHARED;
    if (gc_depth() > depth) {
        gc_unwind(depth);
    }
}

static NEVER_INLINE void close_any(size_t depth) {
    if (UNLIKELY(!TRY_ANY(try_close(path, depth)))) {
        close_checked(depth);
    }
}

void gc_scope_close(size_t depth) {
    if (UNLIKELY(!TRY_UNSHARED(TIER_INLINE, try_close(path, depth)))) {
        close_any(depth);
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
    if (depth > stack->scopes.depth) {
        report(&heap->graph.errors, GC_ERR_SCOPE, "gc_unwind", "cannot unwind to depth %zu from depth %zu",
               depth, stack->scopes.depth);
    }
    while (stack->scopes.depth > depth) {
        /* A program unwinds past a finalizer's own scope only after longjmp has left that finalizer. */
        if (is_in_finalizer_scope(heap)) {
            finalizer_stop_running(&heap->finalizers, &heap->mutator);
        }
        /* The last scope ends as any other does, which lets finalizers run. */
        if (stack->scopes.depth == depth + 1) {
            gc_leave_n(NULL, 0);
        } else {
            scope_leave(&heap->mutator.stacks);
        }
    }
}

/* ---- Dropping what the current one holds, but for some values. */

/* A scope with no marker, such as the outermost, may have nothing counted either. */
ALWAYS_INLINE bool try_reset(call_path path, void *const *survivors, size_t count) {
    gc_stack *const stack = path.mutator->stacks.current;
    node *found[SURVIVORS_MAX];
    if (UNLIKELY(!may_drop_entries(path)) ||
        count > min_size(SURVIVORS_MAX, stack->scopes.capacity - stack->scopes.base) ||
        (count > 0 && !survivors) ||
        (path.tier == TIER_ANY && (stack->scopes.watermark > stack->scopes.base ||
                                   (stack->frames && stack->frames->depth >= stack->scopes.depth)))) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!find_kept(path, survivors[i], &found[i])) {
            return false;
        }
    }
    stack_pop_entries(stack);
    note_dropped_entries(path);
    for (size_t i = 0; i < count; i++) {
        if (found[i]) {
            stack_push(stack, found[i]);
        }
    }
    return true;
}

typedef struct {
    gc_heap *heap;
    void *const *survivors;
    size_t count;
} reset;

/* Nothing is freed between the two steps, since the scheduler comes last. */
static void finish_reset(const reset *asked) {
    gc_heap *const heap = asked->heap;
    scope_clear(&heap->mutator.stacks);
    for (size_t i = 0; i < asked->count; i++) {
        const node *const found = replaced_value(heap, asked->survivors[i]);
        if (found) {
            scope_hold(&heap->mutator.stacks, found);
        }
    }
    scheduler_scope_ended(heap);
}

/* The scope takes the survivors first, so that they are safe while finalizers run. It drops the rest even if
 * one of those throws. */
static NEVER_INLINE void reset_checked(void *const *survivors, size_t count, bool is_clear) {
    LOCK_IF_SHARED;
    const char *const call = is_clear ? "gc_scope_clear" : "gc_scope_reset";
    gc_heap *const heap = heap_for_call(call);
    if (!heap) {
        return;
    }
    if (count > 0 && !survivors) {
        report(&heap->graph.errors, GC_ERR_POINTER, call, "survivors is NULL, but count is %zu", count);
        return;
    }
    end_returned_locals(heap, __builtin_frame_address(0), LOCALS_ENDED_IN_PASSING);
    const bool finalizes = !is_clear || finalizers_are_neglected(&heap->finalizers);
    for (size_t i = 0; i < count; i++) {
        const node *const found = kept_argument(heap, call, survivors[i]);
        if (found) {
            scope_hold(&heap->mutator.stacks, found);
        }
    }
    const reset resetting ON_EXIT(finish_reset) = {heap, survivors, count};
    if (finalizes) {
        scheduler_run_some_finalizers(heap);
    }
}

static NEVER_INLINE void reset_any(void *const *survivors, size_t count, bool is_clear) {
    if (!TRY_ANY(try_reset(path, survivors, count))) {
        reset_checked(survivors, count, is_clear);
    }
}

void(gc_scope_clear)(void) {
    if (UNLIKELY(!TRY_UNSHARED(TIER_INLINE, try_reset(path, NULL, 0)))) {
        reset_any(NULL, 0, true);
    }
}

void gc_scope_reset_n(void *const *survivors, size_t count) {
    reset_any(survivors, count, false);
}

/* ---- Having a scope hold an object. With `escapes` that is the one around the current scope. */

ALWAYS_INLINE bool try_keep(call_path path, const void *object, bool escapes) {
    gc_stack *const stack = path.mutator->stacks.current;
    node *found = NULL;
    if (UNLIKELY(!find_kept(path, object, &found) || !stack_has_room(stack) ||
                 (escapes && !stack_can_pop(stack, 0)))) {
        return false;
    }
    if (found && escapes) {
        scope_escape(&path.mutator->stacks, found);
    } else if (found) {
        stack_push(stack, found);
    }
    return true;
}

static NEVER_INLINE void *keep_checked(const char *call, void *object, bool escapes) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call(call);
    node *const found = heap ? kept_argument(heap, call, object) : NULL;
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

static NEVER_INLINE void *keep_any(const char *call, void *object, bool escapes) {
    return !object || TRY_ANY(try_keep(path, object, escapes)) ? object : keep_checked(call, object, escapes);
}

void *(gc_keep)(void *object) {
    return LIKELY(TRY_UNSHARED(TIER_INLINE, try_keep(path, object, false)))
               ? object
               : keep_any("gc_keep", object, false);
}

void *gc_escape(void *object) {
    return keep_any("gc_escape", object, true);
}

/* ---- A scope stack for each coroutine. */

gc_stack *gc_stack_new(void) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_stack_new");
    if (!heap) {
        return report_failure(GC_ERR_NO_HEAP);
    }
    gc_stack *const stack = stack_new(&heap->mutator.stacks);
    if (!stack) {
        report_no_memory(heap, "gc_stack_new", "a scope stack");
    }
    return stack;
}

/* The pointer is followed only once it is known to lie in this heap's raw memory. */
static bool is_stack_of(const gc_heap *heap, const gc_stack *stack) {
    const address_map_state *const map = space_map(&heap->graph.space);
    return address_of(map, id_of(stack)) == (uintptr_t)stack && class_at(map, id_of(stack)) == 0 &&
           stack->owner == &heap->graph;
}

static bool stack_argument(const gc_heap *heap, const char *call, const gc_stack *stack) {
    if (is_stack_of(heap, stack)) {
        return true;
    }
    report(&heap->graph.errors, GC_ERR_POINTER, call, "%p is not a stack of this heap", (const void *)stack);
    return false;
}

/* Any thread may resume a parked stack, so its new entries are published, and counted by way of the log.
 * Should that thread end their holds first, the decrements wait for the epoch, and so for this log. */
ALWAYS_INLINE bool log_new_entries(mutator_state *mutator, gc_stack *stack) {
    if (stack_has_no_new_holds(stack)) {
        return true;
    }
    while (!stack_is_counted(stack) && link_cache_has_room(&mutator->cache)) {
        const cell_id entry = stack->scopes.entries[stack->scopes.watermark];
        if (!stack_entry_is_marker(entry)) {
            mutator_publish(mutator, cell_at(mutator->map, entry));
            link_cache_append(&mutator->cache, NULL, NULL, cell_at(mutator->map, entry));
        }
        interleave();
        stack_raise_watermark(stack);
    }
    return stack_is_counted(stack);
}

ALWAYS_INLINE bool try_switch(call_path path, gc_stack *stack, gc_stack **previous) {
    mutator_state *const mutator = path.mutator;
    stack_state *const stacks = &mutator->stacks;
    gc_stack *const next = stack ? stack : stacks->own;
    *previous = stacks->current == stacks->own ? NULL : stacks->current;
    if (next == stacks->current) {
        return true;
    }
    if ((stack && !is_stack_of(mutator->heap, stack)) || !log_new_entries(mutator, stacks->current) ||
        stack_claim(stacks, next)) {
        return false;
    }
    interleave();
    stack_switch_unlocked(stacks, next);
    return true;
}

static NEVER_INLINE gc_stack *switch_checked(gc_stack *stack) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_stack_use");
    if (!heap) {
        return NULL;
    }
    stack_state *const stacks = &heap->mutator.stacks;
    gc_stack *const previous = stacks->current == stacks->own ? NULL : stacks->current;
    if (!stack || stack_argument(heap, "gc_stack_use", stack)) {
        threads_claim_stack(heap, stack ? stack : stacks->own);
        stack_switch(stacks, stack ? stack : stacks->own);
    }
    return previous;
}

gc_stack *gc_stack_use(gc_stack *stack) {
    gc_stack *previous = NULL;
    return current_thread && TRY_SHARED(TIER_ANY, try_switch(path, stack, &previous)) ? previous
                                                                                      : switch_checked(stack);
}

void gc_stack_free(gc_stack *stack) {
    LOCK_IF_SHARED;
    gc_heap *const heap = stack ? heap_for_call("gc_stack_free") : NULL;
    if (!heap || !stack_argument(heap, "gc_stack_free", stack)) {
        return;
    }
    if (stack == heap->finalizers.running_stack) {
        report(&heap->graph.errors, GC_ERR_STATE, "gc_stack_free", "a finalizer is running on that stack");
        return;
    }
    stack_state *const stacks = &heap->mutator.stacks;
    if (stack == stacks->current) {
        stack_switch(stacks, stacks->own);
    }
    threads_claim_stack(heap, stack);
    stack_free(stacks, stack);
    scheduler_after_call(heap);
}

/* ---- Handles. */

/* Any thread may use the handle at once, so its node is published. If it is released before this log is
 * applied, its decrement waits for the epoch, and so for the log. */
ALWAYS_INLINE bool try_hold(call_path path, const void *object, const char *name, gc_handle **made) {
    mutator_state *const mutator = path.mutator;
    node *held = NULL;
    if (!mutator->roots.blanks || !link_cache_has_room(&mutator->cache) || !handle_label_is_short(name) ||
        !find_object(path, object, &held)) {
        return false;
    }
    mutator_publish(mutator, held);
    interleave();
    *made = roots_fill_blank(&mutator->roots, held, name);
    link_cache_append(&mutator->cache, NULL, NULL, held);
    return true;
}

static NEVER_INLINE gc_handle *hold_checked(const void *object, const char *name) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_hold");
    node *const held = heap ? object_argument(heap, "gc_hold", "object", object) : NULL;
    if (!held) {
        return report_failure(GC_ERR_POINTER);
    }
    gc_handle *const handle = handle_new(&heap->handles, &heap->graph, held, name);
    if (!handle) {
        report_no_memory(heap, "gc_hold", "a handle");
    } else if (heap->mutator.caller && handle_label_is_short(name)) {
        roots_stock_blanks(&heap->mutator.caller->roots, ROOTS_STOCKED);
    }
    scheduler_after_call(heap);
    return handle;
}

gc_handle *gc_hold(void *object, const char *name) {
    const char *const text = name ? name : "";
    gc_handle *made = NULL;
    return current_thread && TRY_SHARED(TIER_ANY, try_hold(path, object, text, &made))
               ? made
               : hold_checked(object, text);
}

/* What a handle holds is old, and stays as it is. Only a sanitizer's poisoning would need the lock. */
ALWAYS_INLINE bool try_handle_get(const gc_heap *heap, const gc_handle *handle, void **object) {
    if (poison_is_watched() || handles_box(&heap->handles) != handle_box_of(handle)) {
        return false;
    }
    *object = payload_of(&heap->graph.space, handle->held);
    return true;
}

void *gc_handle_get(const gc_handle *handle) {
    if (!handle || handle_is_orphan(handle)) {
        return NULL;
    }
    void *object = NULL;
    if (current_heap_may_end() ? TRY_SHARED(TIER_ANY, try_handle_get(path.mutator->heap, handle, &object))
                               : current_thread && try_handle_get(current_heap(), handle, &object)) {
        return object;
    }
    LOCK_IF_SHARED;
    const gc_heap *const heap = heap_for_call("gc_handle_get");
    if (heap && heap->handles.box != handle_box_of(handle)) {
        report(&heap->graph.errors, GC_ERR_POINTER, "gc_handle_get", "the handle belongs to another heap");
        return NULL;
    }
    return heap ? payload_of(&heap->graph.space, handle->held) : NULL;
}

void gc_release(gc_handle *handle) {
    if (handle) {
        handle_release(handle);
    }
}
