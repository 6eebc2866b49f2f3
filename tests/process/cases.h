/* Named cases, each of which runs in a process of its own under a watchdog. */
#ifndef GENGC_TESTS_PROCESS_CASES_H
#define GENGC_TESTS_PROCESS_CASES_H

#include "support/require.h"

#include <gengc/gc.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LENGTH(array) (sizeof(array) / sizeof *(array))

#define SHARED_HEAPS "shared=on", "background=on"
#define ALL_HEAPS "", SHARED_HEAPS

/* CASE(name, "variant"...) { body } runs once for each text, which it gets as `variant`. It passes if the
 * body returns. */
#define CASE(name, ...)                                                                                      \
    static void name(const char *variant);                                                                   \
    __attribute__((constructor)) static void add_##name(void) {                                              \
        static const char *const variants[] = {__VA_ARGS__};                                                 \
        add_case(#name, name, variants, LENGTH(variants));                                                   \
    }                                                                                                        \
    static void name(const char *variant __attribute__((unused)))

void add_case(const char *name, void (*body)(const char *variant), const char *const *variants, size_t count);
int run_cases(int argc, char **argv);

/* For a case that does not return: it passes if the process goes on to call exit. */
void pass_at_exit(void);
/* Whether the case has written this text to stdout or stderr. */
bool has_printed(const char *text);

pthread_t start_thread(void *(*body)(void *argument), void *argument);
void *join_thread(pthread_t thread);
/* Takes from a semaphore, and is no cancellation point. */
void await(sem_t *posted);
/* Returns once the thread waits for something, such as a lock. */
void await_sleep_of(pid_t thread);

/* A new object that the current scope holds, and whose destructor sets `*is_gone`. */
void *new_watched(bool *is_gone);
/* Makes cycles that turn old before they die, so that there are minors and majors. */
void churn(void);
/* Frees the current heap, which must be sound and have no other user. */
void exit_heap(void);

#ifdef __cplusplus
}
#endif

#endif
