/* Handles and coroutine stacks. */
#include "api/heap.h"
#include "graph/handle.h"
#include "graph/payload.h"
#include "graph/scope.h"

gc_handle *gc_hold(void *object, const char *label) {
    collector *const gc = current_collector("gc_hold");
    node *const held = gc ? object_argument(gc, "gc_hold", "object", object) : NULL;
    if (!held) {
        return report_failure(GC_ERR_POINTER);
    }
    /* Released handles go faster than new ones come. */
    handles_drop_posted(&gc->world, 2 * (work_units)HANDLE_DROP_COST);
    gc_handle *const handle = handle_new(&gc->world, held, label ? label : "");
    if (!handle) {
        report_no_memory(gc, "gc_hold", "a handle");
    }
    return handle;
}

void *gc_handle_get(const gc_handle *handle) {
    if (!handle || handle_is_orphan(handle)) {
        return NULL;
    }
    const collector *const gc = current_collector("gc_handle_get");
    if (gc && gc->world.handle_box != handle->box) {
        report(&gc->world.errors, GC_ERR_POINTER, "gc_handle_get", "the handle belongs to another heap");
        return NULL;
    }
    return gc ? payload_of(&gc->world, handle->held) : NULL;
}

void gc_release(gc_handle *handle) {
    if (handle) {
        handle_release(handle);
    }
}

gc_stack *gc_stack_new(void) {
    collector *const gc = current_collector("gc_stack_new");
    if (!gc) {
        return report_failure(GC_ERR_NO_HEAP);
    }
    gc_stack *const stack = stack_new(&gc->world);
    if (!stack) {
        report_no_memory(gc, "gc_stack_new", "a scope stack");
    }
    return stack;
}

static bool stack_argument(const collector *gc, const char *call, const gc_stack *stack) {
    const space *const memory = &gc->world.memory;
    if (address_of(memory, id_of(stack)) == (uintptr_t)stack && class_at(memory, id_of(stack)) == 0 &&
        stack->owner == &gc->world) {
        return true;
    }
    report(&gc->world.errors, GC_ERR_POINTER, call, "%p is not a stack of this heap", (const void *)stack);
    return false;
}

gc_stack *gc_stack_use(gc_stack *stack) {
    collector *const gc = current_collector("gc_stack_use");
    if (!gc) {
        return NULL;
    }
    graph *const world = &gc->world;
    gc_stack *const previous = world->stack == &world->own_stack ? NULL : world->stack;
    if (!stack || stack_argument(gc, "gc_stack_use", stack)) {
        stack_switch(world, stack ? stack : &world->own_stack);
    }
    return previous;
}

void gc_stack_free(gc_stack *stack) {
    collector *const gc = stack ? current_collector("gc_stack_free") : NULL;
    if (!gc || !stack_argument(gc, "gc_stack_free", stack)) {
        return;
    }
    if (stack == gc->finalizers.running_stack) {
        report(&gc->world.errors, GC_ERR_STATE, "gc_stack_free", "a finalizer is running on that stack");
        return;
    }
    if (stack == gc->world.stack) {
        stack_switch(&gc->world, &gc->world.own_stack);
    }
    stack_free(&gc->world, stack);
}
