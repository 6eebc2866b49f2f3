/* Calls on handles and on the scope stacks of coroutines. */
#include "calls.h"
#include "checks.h"
#include "pick.h"
#include "threads.h"

#include <stdlib.h>

enum { STACKS_MAX = 8 };

void call_hold(model *m) {
    object *const target = pick_object(m);
    if (target == NULL) {
        return;
    }
    model_trace(m, "hold #%u", target->serial);
    gc_handle *const real = gc_hold(target->address, choose_one_in(&m->source, 2) ? "held" : NULL);
    if (check_allocation(m, real)) {
        handle *const added = record_new(sizeof *added);
        *added = (handle){.real = real, .target = target};
        vector_push(&m->handles, added);
    }
}

void call_release(model *m) {
    if (m->handles.count == 0) {
        return;
    }
    handle *const released = vector_take(&m->handles, choose_below(&m->source, m->handles.count));
    model_trace(m, "release #%u", released->target->serial);
    if (choose_one_in(&m->source, 2)) {
        /* With no heap current, the release takes the way of one from another thread. */
        gc_heap *const heap = gc_heap_use(NULL);
        gc_release(released->real);
        gc_heap_use(heap);
    } else {
        gc_release(released->real);
    }
    free(released);
}

void call_stack_new(model *m) {
    if (m->stacks.count < STACKS_MAX) {
        gc_stack *const real = gc_stack_new();
        if (check_allocation(m, real)) {
            shadow_stack_add(m, real);
        }
    }
}

void call_stack_use(model *m) {
    scope_stack *next = m->stacks.items[choose_below(&m->source, m->stacks.count)];
    next = next->real ? next : m->own_stack;
    threads_take_stack(m, next);
    model_trace(m, "use %p", (void *)next->real);
    REQUIRE(m, gc_stack_use(next->real) == m->stack->real, "another stack was current");
    m->stack = next;
}

void call_stack_free(model *m) {
    if (m->stacks.count > 1) {
        const size_t index = 1 + choose_below(&m->source, m->stacks.count - 1);
        gc_stack *const real = ((scope_stack *)m->stacks.items[index])->real;
        if (!real) {
            return;
        }
        threads_take_stack(m, m->stacks.items[index]);
        model_trace(m, "free %p", (void *)real);
        gc_stack_free(real);
        shadow_stack_remove(m, index);
    }
}
