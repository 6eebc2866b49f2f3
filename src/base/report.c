#include "base/report.h"

#include "base/compiler.h"
#include "base/units.h"

#include <assert.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Queued callbacks. */

typedef struct {
    list_link link;
    void (*run)(const void *data);
    callback_thread kind;
    max_align_t data[];
} callback;

static _Thread_local list queued_callbacks TLS_MODEL;
static _Thread_local unsigned locks_held TLS_MODEL;

static callback *callback_at(list_link *link) {
    return CONTAINER_OF(link, callback, link);
}

static void make_call(void (*run)(const void *data), const void *data) {
    KEEP_ERRNO;
    NO_CANCELLATION;
    run(data);
}

void callbacks_hold(void) {
    locks_held++;
}

/* A callback may take a lock itself, and so come here again. */
void callbacks_release(void) {
    assert(locks_held > 0);
    if (--locks_held > 0 || LIKELY(!queued_callbacks.first)) {
        return;
    }
    list_link *link = queued_callbacks.first;
    queued_callbacks = (list){0};
    while (link) {
        callback *const next = callback_at(link);
        link = link->next;
        make_call(next->run, next->data);
        free(next);
    }
}

void callback_queue(void (*run)(const void *data), const void *data, size_t size, callback_thread kind) {
    KEEP_ERRNO;
    callback *const later = locks_held > 0 ? malloc(sizeof *later + size) : NULL;
    if (!later) {
        make_call(run, data);
        return;
    }
    later->run = run;
    later->kind = kind;
    memcpy(later->data, data, size);
    list_push_back(&queued_callbacks, &later->link);
}

bool callbacks_are_queued(void) {
    return queued_callbacks.first != NULL;
}

void callbacks_leave(list *left) {
    for (list_link *link = queued_callbacks.first; link;) {
        callback *const next = callback_at(link);
        link = link->next;
        if (next->kind == ON_PROGRAMS_THREAD) {
            list_remove(&queued_callbacks, &next->link);
            list_push_back(left, &next->link);
        }
    }
}

void callbacks_adopt(list *left) {
    list_splice_front(&queued_callbacks, left);
}

/* Errors. */

enum { LINES_PER_SECOND = 10 };

typedef struct {
    gc_error error;
    bool is_fatal;
    char message[REPORT_TEXT_SIZE];
} error_report;

static pthread_mutex_t handler_lock = PTHREAD_MUTEX_INITIALIZER;
static void (*user_handler)(gc_error, const char *, void *);
static void *user_context;
static nanoseconds window_start;
static unsigned lines_in_window;
static unsigned long lines_dropped;
static _Atomic uint64_t counts[ERROR_KINDS];

void report_lock(void) {
    pthread_mutex_lock(&handler_lock);
}

void report_unlock(void) {
    pthread_mutex_unlock(&handler_lock);
}

void gc_on_error(void (*handler)(gc_error error, const char *message, void *context), void *context) {
    report_lock();
    user_handler = handler;
    user_context = context;
    report_unlock();
}

static void print_limited(const char *message, bool last_words) {
    const nanoseconds now = clock_now();
    report_lock();
    if (now - window_start >= SECOND) {
        window_start = now;
        lines_in_window = 0;
    }
    const bool allowed = last_words || lines_in_window < LINES_PER_SECOND;
    const unsigned long dropped = lines_dropped;
    lines_dropped = allowed ? 0 : dropped + 1;
    lines_in_window += allowed;
    report_unlock();
    if (allowed && dropped) {
        (void)fprintf(stderr, "gengc: %s (and %lu earlier errors, not shown)\n", message, dropped);
    } else if (allowed) {
        (void)fprintf(stderr, "gengc: %s\n", message);
    }
}

static void deliver(const void *data) {
    const error_report *const made = data;
    report_lock();
    void (*const handler)(gc_error, const char *, void *) = user_handler;
    void *const context = user_context;
    report_unlock();

    if (handler) {
        handler(made->error, made->message, context);
    } else if (made->error != GC_ERR_NO_MEMORY) {
        print_limited(made->message, made->is_fatal);
    }
    if (made->is_fatal) {
        abort();
    }
}

gc_error report(const reporter *from, gc_error error, const char *call, const char *format, ...) {
    KEEP_ERRNO;
    counts[error]++;
    const bool misuse = error != GC_ERR_NO_MEMORY && error != GC_ERR_IO && error != GC_ERR_OPTION;
    error_report made = {.error = error, .is_fatal = misuse && from && from->abort_on_misuse};
    const size_t prefix = (size_t)snprintf(made.message, sizeof made.message, "%s: ", call);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(made.message + prefix, sizeof made.message - prefix, format, arguments);
    va_end(arguments);
    callback_queue(deliver, &made, offsetof(error_report, message) + strlen(made.message) + 1,
                   ON_PROGRAMS_THREAD);
    return error;
}

uint64_t reports_made(gc_error error) {
    return counts[error];
}

void *report_failure(gc_error error) {
    errno = error == GC_ERR_NO_MEMORY ? ENOMEM : EINVAL;
    return NULL;
}

const char *gc_strerror(gc_error error) {
    static const char *const descriptions[] = {
        [GC_OK] = "no error",
        [GC_ERR_NO_MEMORY] = "out of memory",
        [GC_ERR_NO_HEAP] = "no current heap",
        [GC_ERR_POINTER] = "not an object of this heap",
        [GC_ERR_LINK] = "no such link",
        [GC_ERR_SCOPE] = "no such scope",
        [GC_ERR_OPTION] = "bad option",
        [GC_ERR_STATE] = "not allowed now",
        [GC_ERR_IO] = "write failed",
        [GC_ERR_VERIFY] = "heap check failed",
    };
    return (unsigned)error < ERROR_KINDS ? descriptions[error] : "unknown error";
}
