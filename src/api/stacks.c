/* A scope stack for each coroutine. */
#include "api/heap.h"
#include "graph/scope.h"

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
    scheduler_after_call(gc);
}
