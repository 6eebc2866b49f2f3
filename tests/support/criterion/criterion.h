/* As much of Criterion's interface as the tests use, for musl, for which Debian has no Criterion. As there,
 * each test runs in a process of its own. A failed cr_expect ends its test at once, like a cr_assert. */
#ifndef GENGC_TESTS_CRITERION_H
#define GENGC_TESTS_CRITERION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

/* A test, or with no body the settings of a suite. */
typedef struct test_case {
    const char *suite;
    const char *name;
    void (*body)(void);
    void (*init)(void);
    void (*fini)(void);
    int signal; /* that has to end it, or 0 */
    unsigned timeout;
    struct test_case *next;
} test_case;

typedef enum { TEST_PASSED = 70, TEST_SKIPPED, TEST_FAILED } test_outcome;

void test_add(test_case *added);
_Noreturn void test_end(test_outcome outcome, const char *file, int line, const char *format, ...);

#define TEST_ADD(id, ...)                                                                                    \
    __attribute__((constructor)) static void id(void) {                                                      \
        static test_case added = {__VA_ARGS__};                                                              \
        test_add(&added);                                                                                    \
    }
#define TEST_DEFINE(group, title, ...)                                                                       \
    static void group##_##title##_test(void);                                                                \
    TEST_ADD(group##_##title##_add, #group, #title, .body = group##_##title##_test, __VA_ARGS__)             \
    static void group##_##title##_test(void)
#define Test(...) TEST_DEFINE(__VA_ARGS__, )
#define TestSuite(group, ...) TEST_ADD(group##_add, .suite = #group, __VA_ARGS__) struct test_case

/* The arguments of a message may be missing, so each macro adds an empty text to them. */
#define TEST_END(outcome, ...) test_end(outcome, __FILE__, __LINE__, __VA_ARGS__)
#define TEST_THAT(condition, ...) ((condition) ? (void)0 : TEST_END(TEST_FAILED, __VA_ARGS__))
#define TEST_NOT(condition, ...) TEST_THAT(!(condition), __VA_ARGS__)
#define TEST_COMPARE(relation, left, right, ...) TEST_THAT((left)relation(right), __VA_ARGS__)
#define TEST_TEXTS(relation, left, right, ...) TEST_THAT(strcmp(left, right) relation 0, __VA_ARGS__)
#define TEST_BYTES(left, right, size, ...) TEST_THAT(memcmp(left, right, size) == 0, __VA_ARGS__)

#define cr_assert(...) TEST_THAT(__VA_ARGS__, "")
#define cr_assert_not(...) TEST_NOT(__VA_ARGS__, "")
#define cr_assert_null(...) TEST_COMPARE(==, NULL, __VA_ARGS__, "")
#define cr_assert_not_null(...) TEST_COMPARE(!=, NULL, __VA_ARGS__, "")
#define cr_assert_eq(...) TEST_COMPARE(==, __VA_ARGS__, "")
#define cr_assert_neq(...) TEST_COMPARE(!=, __VA_ARGS__, "")
#define cr_assert_lt(...) TEST_COMPARE(<, __VA_ARGS__, "")
#define cr_assert_leq(...) TEST_COMPARE(<=, __VA_ARGS__, "")
#define cr_assert_gt(...) TEST_COMPARE(>, __VA_ARGS__, "")
#define cr_assert_str_eq(...) TEST_TEXTS(==, __VA_ARGS__, "")
#define cr_assert_str_neq(...) TEST_TEXTS(!=, __VA_ARGS__, "")
#define cr_assert_arr_eq(...) TEST_BYTES(__VA_ARGS__, "")
#define cr_assert_fail(...) TEST_END(TEST_FAILED, __VA_ARGS__)
#define cr_skip_test(...) TEST_END(TEST_SKIPPED, __VA_ARGS__)
#define cr_log_error(...) (void)(fprintf(stderr, __VA_ARGS__), fputc('\n', stderr))

#define cr_expect cr_assert
#define cr_expect_not cr_assert_not
#define cr_expect_null cr_assert_null
#define cr_expect_not_null cr_assert_not_null
#define cr_expect_eq cr_assert_eq
#define cr_expect_lt cr_assert_lt
#define cr_expect_gt cr_assert_gt
#define cr_expect_str_eq cr_assert_str_eq

#endif
