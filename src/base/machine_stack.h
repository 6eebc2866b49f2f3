/* The addresses of a thread's machine stack, which grows downward, and whether that thread has ended. */
#ifndef GENGC_BASE_MACHINE_STACK_H
#define GENGC_BASE_MACHINE_STACK_H

#include "base/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>

/* It lasts until its thread has ended and each user has released it. */
typedef struct {
    uintptr_t low;
    uintptr_t high;
    atomic_size_t users; /* the thread is one */
    atomic_bool has_ended;
    unsigned forks; /* that its thread has come through; one that has missed any has ended */
} machine_stack;

/* The calling thread's, which is NULL until machine_stack_of_thread has made it. */
extern HIDDEN _Thread_local machine_stack *own_machine_stack TLS_MODEL;

/* NULL without memory, or if it cannot be told where the stack lies. The next call then tries again. */
machine_stack *machine_stack_of_thread(void);
void machine_stack_retain(machine_stack *stack);
void machine_stack_release(machine_stack *stack);
bool machine_stack_has_ended(const machine_stack *stack);
/* It changes whenever any has ended, in the whole process. */
uint64_t machine_stacks_ended(void);
/* In the child of a fork, every other thread has ended. */
void machine_stacks_note_fork(void);

static inline bool machine_stack_has(const machine_stack *stack, const void *address) {
    return (uintptr_t)address - stack->low < stack->high - stack->low;
}

#endif
