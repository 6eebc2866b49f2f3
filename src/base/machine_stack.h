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
} machine_stack;

/* The calling thread's, which is NULL until machine_stack_of_thread has made it. */
extern HIDDEN _Thread_local machine_stack *own_machine_stack TLS_MODEL;

/* NULL without memory. It is empty if the C library cannot tell where it lies. */
machine_stack *machine_stack_of_thread(void);
void machine_stack_retain(machine_stack *stack);
void machine_stack_release(machine_stack *stack);
/* For the child of a fork, in which its thread is gone. */
void machine_stack_note_ended(machine_stack *stack);
/* How many have ended so far, in the whole process. */
uint64_t machine_stacks_ended(void);
/* For when the library is unloaded. */
void machine_stacks_remove_hook(void);

static inline bool machine_stack_has(const machine_stack *stack, const void *address) {
    return (uintptr_t)address - stack->low < stack->high - stack->low;
}

#endif
