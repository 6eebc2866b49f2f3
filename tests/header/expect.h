/* For programs that are built by hand, in any dialect, without a test framework. */
#ifndef GENGC_TESTS_HEADER_EXPECT_H
#define GENGC_TESTS_HEADER_EXPECT_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static inline void expect_at(bool holds, const char *file, int line, const char *condition) {
    if (!holds) {
        fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
        abort();
    }
}

#define EXPECT(condition) expect_at((condition), __FILE__, __LINE__, #condition)

#endif
