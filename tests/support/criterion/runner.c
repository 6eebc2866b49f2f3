#include "criterion.h"

#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static test_case *all;
static const test_case *running;

void test_add(test_case *added) {
    added->next = all;
    all = added;
}

static void call(void (*step)(void)) {
    if (step) {
        step();
    }
}

static test_case suite_of(const test_case *test) {
    for (const test_case *each = all; each; each = each->next) {
        if (!each->body && strcmp(each->suite, test->suite) == 0) {
            return *each;
        }
    }
    return (test_case){0};
}

/* No outcome is 0, so a test that exits by itself has not passed. */
static _Noreturn void finish(test_outcome outcome) {
    const test_case *const test = running;
    running = NULL;
    if (test) {
        call(test->fini);
        call(suite_of(test).fini);
    }
    exit((int)outcome);
}

void test_end(test_outcome outcome, const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: %s: ", file, line, outcome == TEST_SKIPPED ? "skipped" : "failed");
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    finish(outcome);
}

static bool passes(const test_case *test) {
    const pid_t child = fork();
    if (child == 0) {
        running = test;
        alarm(test->timeout);
        call(suite_of(test).init);
        call(test->init);
        test->body();
        finish(test->signal ? TEST_FAILED : TEST_PASSED);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) {
        return false;
    }
    return WIFSIGNALED(status) ? WTERMSIG(status) == test->signal
                               : WEXITSTATUS(status) == TEST_PASSED || WEXITSTATUS(status) == TEST_SKIPPED;
}

int main(void) {
    size_t tested = 0;
    size_t failed = 0;
    for (const test_case *each = all; each; each = each->next) {
        tested += each->body != NULL;
        if (each->body && !passes(each)) {
            fprintf(stderr, "FAILED: %s::%s\n", each->suite, each->name);
            failed++;
        }
    }
    fprintf(stderr, "Tested: %zu | Failing: %zu\n", tested, failed);
    return failed > 0;
}
