/* Runs a function on several threads that have the calling thread's heap current. */
#ifndef TESTS_SHARED_CROWD_H
#define TESTS_SHARED_CROWD_H

#include "support/require.h"

#include <gengc/gc.h>
#include <pthread.h>

enum { CROWD_MAX = 64 };

typedef struct {
    pthread_t thread;
    gc_heap *heap;
    void (*work)(size_t index);
    size_t index;
} helper;

static inline void *helper_main(void *argument) {
    const helper *const self = argument;
    gc_heap_use(self->heap);
    self->work(self->index);
    return NULL;
}

static inline void helper_start(helper *started, void (*work)(size_t index), size_t index) {
    *started = (helper){.heap = gc_heap_current(), .work = work, .index = index};
    require(pthread_create(&started->thread, NULL, helper_main, started) == 0);
}

static inline void helper_join(const helper *ended) {
    require(pthread_join(ended->thread, NULL) == 0);
}

static inline void crowd_run(size_t threads, void (*work)(size_t index)) {
    helper helpers[CROWD_MAX];
    for (size_t i = 0; i < threads; i++) {
        helper_start(&helpers[i], work, i);
    }
    for (size_t i = 0; i < threads; i++) {
        helper_join(&helpers[i]);
    }
}

static inline void abort_on_error(gc_error error, const char *message, void *context) {
    (void)error;
    (void)context;
    (void)fprintf(stderr, "failed: %s\n", message);
    abort();
}

/* Two collections leave nothing that finalizers have kept. */
static inline uint64_t objects_after_collection(void) {
    gc_collect();
    gc_collect();
    return gc_stats().objects;
}

#endif
