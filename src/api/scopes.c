#include "api/heap.h"
#include "collect/finalizer.h"
#include "graph/payload.h"
#include "graph/scope.h"

#include <stdarg.h>

static NEVER_INLINE void enter_slowly(void) {
    collector *const gc = current_collector("gc_enter");
    if (!gc) {
        return;
    }
    if (gc->world.stack->depth >= SCOPE_DEPTH_MAX) {
        report(&gc->world.errors, GC_ERR_SCOPE, "gc_enter", "%zu scopes are open, which is the limit",
               SCOPE_DEPTH_MAX);
        /* The matching gc_leave must not end the scope around it. This sends it to the slow path. */
        gc->world.stack->refused++;
        stack_count_entries(&gc->world);
        return;
    }
    scope_enter(&gc->world);
    scheduler_after_call(gc);
}

void gc_enter(void) {
    const gc_heap *const heap = current_heap;
    if (LIKELY(heap && stack_has_room(heap->gc.world.stack) &&
               heap->gc.world.stack->depth < SCOPE_DEPTH_MAX)) {
        stack_push_marker(heap->gc.world.stack);
    } else {
        enter_slowly();
    }
}

static bool is_in_finalizer_scope(const collector *gc) {
    return gc->finalizers.running_stack == gc->world.stack &&
           gc->finalizers.running_depth == gc->world.stack->depth;
}

static bool can_leave(const collector *gc) {
    if (gc->world.stack->depth == 0) {
        report(&gc->world.errors, GC_ERR_SCOPE, "gc_leave",
               "no scope is open (depth 0): a gc_enter is missing");
        return false;
    }
    if (is_in_finalizer_scope(gc)) {
        report(&gc->world.errors, GC_ERR_SCOPE, "gc_leave",
               "a finalizer cannot leave a scope that it did not enter");
        return false;
    }
    return true;
}

/* The enclosing scope takes it at once, so that it is safe while finalizers run. */
static void hand_over(collector *gc, const void *survivor) {
    node *const found = object_argument(gc, "gc_leave", "survivor", survivor);
    if (found) {
        scope_escape(&gc->world, found);
    }
}

static void end_scope(collector *const *gc) {
    scope_leave(&(*gc)->world);
    scheduler_scope_ended(*gc);
}

static void finish_leaving(collector *gc) {
    if (gc->world.stack->refused > 0) {
        gc->world.stack->refused--;
    } else if (can_leave(gc)) {
        collector *const leaving ON_EXIT(end_scope) = gc;
        finalizers_run_some(gc);
    }
}

static NEVER_INLINE void leave_slowly(void *const *survivors, size_t count) {
    collector *const gc = current_collector("gc_leave");
    if (!gc) {
        return;
    }
    if (count > 0 && !survivors) {
        report(&gc->world.errors, GC_ERR_POINTER, "gc_leave_n", "survivors is NULL, but count is %zu", count);
        count = 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (survivors[i]) {
            hand_over(gc, survivors[i]);
        }
    }
    finish_leaving(gc);
}

/* Popping the marker frees a place, so one survivor always fits. */
void gc_leave_n(void *const *survivors, size_t count) {
    const gc_heap *const heap = current_heap;
    if (LIKELY(heap && !heap->gc.leave_is_slow && stack_can_pop(heap->gc.world.stack))) {
        gc_stack *const stack = heap->gc.world.stack;
        if (LIKELY(count == 0) || (count == 1 && survivors && !survivors[0])) {
            stack_pop_marker(stack);
            return;
        }
        if (count == 1 && survivors && is_plain_object(&heap->gc.world, survivors[0])) {
            stack_pop_marker(stack);
            stack_push(stack, node_before(survivors[0]));
            return;
        }
    }
    leave_slowly(survivors, count);
}

void(gc_leave)(void *survivor, ...) {
    collector *const gc = current_collector("gc_leave");
    if (!gc) {
        return;
    }
    va_list rest;
    va_start(rest, survivor);
    for (const void *next = survivor; next; next = va_arg(rest, void *)) {
        hand_over(gc, next);
    }
    va_end(rest);
    finish_leaving(gc);
}

static NEVER_INLINE void *hold_slowly(const char *call, void *object, bool escapes) {
    collector *const gc = object ? current_collector(call) : NULL;
    node *const found = gc ? object_argument(gc, call, "object", object) : NULL;
    if (!found) {
        return object;
    }
    if (escapes) {
        scope_escape(&gc->world, found);
    } else {
        scope_hold(&gc->world, found);
    }
    scheduler_after_call(gc);
    return object;
}

void *gc_keep(void *object) {
    const gc_heap *const heap = current_heap;
    if (LIKELY(heap && is_plain_object(&heap->gc.world, object) && stack_has_room(heap->gc.world.stack))) {
        stack_push(heap->gc.world.stack, node_before(object));
        return object;
    }
    return hold_slowly("gc_keep", object, false);
}

void *gc_escape(void *object) {
    return hold_slowly("gc_escape", object, true);
}

void gc_scope_clear(void) {
    collector *const gc = current_collector("gc_scope_clear");
    if (gc) {
        scope_clear(&gc->world);
        scheduler_scope_ended(gc);
    }
}

size_t gc_depth(void) {
    const collector *const gc = current_collector("gc_depth");
    return gc ? gc->world.stack->depth : 0;
}

/* Unwinding past a finalizer's scope means that longjmp left it. */
void gc_unwind(size_t depth) {
    collector *const gc = current_collector("gc_unwind");
    if (!gc) {
        return;
    }
    gc_stack *const stack = gc->world.stack;
    stack->refused = 0;
    if (depth > stack->depth) {
        report(&gc->world.errors, GC_ERR_SCOPE, "gc_unwind", "cannot unwind to depth %zu from depth %zu",
               depth, stack->depth);
    }
    while (stack->depth > depth) {
        if (is_in_finalizer_scope(gc)) {
            finalizer_stop_running(gc);
        }
        if (stack->depth == depth + 1) {
            gc_leave_n(NULL, 0);
        } else {
            scope_leave(&gc->world);
        }
    }
}
