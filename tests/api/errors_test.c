/* Where errors go: the handler, the default line on stderr, and misuse=abort. */
#include "support/heap_test.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

/* Returns what body wrote to stderr. */
static const char *stderr_of(test_body body) {
    static char text[1 << 16];
    FILE *capture = tmpfile();
    const int original = dup(STDERR_FILENO);
    dup2(fileno(capture), STDERR_FILENO);
    body();
    dup2(original, STDERR_FILENO);
    close(original);
    rewind(capture);
    text[fread(text, 1, sizeof text - 1, capture)] = '\0';
    fclose(capture);
    return text;
}

static size_t count_lines(const char *text) {
    size_t lines = 0;
    for (; *text != '\0'; text++) {
        lines += *text == '\n';
    }
    return lines;
}

static void misuse_once(void) {
    gc_leave();
}

static void misuse_often(void) {
    for (int i = 0; i < 10000; i++) {
        misuse_once();
    }
}

static void run_out_of_memory(void) {
    cr_assert(gc_malloc(64 * MIB, NULL, NULL) == NULL);
}

HeapTest(errors, the_default_handler_prints_one_line_at_a_limited_rate, "") {
    gc_on_error(NULL, NULL);
    const char *text = stderr_of(misuse_once);
    assert_equal(count_lines(text), 1);
    cr_assert(strstr(text, "gc_leave") != NULL);
    assert_at_most(count_lines(stderr_of(misuse_often)), 200);
}

HeapTest(errors, a_handler_gets_every_error, "") {
    cr_assert_str_eq(stderr_of(misuse_often), "");
    assert_equal(claim_errors(GC_ERR_SCOPE), 10000);
}

HeapTest(errors, running_out_of_memory_is_not_printed_and_never_aborts, "hard_limit=8M,misuse=abort") {
    run_out_of_memory();
    assert_equal(claim_errors(GC_ERR_NO_MEMORY), 1);
    gc_on_error(NULL, NULL);
    cr_assert_str_eq(stderr_of(run_out_of_memory), "");
}

static void store_error(gc_error error, const char *message, void *context) {
    (void)message;
    *(gc_error *)context = error;
}

OwnHeapTest(errors, a_handler_may_be_set_before_init_and_gets_its_context) {
    gc_error seen = GC_OK;
    gc_on_error(store_error, &seen);
    gc_enter();
    assert_equal(seen, GC_ERR_NO_HEAP);
    gc_init();
    misuse_once();
    assert_equal(seen, GC_ERR_SCOPE);
    gc_exit();
}

/* An abort that comes before the report ends in exit_too_early, which fails the test. */
static void allow_abort(gc_error error, const char *message, void *context) {
    (void)error;
    (void)message;
    (void)context;
    signal(SIGABRT, SIG_DFL);
}

static void exit_too_early(int number) {
    _exit(number);
}

OwnHeapTest(errors, misuse_abort_aborts_after_the_report, .signal = SIGABRT) {
    signal(SIGABRT, exit_too_early);
    gc_on_error(allow_abort, NULL);
    gc_init_with("misuse=abort");
    misuse_once();
}

Test(errors, each_has_its_own_description) {
    for (gc_error error = GC_OK; error <= GC_ERR_VERIFY; error++) {
        cr_assert(strlen(gc_strerror(error)) > 0);
        for (gc_error other = GC_OK; other < error; other++) {
            cr_assert_str_neq(gc_strerror(error), gc_strerror(other));
        }
    }
    cr_assert(gc_strerror((gc_error)1000) != NULL);
}
