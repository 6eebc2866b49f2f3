/* Options on a live heap. Their spellings have tests of their own, beside the parser's. */
#include "support/heap_test.h"

#include <stdlib.h>

HeapTest(options, have_the_stated_defaults, "") {
    assert_equal(gc_get_option(GC_OPT_MODE), GC_GENERATIONAL);
    assert_equal(gc_get_option(GC_OPT_AUTO), 1);
    assert_equal(gc_get_option(GC_OPT_MINOR_PERCENT) | gc_get_option(GC_OPT_MINOR_BYTES), 0);
    assert_equal(gc_get_option(GC_OPT_EARLY_FREE), 1);
    assert_equal(gc_get_option(GC_OPT_MAX_PAUSE_US), 1000);
    assert_equal(gc_get_option(GC_OPT_CYCLE_PERCENT), 200);
    assert_equal(gc_get_option(GC_OPT_STEPMUL), 100);
    assert_equal(gc_get_option(GC_OPT_SOFT_LIMIT) | gc_get_option(GC_OPT_HARD_LIMIT), 0);
    assert_equal(gc_get_option(GC_OPT_AUTO_FINALIZERS), 1);
    assert_equal(gc_get_option(GC_OPT_ABORT_ON_MISUSE), 0);
}

HeapTest(options, read_back_exactly_and_work_at_their_extremes, "") {
    static const struct {
        gc_option option;
        int64_t value;
    } EXTREMES[] = {
        {GC_OPT_MINOR_PERCENT, 1},
        {GC_OPT_MINOR_PERCENT, 200},
        {GC_OPT_MINOR_BYTES, 1},
        {GC_OPT_MINOR_BYTES, INT64_MAX},
        {GC_OPT_MAJOR_PERCENT, 1},
        {GC_OPT_MAJOR_PERCENT, 1000},
        {GC_OPT_MAJOR_BYTES, INT64_MAX},
        {GC_OPT_MAJOR_BYTES, 1},
        {GC_OPT_MINOR_BYTES, 12345},
        {GC_OPT_TENURE, 7},
        {GC_OPT_MAX_PAUSE_US, 50},
        {GC_OPT_MAX_PAUSE_US, INT32_MAX},
        {GC_OPT_STEPMUL, 1},
        {GC_OPT_STEPSIZE, 0},
        {GC_OPT_STEPMUL, 1000},
        {GC_OPT_STEPSIZE, 60},
        {GC_OPT_MODE, GC_INCREMENTAL},
        {GC_OPT_CYCLE_PERCENT, 1000},
        {GC_OPT_SOFT_LIMIT, INT64_MAX},
        {GC_OPT_HARD_LIMIT, INT64_MAX},
        {GC_OPT_IDLE_MS, INT32_MAX},
        {GC_OPT_CYCLE_PERCENT, 0},
    };
    const node *kept = list_new(GC_ROOT, 100);
    for (size_t i = 0; i < sizeof EXTREMES / sizeof *EXTREMES; i++) {
        assert_equal(gc_set_option(EXTREMES[i].option, EXTREMES[i].value), GC_OK);
        assert_equal(gc_get_option(EXTREMES[i].option), EXTREMES[i].value);
        cut(GC_ROOT, ring_new(GC_ROOT, 500));
        cr_assert(gc_timeout() >= -1);
        run_sliced_major();
        assert_equal(list_length(kept), 100);
    }
}

HeapTest(options, percent_and_bytes_clear_each_other, "minor=20%,major=1M") {
    gc_set_option(GC_OPT_MINOR_BYTES, 4096);
    gc_set_option(GC_OPT_MAJOR_PERCENT, 30);
    assert_equal(gc_get_option(GC_OPT_MINOR_PERCENT), 0);
    assert_equal(gc_get_option(GC_OPT_MAJOR_BYTES), 0);
}

HeapTest(options, a_refusal_is_reported_and_applies_nothing, "tenure=2") {
    assert_equal(gc_configure("tenure=5,majr=10%"), GC_ERR_OPTION);
    assert_reported(GC_ERR_OPTION, "gc_configure", "major");
    assert_equal(gc_set_option(GC_OPT_TENURE, 8), GC_ERR_OPTION);
    assert_reported(GC_ERR_OPTION, "gc_set_option", "tenure");
    assert_equal(gc_set_option((gc_option)999, 1), GC_ERR_OPTION);
    assert_reported(GC_ERR_OPTION, "gc_set_option", "999");
    cr_assert(gc_get_option((gc_option)999) == -1);
    claim_errors(GC_ERR_OPTION);
    assert_equal(gc_get_option(GC_OPT_TENURE), 2);
}

HeapTest(options, their_text_configures_an_equal_heap, "minor=20%,major=3M,tenure=4,idle=2s,name=twin") {
    char text[1024];
    char copy[1024];
    assert_within(gc_options_text(text, sizeof text), 1, sizeof text - 1);
    gc_heap *original = gc_heap_use(gc_heap_new(text));
    assert_equal(gc_get_option(GC_OPT_TENURE), 4);
    gc_options_text(copy, sizeof copy);
    gc_heap_free(gc_heap_use(original));
    cr_assert_str_eq(copy, text);
}

Test(options, calls_override_the_environment) {
    setenv("GENGC_OPTIONS", "tenure=5 stepmul=300", 1);
    assert_equal(gc_init_with("tenure=6"), GC_OK);
    assert_equal(gc_configure(options_of_kind()), GC_OK);
    assert_equal(gc_get_option(GC_OPT_TENURE), 6);
    assert_equal(gc_get_option(GC_OPT_STEPMUL), 300);
    gc_exit();
    gc_heap_use(gc_heap_new("tenure=4"));
    assert_equal(gc_get_option(GC_OPT_TENURE), 4);
    assert_equal(gc_get_option(GC_OPT_STEPMUL), 300);
    gc_exit();
}

Test(options, a_bad_environment_gives_a_working_heap_on_the_defaults, .init = watch_errors) {
    setenv("GENGC_OPTIONS", "stepmul=300,minor=20", 1);
    assert_equal(gc_init(), GC_ERR_OPTION);
    assert_reported(GC_ERR_OPTION, "GENGC_OPTIONS is ignored", "minor");
    assert_equal(gc_get_option(GC_OPT_STEPMUL), 100);
    cr_assert(alive(node_new(NULL)));
    gc_exit();
}
