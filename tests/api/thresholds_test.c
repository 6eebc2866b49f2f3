/* When automatic minors and majors run. */
#include "support/heap_test.h"

#include <stdlib.h>

/* The collector may count a header and round a size up. */
static void assert_about(uint64_t actual, uint64_t expected) {
    assert_within(actual, expected * 8 / 10, expected * 13 / 10 + 1);
}

static uint64_t minors_during_garbage(size_t bytes) {
    const uint64_t before = gc_stats().minors;
    make_garbage(bytes / 480, 480);
    return gc_stats().minors - before;
}

/* Returns by how much the old generation grew before a major began. */
static uint64_t growth_until_major(void) {
    const gc_statistics before = gc_stats();
    void *tail = GC_ROOT;
    while (gc_stats().majors == before.majors && !gc_stats().major_active) {
        tail = gc_malloc(480, tail, NULL);
        assert_at_most(gc_stats().bytes, 512 * MIB);
    }
    return gc_stats().bytes - before.bytes;
}

static void fill_and_collect(size_t bytes) {
    for (void *tail = GC_ROOT; gc_stats().bytes < bytes;) {
        tail = gc_malloc(480, tail, NULL);
    }
    gc_collect();
}

HeapTest(thresholds, minor_bytes_by_string, "minor=256K") {
    skip_if_background("the library's thread may run a minor at any moment");
    assert_about(minors_during_garbage(16 * MIB), 64);
}

HeapTest(thresholds, minor_bytes_by_call_are_obeyed_however_small_or_large, "") {
    skip_if_background("the library's thread may run a minor at any moment");
    for (size_t threshold = 8 * KIB; threshold <= 2 * MIB; threshold *= 4) {
        assert_equal(gc_set_option(GC_OPT_MINOR_BYTES, (int64_t)threshold), GC_OK);
        assert_about(minors_during_garbage(20 * threshold), 20);
    }
}

Test(thresholds, come_from_the_environment) {
    skip_if_background("the library's thread runs majors at its own pace");
    setenv("GENGC_OPTIONS", "minor=1M, major=3M, tenure=1", 1);
    assert_equal(gc_init_with(options_of_kind()), GC_OK);
    assert_about(minors_during_garbage(20 * MIB), 20);
    gc_configure("minor=64K");
    gc_collect();
    assert_about(growth_until_major(), 3 * MIB);
    gc_exit();
}

HeapTest(thresholds, minor_percent_follows_the_heap, "minor=10%") {
    skip_if_background("the library's thread may run a minor at any moment");
    fill_and_collect(10 * MIB);
    assert_about(minors_during_garbage(20 * MIB), 20);
    fill_and_collect(20 * MIB);
    assert_about(minors_during_garbage(20 * MIB), 10);
}

HeapTest(thresholds, percents_have_a_floor, "minor=1%,major=1%") {
    assert_within(minors_during_garbage(4 * MIB), 1, 256);
    list_new(GC_ROOT, 5000);
    assert_at_most(gc_stats().majors, 1);
}

HeapTest(thresholds, the_automatic_minor_follows_max_pause, "") {
    uint64_t most_work[2] = {0, 0};
    for (size_t i = 0; i < 2; i++) {
        gc_configure(i == 0 ? "max_pause=50us,major=1G" : "max_pause=2ms");
        void *tail = GC_ROOT;
        for (size_t count = 0; count < 100000; count++) {
            const uint64_t before = gc_stats().minor_work;
            tail = node_new(tail);
            const uint64_t work = gc_stats().minor_work - before;
            most_work[i] = work > most_work[i] ? work : most_work[i];
        }
    }
    assert_within(most_work[0], 1, most_work[1] / 3);
}

HeapTest(thresholds, major_bytes_count_growth_over_the_last_major, "minor=16K,tenure=1") {
    skip_if_background("the library's thread runs majors at its own pace");
    for (size_t threshold = 256 * KIB; threshold <= 4 * MIB; threshold *= 4) {
        gc_set_option(GC_OPT_MAJOR_BYTES, (int64_t)threshold);
        gc_collect();
        assert_about(growth_until_major(), threshold);
    }
}

HeapTest(thresholds, major_percent_counts_growth_over_the_last_major, "minor=64K,tenure=1,major=50%") {
    skip_if_background("the library's thread runs majors at its own pace");
    fill_and_collect(20 * MIB);
    assert_about(growth_until_major(), 10 * MIB);
}

HeapTest(thresholds, garbage_that_dies_young_brings_no_major, "major=1M") {
    assert_at_least(minors_during_garbage(32 * MIB), 10);
    assert_equal(gc_stats().majors, 0);
    assert_at_most(gc_stats().committed_bytes, 8 * MIB);
}

EveryModeTest(thresholds, large_garbage_is_collected, "") {
    for (int i = 0; i < 300; i++) {
        GC_SCOPE;
        gc_malloc(MIB, NULL, NULL);
        assert_at_most(gc_stats().committed_bytes, 64 * MIB);
    }
}

HeapTest(thresholds, a_lower_threshold_takes_effect_at_once, "minor=1G") {
    skip_if_background("the library's thread may run a minor at any moment");
    assert_equal(minors_during_garbage(2 * MIB), 0);
    gc_configure("minor=1M");
    /* In a shared heap the next call of any kind runs the minor, even gc_stats. */
    const uint64_t early = heap_is_shared() ? gc_stats().minors : 0;
    assert_equal(early + minors_during_garbage(480), 1);
}

EveryModeTest(thresholds, auto_off_collects_only_in_steps, "auto=off,minor=64K,major=64K") {
    skip_if_background("the library's thread may run a minor at any moment");
    make_garbage(20000, 1000);
    assert_equal(object_count(), 20000);
    /* A shared heap ends epochs all the same, and that is work. */
    assert_equal(heap_is_shared() ? gc_stats().major_work : total_work(), 0);
    cr_assert(gc_timeout() == 0);
    step_until_idle();
    assert_equal(object_count(), 0);
}

HeapTest(thresholds, with_auto_off_steps_obey_them, "auto=off,minor=8M,major=8M,idle=off") {
    skip_if_background("the library's thread may run a minor at any moment");
    make_garbage(1000, 1000);
    step_until_idle();
    assert_equal(object_count(), 1000);
}

EveryModeTest(thresholds, turning_auto_on_catches_up, "auto=off") {
    make_garbage(20000, 1000);
    gc_set_option(GC_OPT_AUTO, 1);
    make_garbage(20000, 1000);
    assert_at_most(object_count(), 20000);
}

HeapTest(thresholds, an_incremental_cycle_starts_at_its_share_of_the_last, "mode=incremental,cycle=150%") {
    skip_if_background("the library's thread runs majors at its own pace");
    fill_and_collect(20 * MIB);
    assert_about(growth_until_major(), 10 * MIB);
    gc_configure("cycle=100%");
    gc_collect();
    assert_at_most(growth_until_major(), MIB);
}
