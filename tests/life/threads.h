/* Helpers of the threaded programs, which run without Criterion so that ThreadSanitizer can check them. */
#ifndef GENGC_TESTS_THREADS_H
#define GENGC_TESTS_THREADS_H

#include "support/graphs.h"
#include "support/require.h"

#include <pthread.h>

/* Thresholds that bring many minors and majors into a short run. Any misuse fails the test. */
#define BUSY_OPTIONS "minor=16K,major=64K,stepsize=10,misuse=abort"

static inline pthread_t start_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    require(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static inline void *join_thread(pthread_t thread) {
    void *result = NULL;
    require(pthread_join(thread, &result) == 0);
    return result;
}

enum { SESSIONS = 500, SESSION_LENGTH = 3 };

typedef struct {
    node *slots[SESSIONS];
    size_t served;
} sessions;

static inline sessions *sessions_new(void) {
    return gc_calloc(1, sizeof(sessions), GC_ROOT, NULL);
}

/* Checks one session, and replaces it. */
static inline void serve_request(sessions *table) {
    GC_SCOPE;
    const size_t at = table->served++ % SESSIONS;
    require(table->slots[at] == NULL || list_length(table->slots[at]) == SESSION_LENGTH);
    require(gc_malloc(at == 0 ? 100000 : at, NULL, NULL) != NULL);
    gc_store(table, slots[at], ring_new(NULL, SESSION_LENGTH));
}

static inline void require_only_sessions_live(void) {
    require(gc_stats().minors > 0 && gc_stats().majors > 0);
    gc_collect();
    require(object_count() == 1 + SESSIONS * SESSION_LENGTH);
    require(gc_verify() == 0);
}

#endif
