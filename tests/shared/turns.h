/* A scheduler of threads that goes by a seed. Only one runs at a time, and at each place where the library
 * says that it matters (base/sync.h), the seed decides whether another takes over. */
#ifndef TESTS_SHARED_TURNS_H
#define TESTS_SHARED_TURNS_H

#include "model/choices.h"

#include <sys/types.h>

enum { TURN_THREADS = 3 };

/* Runs `work` on each thread. `at_switch` is called whenever one takes over from another. */
void turns_run(choices *source, size_t switch_odds, void (*work)(size_t thread), void (*at_switch)(void));
/* For a test's own waiting. */
void turns_wait(void);
/* In the child, the calling thread has all turns. */
pid_t turns_fork(void);

#endif
