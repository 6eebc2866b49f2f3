/* Criterion tests that each get a fresh heap. When the body ends, gc_verify must find nothing, and every
 * error that was reported must have been claimed with assert_reported.
 *
 * GENGC_TEST_KIND in the environment chooses the kind of heap: plain, which is the default, shared or
 * background. Further heaps that the body makes are of that kind too. */
#ifndef GENGC_TESTS_HEAP_TEST_H
#define GENGC_TESTS_HEAP_TEST_H

#include "graphs.h"
#include "process.h"

#include <criterion/criterion.h>

typedef void (*test_body)(void);

void run_once(const char *options, test_body body);
void run_at_every_tenure(const char *options, test_body body);
void run_in_every_mode(const char *options, test_body body);
void run_at_every_slice(const char *options, test_body body);
void name_failed_heap(void);

#define DEFINE_HEAP_TEST(runner, suite, name, options)                                                       \
    static void suite##_##name##_body(void);                                                                 \
    Test(suite, name, .fini = name_failed_heap) {                                                            \
        runner(options, suite##_##name##_body);                                                              \
    }                                                                                                        \
    static void suite##_##name##_body(void)

#define HeapTest(suite, name, options) DEFINE_HEAP_TEST(run_once, suite, name, options)
/* Generational, at each tenure from 1 to 7. In a shared heap they all act as 1, so it runs once. */
#define EveryTenureTest(suite, name, options) DEFINE_HEAP_TEST(run_at_every_tenure, suite, name, options)
/* Generational with and without early freeing, and incremental. */
#define EveryModeTest(suite, name, options) DEFINE_HEAP_TEST(run_in_every_mode, suite, name, options)
/* In every mode, with auto=off and the smallest slices. The body calls interrupt_major, acts, and calls
 * finish_major. It is run again for each slice after which the major can be interrupted. */
#define EverySliceTest(suite, name, options) DEFINE_HEAP_TEST(run_at_every_slice, suite, name, options)

/* For a body that makes its own heaps, and starts with none. */
#define OwnHeapTest(suite, ...) Test(suite, __VA_ARGS__, .init = use_kind_of_heap)

/* Has GENGC_OPTIONS ask for the chosen kind and nothing else. */
void use_kind_of_heap(void);
const char *options_of_kind(void);
/* True with background=on too. */
bool heap_is_shared(void);
bool heap_has_background(void);

/* The first statement of a test whose subject a shared heap lacks. If only one of its assertions does not
 * hold there, put that under a condition instead. */
void skip_if_shared(const char *reason);
/* The same for a test that the library's thread would race with. */
void skip_if_background(const char *reason);
/* For a test that must know which collection frees an old object. With background=on it sets auto=off, so
 * that the library's thread only ends epochs. */
void stop_background_freeing(const char *reason);

void interrupt_major(void);
void finish_major(void);

/* Records errors from now on. Heap tests have called it already. */
void watch_errors(void);
/* Claims the errors since the last claim. There must be exactly one, with both texts in its message. */
#define assert_reported(error, call, cause) assert_reported_at(error, call, cause, __FILE__, __LINE__)
void assert_reported_at(gc_error error, const char *call, const char *cause, const char *file, int line);
/* Claims any number of errors of one kind, and returns that number. */
size_t claim_errors(gc_error error);
void assert_no_errors(void);

/* Comparisons of counters that print both sides. */
#define assert_equal(actual, expected)                                                                       \
    assert_equal_at((uint64_t)(actual), (uint64_t)(expected), #actual, __FILE__, __LINE__)
#define assert_at_most(actual, most) assert_within(actual, 0, most)
#define assert_at_least(actual, least) assert_within(actual, least, UINT64_MAX)
#define assert_within(actual, least, most)                                                                   \
    assert_within_at((uint64_t)(actual), (uint64_t)(least), (uint64_t)(most), #actual, __FILE__, __LINE__)
void assert_equal_at(uint64_t actual, uint64_t expected, const char *text, const char *file, int line);
void assert_within_at(uint64_t actual, uint64_t least, uint64_t most, const char *text, const char *file,
                      int line);

#endif
