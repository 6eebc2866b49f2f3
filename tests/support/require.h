/* The one assertion of tests that run without Criterion: threaded programs and forked children. */
#ifndef GENGC_TESTS_REQUIRE_H
#define GENGC_TESTS_REQUIRE_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static inline void require_at(bool holds, const char *text, const char *file, int line) {
    if (!holds) {
        (void)fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
        abort();
    }
}

#define require(condition) require_at((condition), #condition, __FILE__, __LINE__)

#endif
