/* Reads the calling thread's return addresses, from the unwind tables that compilers emit. */
#ifndef GENGC_BASE_CALL_STACK_H
#define GENGC_BASE_CALL_STACK_H

#include <stddef.h>
#include <stdint.h>

enum { CALL_STACK_DEPTH_MAX = 64 };

typedef struct {
    size_t depth;                            /* at least 1 */
    uintptr_t returns[CALL_STACK_DEPTH_MAX]; /* innermost first */
} call_stack;

/* `site` is the return address of a call that is under way. The stack starts there, and so leaves out the
 * library's own frames. */
void call_stack_read(call_stack *out, const void *site);

#endif
