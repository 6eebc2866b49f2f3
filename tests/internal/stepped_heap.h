/* A heap that collects only when told to, and a major that advances one unit of work at a time. When a test
 * ends, gc_verify must find nothing and every reported error must have been claimed. */
#ifndef GENGC_TESTS_STEPPED_HEAP_H
#define GENGC_TESTS_STEPPED_HEAP_H

#include "calls/call.h"
#include "graph/payload.h"
#include "memory/system.h"

#include <criterion/criterion.h>

#define SteppedTest(suite, name)                                                                             \
    static void suite##_##name##_body(void);                                                                 \
    Test(suite, name) {                                                                                      \
        run_stepped(suite##_##name##_body);                                                                  \
    }                                                                                                        \
    static void suite##_##name##_body(void)

void run_stepped(void (*body)(void));

#define check(condition) check_at((condition), #condition, __FILE__, __LINE__)
void check_at(bool holds, const char *text, const char *file, int line);

/* Claims the errors since the last claim, and returns how many of them had `text` in their message. */
size_t claim_errors(const char *text);

node *node_of(const void *object);
uint32_t count_of(const void *object);
bool is_white(const void *object);

/* These leave the object in no scope. With a NULL parent nothing holds it. */
void *young_object(void *parent);
void cut(void *parent, void *child);
/* Promotes all that is young, held or not, and frees nothing. */
void promote_all(void);
void *old_object(void *parent);

/* Takes the snapshot. Only the root's own links and the guards are gray. */
void start_major(void);
/* Stops after the first unit of work in `phase`, which must have some. Verifies the heap after each unit. */
void advance_to(major_phase phase);
/* Stops just after the sweep has passed the block of `cell`. */
void sweep_past(const node *cell);
void finish_major(void);

/* Finalizers. Both count their calls, and the second links its object from the root. */
void count_call(void *object);
void resurrect(void *object);
extern size_t finalizer_calls;

#endif
