/* What the library needs to know of the calling thread: when it ends, where its machine stack lies, and which
 * calls are under way on it. */
#ifndef GENGC_BASE_THREAD_H
#define GENGC_BASE_THREAD_H

#include "base/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>

/* The library's work at the end of a thread comes after all of the program's, because the destructors of
 * thread_local variables and of pthread keys may still use the thread's heap, scopes and roots. The stages
 * run in this order, since the finalizers of END_OWN_HEAP may still use what the other stages end. */
typedef enum { END_OWN_HEAP, END_SHARED_HEAPS, END_MACHINE_STACK, END_STAGES } thread_end_stage;

/* For the calling thread. False if the process has no pthread key left, or no memory. */
bool thread_on_end(thread_end_stage stage, void (*action)(void));
/* For the one key whose destructor is not waited for: that of the private jemalloc, which sets itself anew.
 */
void thread_ends_ignore(pthread_key_t key);
/* For when the library is unloaded. No action runs afterwards. */
void thread_ends_forget(void);

/* The addresses of a thread's machine stack, which grows downward, and whether that thread has ended. It
 * lasts until its thread has ended and each user has released it. */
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

enum { CALL_STACK_DEPTH_MAX = 64 };

typedef struct {
    size_t depth;                            /* at least 1 */
    uintptr_t returns[CALL_STACK_DEPTH_MAX]; /* innermost first */
} call_stack;

/* Reads the calling thread's return addresses, from the unwind tables that compilers emit. `site` is the
 * return address of a call that is under way. The stack starts there, and so leaves out the library's own
 * frames. */
void call_stack_read(call_stack *out, const void *site);

#endif
