/* Delivers errors to the process-wide handler. */
#ifndef GENGC_BASE_REPORT_H
#define GENGC_BASE_REPORT_H

#include <gengc/gc.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    atomic_bool abort_on_misuse;
} reporter;

static inline void report_abort_on_misuse(reporter *errors, bool aborts) {
    errors->abort_on_misuse = aborts;
}

/* Reports "call: cause" and returns `error`. `from` is NULL where there is no heap. It leaves errno alone,
 * because a call that succeeds may report too. The handler is told once no lock is held. */
gc_error report(const reporter *from, gc_error error, const char *call, const char *format, ...)
    __attribute__((format(printf, 4, 5), cold));

enum { REPORT_TEXT_SIZE = 1024, ERROR_KINDS = GC_ERR_VERIFY + 1 };

/* How many of that kind the process has reported. */
uint64_t reports_made(gc_error error);

/* Sets errno for a call that fails with `error`, and returns NULL. */
void *report_failure(gc_error error);

/* The lock that guards the handler. It is public so that it can be held across fork. */
void report_lock(void);
void report_unlock(void);

#endif
