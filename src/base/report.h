/* How the library calls out to the program: errors go to the process-wide handler, and every callback is
 * queued until the thread holds no lock of the library's.
 *
 * The program's handlers, a stream and the dynamic loader may all block, or take a lock whose holder is about
 * to call the library. So none of them may run under a lock that such a call needs. */
#ifndef GENGC_BASE_REPORT_H
#define GENGC_BASE_REPORT_H

#include "base/list.h"

#include <gengc/gc.h>

#include <stdatomic.h>
#include <stdbool.h>

/* Queued callbacks. */

/* The thread of background=on leaves callbacks that are ON_PROGRAMS_THREAD to the next of the program's that
 * comes by. */
typedef enum { ON_ANY_THREAD, ON_PROGRAMS_THREAD } callback_thread;

/* Holding and releasing bracket the holding of a lock, and may nest. The outermost release runs the
 * callbacks, oldest first. */
void callbacks_hold(void);
void callbacks_release(void);

/* Calls `run` with a copy of the data. That is at once if no lock is held, or if there is no memory to wait
 * in. It cannot be cancelled, and errno stays as it is. */
void callback_queue(void (*run)(const void *data), const void *data, size_t size, callback_thread kind);

bool callbacks_are_queued(void);
/* Leaving moves the thread's callbacks that are ON_PROGRAMS_THREAD to the list, and adopting takes them from
 * it. */
void callbacks_leave(list *left);
void callbacks_adopt(list *left);

/* Errors. */

enum { REPORT_TEXT_SIZE = 1024, ERROR_KINDS = GC_ERR_VERIFY + 1 };

/* How a heap wants its errors treated. The heap writes it when its options change. */
typedef struct {
    atomic_bool abort_on_misuse;
} reporter;

/* Reports "call: cause" and returns `error`. `from` is NULL where there is no heap. It leaves errno alone,
 * because a call that succeeds may report too. The handler is told once no lock is held. */
gc_error report(const reporter *from, gc_error error, const char *call, const char *format, ...)
    __attribute__((format(printf, 4, 5), cold));

/* How many of that kind the process has reported. */
uint64_t reports_made(gc_error error);

/* Sets errno for a call that fails with `error`, and returns NULL. */
void *report_failure(gc_error error);

/* The lock that guards the handler. It is public so that it can be held across fork. */
void report_lock(void);
void report_unlock(void);

#endif
