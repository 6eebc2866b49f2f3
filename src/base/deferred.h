/* Puts calls off until the thread holds no lock of the library's.
 *
 * The program's handlers, a stream and the dynamic loader may all block, or take a lock whose holder is about
 * to call the library. So none of them may run under a lock that such a call needs. */
#ifndef GENGC_BASE_DEFERRED_H
#define GENGC_BASE_DEFERRED_H

#include "base/list.h"

#include <stdbool.h>

/* These two bracket the holding of a lock, and may nest. The outermost end makes the calls, oldest first. */
void deferring_begin(void);
void deferring_end(void);

/* The thread of background=on leaves calls of the second kind to the next of the program's that comes by. */
typedef enum { ON_ANY_THREAD, ON_PROGRAMS_THREAD } deferred_kind;

/* Calls `run` with a copy of the data. That is at once if no lock is held, or if there is no memory to wait
 * in. It cannot be cancelled, and errno stays as it is. */
void call_outside_locks(void (*run)(const void *data), const void *data, size_t size, deferred_kind kind);

bool deferred_calls_wait(void);
/* The first moves the thread's calls of the second kind to the list, and the second takes them from it. */
void deferred_calls_leave(list *left);
void deferred_calls_adopt(list *left);

#endif
