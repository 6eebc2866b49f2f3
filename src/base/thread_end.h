/* Runs the library's work at the end of a thread after all of the program's: the destructors of thread_local
 * variables and of pthread keys may still use the thread's heap, scopes and roots. */
#ifndef GENGC_BASE_THREAD_END_H
#define GENGC_BASE_THREAD_END_H

#include <pthread.h>
#include <stdbool.h>

/* In the order in which they run. The finalizers of the first may still use what the others end. */
typedef enum { END_OWN_HEAP, END_MEMBERSHIPS, END_MACHINE_STACK, END_STAGES } thread_end_stage;

/* For the calling thread. False if the process has no pthread key left, or no memory. */
bool on_thread_end(thread_end_stage stage, void (*action)(void));
/* For the one key whose destructor is not waited for: that of the private jemalloc, which sets itself anew.
 */
void thread_ends_ignore(pthread_key_t key);
/* For when the library is unloaded. No action runs afterwards. */
void thread_ends_forget(void);

#endif
