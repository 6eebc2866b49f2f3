/* The places at which it matters that another thread may run, and short waits for one. A test can take over
 * at all of them, and so choose the order in which threads run. */
#ifndef GENGC_BASE_INTERLEAVE_H
#define GENGC_BASE_INTERLEAVE_H

#include "base/compiler.h"

#include <sched.h>
#include <stdbool.h>

#ifdef GENGC_TESTING
/* `is_waiting` says that the calling thread cannot go on until another has. */
extern void (*interleaving_hook)(bool is_waiting);
/* It stands in for the clock meanwhile: whether a thread that makes no call has been waited for long enough.
 */
extern bool interleaved_wait_is_over;

static inline bool is_interleaved(void) {
    return interleaving_hook != NULL;
}

/* Returns whether a test has taken over. */
static inline bool interleave_as(bool is_waiting) {
    if (interleaving_hook) {
        interleaving_hook(is_waiting);
    }
    return is_interleaved();
}
#else
enum { interleaved_wait_is_over = false };

ALWAYS_INLINE bool is_interleaved(void) {
    return false;
}

ALWAYS_INLINE bool interleave_as(bool is_waiting) {
    (void)is_waiting;
    return false;
}
#endif

ALWAYS_INLINE void interleave(void) {
    (void)interleave_as(false);
}

/* For a loop that waits for a thread which is not waiting itself. */
static inline void let_others_run(void) {
    if (!interleave_as(true)) {
        sched_yield();
    }
}

#endif
