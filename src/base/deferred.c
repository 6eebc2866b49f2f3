#include "base/deferred.h"

#include "base/cancel.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    list_link link;
    void (*run)(const void *data);
    deferred_kind kind;
    max_align_t data[];
} deferred_call;

static _Thread_local list deferred_calls TLS_MODEL;
static _Thread_local unsigned locks_held TLS_MODEL;

static deferred_call *deferred_at(list_link *link) {
    return CONTAINER_OF(link, deferred_call, link);
}

static void make_call(void (*run)(const void *data), const void *data) {
    KEEP_ERRNO;
    NO_CANCELLATION;
    run(data);
}

void deferring_begin(void) {
    locks_held++;
}

/* A call may take a lock itself, and so come here again. */
void deferring_end(void) {
    assert(locks_held > 0);
    if (--locks_held > 0 || LIKELY(!deferred_calls.first)) {
        return;
    }
    list_link *link = deferred_calls.first;
    deferred_calls = (list){0};
    while (link) {
        deferred_call *const next = deferred_at(link);
        link = link->next;
        make_call(next->run, next->data);
        free(next);
    }
}

void call_outside_locks(void (*run)(const void *data), const void *data, size_t size, deferred_kind kind) {
    KEEP_ERRNO;
    deferred_call *const later = locks_held > 0 ? malloc(sizeof *later + size) : NULL;
    if (!later) {
        make_call(run, data);
        return;
    }
    later->run = run;
    later->kind = kind;
    memcpy(later->data, data, size);
    list_push_back(&deferred_calls, &later->link);
}

bool deferred_calls_wait(void) {
    return deferred_calls.first != NULL;
}

void deferred_calls_leave(list *left) {
    for (list_link *link = deferred_calls.first; link;) {
        deferred_call *const next = deferred_at(link);
        link = link->next;
        if (next->kind == ON_PROGRAMS_THREAD) {
            list_remove(&deferred_calls, &next->link);
            list_push_back(left, &next->link);
        }
    }
}

void deferred_calls_adopt(list *left) {
    list_splice_front(&deferred_calls, left);
}
