#include "base/machine_stack.h"

#include <pthread.h>
#include <stdlib.h>

/* Without a limit on its size, the main thread's stack is said to reach down to the memory of malloc, which
 * then grows into that range. */
static const size_t stack_size_max = 1024 * MIB;

_Thread_local machine_stack *own_machine_stack TLS_MODEL;
static _Atomic uint64_t ended_count;
static pthread_key_t exit_hook;
static pthread_once_t exit_hook_once = PTHREAD_ONCE_INIT;
static bool has_exit_hook;

void machine_stack_retain(machine_stack *stack) {
    atomic_fetch_add(&stack->users, 1);
}

void machine_stack_release(machine_stack *stack) {
    if (atomic_fetch_sub(&stack->users, 1) == 1) {
        free(stack);
    }
}

uint64_t machine_stacks_ended(void) {
    return atomic_load(&ended_count);
}

void machine_stack_note_ended(machine_stack *stack) {
    atomic_store(&stack->has_ended, true);
    atomic_fetch_add(&ended_count, 1);
}

static void at_thread_exit(void *stack) {
    own_machine_stack = NULL;
    machine_stack_note_ended(stack);
    machine_stack_release(stack);
}

static void add_exit_hook(void) {
    has_exit_hook = pthread_key_create(&exit_hook, at_thread_exit) == 0;
}

void machine_stacks_remove_hook(void) {
    if (has_exit_hook) {
        pthread_key_delete(exit_hook);
    }
}

static NEVER_INLINE machine_stack *measure_stack(void) {
    KEEP_ERRNO;
    void *start = NULL;
    size_t size = 0;
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &start, &size);
        pthread_attr_destroy(&attributes);
    }
    machine_stack *const stack = malloc(sizeof *stack);
    if (stack) {
        *stack = (machine_stack){(uintptr_t)start + excess(size, stack_size_max), (uintptr_t)start + size, 1,
                                 false};
    }
    pthread_once(&exit_hook_once, add_exit_hook);
    if (has_exit_hook) {
        pthread_setspecific(exit_hook, stack);
    }
    return stack;
}

machine_stack *machine_stack_of_thread(void) {
    if (UNLIKELY(!own_machine_stack)) {
        own_machine_stack = measure_stack();
    }
    return own_machine_stack;
}
