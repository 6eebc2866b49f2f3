/* Delivers errors to the process-wide handler. */
#ifndef GENGC_BASE_REPORT_H
#define GENGC_BASE_REPORT_H

#include <gengc/gc.h>
#include <stdbool.h>

typedef struct {
    bool abort_on_misuse;
} reporter;

/* Reports "call: cause" and returns `error`. `from` is NULL where there is no heap. Sets errno to ENOMEM or
 * EINVAL only through report_failure: a report alone may come from a call that succeeds. */
gc_error report(const reporter *from, gc_error error, const char *call, const char *format, ...)
    __attribute__((format(printf, 4, 5), cold));

/* Sets errno for a call that fails with `error`, and returns NULL. */
void *report_failure(gc_error error);

/* The fork handlers of the lock around the handler. */
void report_lock(void);
void report_unlock(void);

#endif
