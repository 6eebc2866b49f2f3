/* GENGC_OPTIONS in a program that has gained privileges, as by setuid or setcap. */
#include "cases.h"

#include <string.h>

static bool is_privileged;
static int reports;

/* It takes the place of glibc's, so that the test needs no privileges. */
char *secure_getenv(const char *name) {
    return is_privileged ? NULL : getenv(name);
}

static void expect_report(gc_error error, const char *message, void *context) {
    (void)context;
    require(error == GC_ERR_OPTION && strstr(message, "GENGC_OPTIONS") && strstr(message, "ignored"));
    reports++;
}

CASE(privileges_make_the_library_say_that_it_ignores_its_options, "gc_init", "gc_heap_new") {
    is_privileged = true;
    gc_on_error(expect_report, NULL);
    require(setenv("GENGC_OPTIONS", "hard_limit=64M", 1) == 0);
    if (strcmp(variant, "gc_init") == 0) {
        require(gc_init() == GC_OK);
    } else {
        gc_heap_use(gc_heap_new(NULL));
    }
    require(reports == 1 && gc_get_option(GC_OPT_HARD_LIMIT) == 0);
    exit_heap();
}

CASE(privileges_leave_the_options_of_a_call_alone, "") {
    is_privileged = true;
    require(setenv("GENGC_OPTIONS", "hard_limit=64M", 1) == 0 && gc_init_with("tenure=3") == GC_OK);
    require(gc_get_option(GC_OPT_TENURE) == 3 && gc_get_option(GC_OPT_HARD_LIMIT) == 0);
    require(has_printed("GENGC_OPTIONS"));
}

CASE(privileges_are_not_mentioned_if_nothing_is_ignored, "") {
    gc_on_error(expect_report, NULL);
    require(setenv("GENGC_OPTIONS", "tenure=3", 1) == 0);
    require(gc_init() == GC_OK && gc_get_option(GC_OPT_TENURE) == 3);
    exit_heap();
    is_privileged = true;
    require(unsetenv("GENGC_OPTIONS") == 0 && gc_init() == GC_OK && reports == 0);
}
