/* How a rare writer and many frequent readers get a full fence between them. See mutator/presence.h. */
#ifndef GENGC_BASE_FENCE_H
#define GENGC_BASE_FENCE_H

#include <stdbool.h>

typedef enum {
    /* The writer has the kernel run a fence on every thread of the process, and readers pay nothing. */
    FENCE_BY_KERNEL,
    /* Each side runs its own. This is for a kernel that refuses membarrier, and for ThreadSanitizer, which
     * does not know it. */
    FENCE_BY_READERS,
    /* The program is built with ThreadSanitizer and the library is not. It would see none of the library's
     * atomics, and report races that are none. So readers take the lock, which it does see. */
    FENCE_BY_LOCK
} fence_kind;

/* Any thread may repeat this, and the child of a fork has to. It does not change errno. */
fence_kind fence_choose(void);
/* The writer's side. False if the kernel has refused, as under a filter that came after fence_choose. */
bool fence_all_threads(fence_kind kind);
/* Stands in for that once, and takes milliseconds. Readers have to run their own fences from then on. */
void fence_by_waiting(void);

#endif
