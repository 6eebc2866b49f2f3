/* Between them, the errands make every kind of call. */
#ifndef GENGC_TESTS_PROCESS_ERRANDS_H
#define GENGC_TESTS_PROCESS_ERRANDS_H

#include <stddef.h>

/* An errand has no cancellation point of its own, but each of its finalizers and handlers has one. */
typedef struct {
    const char *name;
    void (*run)(void);
} errand;

extern const errand errands[];
extern const size_t errand_count;

/* Opens the stream that the errands write to. */
void errands_prepare(void);
/* Runs one in a new heap with these options, and frees that. */
void errand_run(const errand *chosen, const char *options);

#endif
