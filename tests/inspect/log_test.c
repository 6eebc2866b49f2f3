#include "capture.h"

#include <stdlib.h>
#include <time.h>

static void collect_twice(void) {
    gc_calloc(1, 4000, GC_ROOT, NULL);
    make_garbage(100, 4000);
    gc_collect_minor();
    gc_collect();
}

HeapTest(log, has_a_line_for_each_collection, "log=on,auto=off,tenure=1,name=\"shard\t1\"") {
    const char *const text = printed_by(stderr, collect_twice);
    assert_says(text, "gengc: shard\\x091: minor 1 (gc_collect_minor): 4",
                " KiB -> 5 KiB, 1 promoted, pause ", " us\n",
                "Z gengc: shard\\x091: major 1 (gc_collect): 5 KiB -> 5 KiB, 0 promoted", "longest pause");
    assert_equal(occurrences(text, "\n"), 2);
    gc_configure("log=off");
    assert_equal(*printed_by(stderr, collect_twice), '\0');
}

HeapTest(log, starts_each_line_with_the_time_in_utc, "log=on") {
    setenv("TZ", "XXX-9", 1);
    const time_t before = time(NULL);
    struct tm parts = {0};
    const char *const rest = strptime(printed_by(stderr, collect_twice), "%Y-%m-%dT%H:%M:%S.", &parts);
    cr_assert(rest && strspn(rest, "0123456789") == 3 && strncmp(rest + 3, "Z gengc: ", 9) == 0);
    assert_within(timegm(&parts), before, time(NULL) + 1);
}

static void churn(void) {
    for (int i = 0; i < 40; i++) {
        cut(GC_ROOT, ring_new(GC_ROOT, 3000));
    }
    step_until_idle();
}

EveryModeTest(log, agrees_with_the_counters, "log=on,minor=16K,major=64K") {
    const char *const text = printed_by(stderr, churn);
    assert_at_least(gc_stats().majors, 1);
    assert_equal(occurrences(text, "gengc: minor "), gc_stats().minors);
    assert_equal(occurrences(text, "gengc: major "), gc_stats().majors);
}

static void fill_scope(size_t objects) {
    for (size_t i = 0; i < objects; i++) {
        node_new(NULL);
    }
}

static void forget_the_scope(void) {
    gc_enter();
    fill_scope(150000);
    gc_leave();
}

static void keep_a_large_steady_scope(void) {
    fill_scope(12000);
    for (int i = 0; i < 30; i++) {
        gc_enter();
        fill_scope(5000);
        gc_leave();
    }
}

EveryModeTest(log, warns_once_of_a_growing_scope, "log=on,cycle=100%") {
    assert_equal(occurrences(printed_by(stderr, forget_the_scope), "scope at depth 1 keeps growing"), 1);
    assert_equal(occurrences(printed_by(stderr, forget_the_scope), "keeps growing"), 0);
}

HeapTest(log, verify_gives_only_the_warning, "verify=on,minor=1M") {
    const char *const text = printed_by(stderr, forget_the_scope);
    assert_says(text, "keeps growing");
    assert_equal(occurrences(text, "\n"), 1);
}

HeapTest(log, does_not_warn_of_a_steady_scope, "log=on,minor=64K") {
    assert_equal(occurrences(printed_by(stderr, keep_a_large_steady_scope), "keeps growing"), 0);
}

HeapTest(log, is_silent_by_default, "") {
    assert_equal(*printed_by(stderr, forget_the_scope), '\0');
}

static void drop_finalizable_objects(void) {
    struct gc_weak_table *const holds_nothing = gc_weak_table(GC_ROOT);
    for (int i = 0; i < 50000; i++) {
        gc_malloc(32, holds_nothing, count_finalized);
    }
}

static void drop_and_finalize_objects(void) {
    for (int i = 0; i < 50000; i++) {
        GC_SCOPE;
        gc_malloc(32, NULL, count_finalized);
    }
}

static void assert_backlog_is_named_once(void) {
    assert_equal(occurrences(printed_by(stderr, drop_and_finalize_objects), "finalizers are waiting"), 0);
    const size_t finalized = finalized_count;
    const char *const text = printed_by(stderr, drop_finalizable_objects);
    assert_says(text, "warning: ", " finalizers are waiting", "gc_run_finalizers");
    assert_equal(occurrences(text, "finalizers are waiting"), 1);
    assert_equal(finalized_count, finalized);
}

HeapTest(log, warns_of_finalizers_that_nothing_runs, "log=on") {
    assert_backlog_is_named_once();
}

HeapTest(log, verify_warns_of_them_too, "verify=on") {
    assert_backlog_is_named_once();
}
