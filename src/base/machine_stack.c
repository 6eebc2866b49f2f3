#include "base/machine_stack.h"

#include "base/thread_end.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>

/* Without a limit on its size, the main thread's stack is said to reach down to the memory of malloc, which
 * then grows into that range. */
static const size_t stack_size_max = 1024 * MIB;
/* The kernel maps nothing within twice this of the main thread's stack, whatever the limit is later set to.
 */
static const size_t guessed_size_max = 64 * MIB;

_Thread_local machine_stack *own_machine_stack TLS_MODEL;

static _Atomic uint64_t ended_count;
static unsigned forks; /* only a child changes it, while it has one thread */

void machine_stack_retain(machine_stack *stack) {
    atomic_fetch_add(&stack->users, 1);
}

void machine_stack_release(machine_stack *stack) {
    if (atomic_fetch_sub(&stack->users, 1) == 1) {
        free(stack);
    }
}

bool machine_stack_has_ended(const machine_stack *stack) {
    return atomic_load(&stack->has_ended) || stack->forks != forks;
}

uint64_t machine_stacks_ended(void) {
    return atomic_load(&ended_count);
}

void machine_stacks_note_fork(void) {
    forks++;
    atomic_fetch_add(&ended_count, 1);
    if (own_machine_stack) {
        own_machine_stack->forks = forks;
    }
}

static void end_own_stack(void) {
    machine_stack *const stack = own_machine_stack;
    own_machine_stack = NULL;
    atomic_store(&stack->has_ended, true);
    atomic_fetch_add(&ended_count, 1);
    machine_stack_release(stack);
}

/* For the main thread the C library has to open a file, which it may not be able to. But the kernel has put
 * the random bytes of the auxiliary vector above that thread's frames. */
static bool find_bounds(machine_stack *stack) {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *start = NULL;
        size_t size = 0;
        pthread_attr_getstack(&attributes, &start, &size);
        pthread_attr_destroy(&attributes);
        stack->low = (uintptr_t)start + excess(size, stack_size_max);
        stack->high = (uintptr_t)start + size;
        return true;
    }
    struct rlimit limit = {guessed_size_max, guessed_size_max};
    getrlimit(RLIMIT_STACK, &limit);
    stack->high = getauxval(AT_RANDOM);
    stack->low = stack->high - min_size(limit.rlim_cur, guessed_size_max);
    return machine_stack_has(stack, __builtin_frame_address(0));
}

static NEVER_INLINE machine_stack *measure_stack(void) {
    KEEP_ERRNO;
    machine_stack *const stack = malloc(sizeof *stack);
    if (!stack) {
        return NULL;
    }
    *stack = (machine_stack){.users = 1, .forks = forks};
    if (!find_bounds(stack) || !on_thread_end(END_MACHINE_STACK, end_own_stack)) {
        free(stack);
        return NULL;
    }
    return stack;
}

machine_stack *machine_stack_of_thread(void) {
    if (UNLIKELY(!own_machine_stack)) {
        own_machine_stack = measure_stack();
    }
    return own_machine_stack;
}
