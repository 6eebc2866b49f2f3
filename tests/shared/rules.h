/* What docs/reference.md says of shared heaps, rule by rule. Each case starts with a new heap with shared=on,
 * and an error that it does not expect ends the test. */
#ifndef TESTS_SHARED_RULES_H
#define TESTS_SHARED_RULES_H

#include "crowd.h"

#include <semaphore.h>

typedef struct pair {
    struct pair *left;
    struct pair *right;
} pair;

typedef struct {
    const char *name;
    void (*run)(void);
} rule;

#define RULE(function)                                                                                       \
    { #function, function }

/* Each list ends with an empty rule. */
extern const rule call_rules[], life_rules[], background_rules[], epoch_rules[], first_call_rules[],
    default_rules[], unlocked_rules[], lock_rules[], lease_rules[];

/* The errors since the last call have to be exactly one of this kind. */
void require_error(gc_error expected);
void require_no_error(void);

/* For a helper and the main thread to wait for each other. */
extern sem_t to_helper, to_main;

/* A helper that is started with run_errands does one thing at a time, while the main thread waits. */
void run_errands(size_t index);
void have_helper(void (*next)(void));
void end_errands(const helper *other);

/* Hands the calling thread's log over. */
void report_holds(void);
/* Makes that many objects, each of which is garbage at once. */
void make_garbage(size_t count);
/* Returns once `holds` does. It looks every millisecond, and the test's timeout ends a wait in vain. */
void wait_until(bool (*holds)(void));

#endif
