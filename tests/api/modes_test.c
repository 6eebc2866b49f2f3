/* Incremental mode, the pace of a major, and changes of mode. */
#include "support/heap_test.h"

static void keep_replacing_rings(size_t count) {
    enum { SLOTS = 2000 };
    node *slots[SLOTS] = {NULL};
    node *table = node_new(GC_ROOT);
    for (size_t i = 0; i < count; i++) {
        GC_SCOPE;
        node *ring = ring_new(NULL, 3);
        gc_malloc(400, ring, NULL);
        gc_link(table, slots[i % SLOTS], ring);
        slots[i % SLOTS] = ring;
    }
    for (size_t i = 0; i < SLOTS; i++) {
        assert_equal(list_length(slots[i]), 3);
    }
}

HeapTest(modes, incremental_runs_no_minors, "mode=incremental") {
    keep_replacing_rings(100000);
    assert_equal(gc_stats().minors, 0);
    assert_at_least(gc_stats().majors, 2);
    assert_at_most(gc_stats().bytes, 24 * MIB);
}

HeapTest(modes, generational_runs_minors_during_a_major, "minor=4K,stepsize=10") {
    skip_if_background("the library's thread runs majors at its own pace");
    list_new(GC_ROOT, 100000);
    gc_collect();
    gc_request_major();
    gc_step(0);
    const gc_statistics before = gc_stats();
    assert_equal(before.major_active, 1);
    make_garbage(200, 100);
    assert_equal(gc_stats().majors, before.majors);
    assert_at_least(gc_stats().minors, before.minors + 3);
    assert_at_most(object_count(), before.objects + 50);
}

typedef struct {
    size_t allocations;
    size_t slices;
} pace;

static pace pace_of_a_major(const char *options) {
    gc_configure(options);
    gc_collect();
    const uint64_t majors = gc_stats().majors;
    gc_request_major();
    pace seen = {0, 0};
    while (gc_stats().majors == majors) {
        const uint64_t work = gc_stats().major_work;
        make_garbage(1, 100);
        seen.allocations++;
        seen.slices += gc_stats().major_work > work;
        assert_at_most(seen.allocations, 10000000);
    }
    return seen;
}

EveryModeTest(modes, stepmul_sets_the_speed_of_a_major, "stepsize=10,major=1000%,cycle=1000") {
    skip_if_shared("only promotion sets the pace of a major, and this garbage dies young");
    list_new(GC_ROOT, 100000);
    const pace slow = pace_of_a_major("stepmul=100");
    const pace fast = pace_of_a_major("stepmul=800");
    assert_at_most(fast.allocations, slow.allocations / 3);
}

EveryModeTest(modes, stepsize_sets_the_number_of_slices, "") {
    skip_if_shared("a major advances by one short step at each visit");
    list_new(GC_ROOT, 100000);
    const pace fine = pace_of_a_major("stepsize=9");
    const pace coarse = pace_of_a_major("stepsize=13");
    assert_within(coarse.slices, 2, fine.slices / 4);
    assert_equal(pace_of_a_major("stepsize=60").slices, 1);
}

EveryTenureTest(modes, a_switch_keeps_young_objects_and_their_links, "auto=off") {
    node *old = node_new(GC_ROOT);
    make_old();
    const node *before = list_new(old, 5);
    const node *scoped = list_new(NULL, 5);
    gc_set_option(GC_OPT_MODE, GC_INCREMENTAL);
    node *during = list_new(old, 5);
    run_sliced_major();
    gc_set_option(GC_OPT_MODE, GC_GENERATIONAL);
    const node *after = list_new(during, 5);
    if (!heap_is_shared()) {
        cr_assert(!gc_is_old(after));
    }
    make_garbage(100, sizeof(node));
    make_old();
    assert_equal(list_length(before) + list_length(scoped) + list_length(during) + list_length(after), 20);
    assert_equal(object_count(), 21);
}

/* Only allocation and the calls under Collecting may reclaim an object. */
HeapTest(modes, a_switch_reclaims_nothing, "") {
    skip_if_shared("an unreachable object may go at any moment");
    node *borrowed = node_unheld();
    gc_set_option(GC_OPT_MODE, GC_INCREMENTAL);
    cr_assert(alive(borrowed));
    gc_keep(borrowed);
    gc_collect();
    cr_assert(alive(borrowed));
}

EveryModeTest(modes, stress_collects_at_every_allocation_and_delays_reuse, "stress=on") {
    const node *dead = node_unheld();
    for (int i = 0; i < 20; i++) {
        const gc_statistics before = gc_stats();
        cr_assert(node_new(NULL) != dead);
        assert_at_least(gc_stats().minors + gc_stats().majors, before.minors + before.majors + 1);
        cr_assert(!gc_owns(dead));
    }
}
