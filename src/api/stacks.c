/* The calls that give each coroutine a scope stack of its own. */
#include "api/arguments.h"
#include "api/current.h"
#include "schedule/crew.h"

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
static bool stack_argument(const gc_heap *heap, const char *call, const gc_stack *stack) {
    const address_map_state *const map = space_map(&heap->graph.space);
    if (address_of(map, id_of(stack)) == (uintptr_t)stack && class_at(map, id_of(stack)) == 0 &&
        stack->owner == &heap->graph) {
        return true;
    }
    report(&heap->graph.errors, GC_ERR_POINTER, call, "%p is not a stack of this heap", (const void *)stack);
    return false;
}

gc_stack *gc_stack_use(gc_stack *stack) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_stack_use");
    if (!heap) {
        return NULL;
    }
    stack_state *const stacks = &heap->mutator.stacks;
    gc_stack *const previous = stacks->current == stacks->own ? NULL : stacks->current;
    if (!stack || stack_argument(heap, "gc_stack_use", stack)) {
        crew_take_stack(heap, stack ? stack : stacks->own);
        stack_switch(stacks, stack ? stack : stacks->own);
    }
    return previous;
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
    crew_take_stack(heap, stack);
    stack_free(stacks, stack);
    scheduler_after_call(heap);
}
