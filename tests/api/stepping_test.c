/* gc_step, gc_timeout, gc_request_major and idle. */
#include "support/heap_test.h"

#include <poll.h>

EveryModeTest(stepping, nothing_is_due_on_a_quiet_heap, "idle=off") {
    skip_if_background("the library's thread may close an epoch at any moment, which makes a step due");
    list_new(GC_ROOT, 10);
    gc_collect();
    step_until_idle();
    const uint64_t work = total_work();
    assert_equal(gc_step(0), 0);
    assert_equal(gc_step(1000), 0);
    cr_assert(gc_timeout() == -1);
    assert_equal(total_work(), work);
}

EveryModeTest(stepping, a_requested_major_runs_in_slices, "stepsize=8,idle=off") {
    skip_if_background("the library's thread runs majors at its own pace");
    const node *kept = list_new(GC_ROOT, 20000);
    node *ring = ring_new(GC_ROOT, 100);
    gc_collect();
    cut(GC_ROOT, ring);
    const gc_statistics before = gc_stats();
    gc_request_major();
    assert_equal(gc_stats().major_work, before.major_work);
    /* In a shared heap the request first ends the holds that were dropped. */
    if (!heap_is_shared()) {
        assert_equal(total_work(), before.minor_work + before.major_work + before.early_free_work);
    }
    size_t active_slices = 0;
    do {
        cr_assert(gc_timeout() == 0);
        active_slices += gc_stats().major_active;
    } while (gc_step(0));
    assert_at_least(active_slices, 10);
    assert_equal(gc_stats().majors, before.majors + 1);
    assert_equal(object_count(), 20000);
    assert_equal(list_length(kept), 20000);
    cr_assert(gc_timeout() == -1);
}

EveryModeTest(stepping, allocation_alone_carries_a_requested_major, "major=1G,cycle=1000") {
    skip_if_background("the library's thread runs majors at its own pace");
    cut(GC_ROOT, ring_new(GC_ROOT, 100));
    gc_request_major();
    make_garbage(2000, 1000);
    assert_equal(gc_stats().majors, 1);
}

static void ask_for_statistics(void) {
    (void)gc_stats();
}

static void ask_for_timeout(void) {
    (void)gc_timeout();
}

/* In a shared heap these calls take the thread's report of its allocation, and do no work for it. */
EveryModeTest(stepping, queries_between_allocations_do_not_hold_a_major_up, "major=1G,cycle=1000") {
    skip_if_background("the library's thread runs majors at its own pace");
    const test_body queries[] = {ask_for_statistics, ask_for_timeout};
    for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
        gc_request_major();
        for (size_t made = 0; made < 4000; made++) {
            make_garbage(1, 1000);
            queries[i]();
        }
        assert_equal(gc_stats().majors, i + 1);
    }
}

EverySliceTest(stepping, a_major_requested_during_another_sees_later_deaths, "") {
    node *ring = ring_new(GC_ROOT, 20);
    interrupt_major();
    cut(GC_ROOT, ring);
    gc_request_major();
    finish_major();
    assert_equal(object_count(), 0);
}

HeapTest(stepping, a_large_budget_finishes_the_work, "stepsize=0") {
    list_new(GC_ROOT, 10000);
    const uint64_t majors = gc_stats().majors;
    gc_request_major();
    assert_equal(gc_step(UINT64_MAX), 0);
    assert_at_least(gc_stats().majors, majors + 1);
}

HeapTest(stepping, a_loop_of_steps_ends_where_a_cycle_never_waits, "mode=incremental") {
    for (int64_t cycle = 0; cycle <= 100; cycle += 50) {
        gc_set_option(GC_OPT_CYCLE_PERCENT, cycle);
        list_new(GC_ROOT, 30000);
        for (size_t steps = 0; gc_step(100); steps++) {
            assert_at_most(steps, 100000);
        }
        step_until_idle();
        if (!heap_has_background()) {
            cr_assert(gc_timeout() == -1, "with no allocation since the last cycle, none is due");
        }
    }
}

static void leave_a_successor(void *object) {
    count_finalized(object);
    gc_malloc(100, NULL, leave_a_successor);
}

EveryModeTest(stepping, a_loop_of_steps_ends_though_finalizers_make_garbage, "cycle=0") {
    for (int i = 0; i < 10000; i++) {
        gc_malloc(8, NULL, leave_a_successor);
    }
    gc_scope_clear();
    gc_request_major();
    for (size_t steps = 0; gc_step(0); steps++) {
        assert_at_most(steps, 20000);
    }
    for (int i = 0; i < 100; i++) {
        const size_t before = finalized_count;
        gc_step(0);
        assert_at_most(finalized_count - before, 1000);
    }
    assert_at_least(finalized_count, 10000);
}

EveryModeTest(stepping, steps_run_finalizers, "") {
    gc_malloc(8, NULL, count_finalized);
    gc_scope_clear();
    run_sliced_major();
    assert_equal(finalized_count, 1);
}

EveryModeTest(stepping, idle_starts_a_major_once_if_something_may_have_died, "idle=20ms") {
    node *ring = ring_new(GC_ROOT, 100);
    gc_collect();
    cut(GC_ROOT, ring);
    for (int waits = 0; gc_timeout() >= 0; waits++) {
        assert_at_most(waits, 100);
        const int timeout = gc_timeout();
        assert_at_most(timeout, 21);
        poll(NULL, 0, timeout);
        step_until_idle();
    }
    assert_equal(object_count(), 0);
    const uint64_t majors = gc_stats().majors;
    poll(NULL, 0, 30);
    step_until_idle();
    assert_equal(gc_stats().majors, majors);
}

EveryModeTest(stepping, idle_notices_a_scope_that_ended, "idle=1ms") {
    gc_enter();
    ring_new(NULL, 100);
    gc_collect();
    gc_leave();
    if (!heap_has_background()) {
        cr_assert(gc_timeout() >= 0);
    }
    poll(NULL, 0, 10);
    step_until_idle();
    assert_equal(object_count(), 0);
}

EveryModeTest(stepping, idle_notices_a_released_handle, "idle=1ms") {
    gc_handle *handle = gc_hold(ring_new(NULL, 100), NULL);
    gc_scope_clear();
    gc_collect();
    gc_release(handle);
    if (!heap_has_background()) {
        cr_assert(gc_timeout() >= 0);
    }
    poll(NULL, 0, 10);
    step_until_idle();
    assert_equal(object_count(), 0);
}

HeapTest(stepping, idle_waits_for_its_time, "idle=60m") {
    node *ring = ring_new(GC_ROOT, 100);
    gc_collect();
    cut(GC_ROOT, ring);
    step_until_idle();
    assert_equal(object_count(), 100);
    assert_within(gc_timeout(), 1, 60 * 60 * 1000 + 1);
}

HeapTest(stepping, a_major_advances_though_a_minor_is_due_at_every_step, "auto=off,minor=4K") {
    list_new(GC_ROOT, 20000);
    gc_request_major();
    for (size_t step = 0; step < 200; step++) {
        make_garbage(100, 100);
        gc_step(0);
    }
    assert_at_least(gc_stats().majors, 1);
    assert_at_least(gc_stats().minors, 50);
}

HeapTest(stepping, a_quiet_heap_near_the_soft_limit_has_a_major_coming, "idle=off") {
    skip_if_background("the library's thread may close an epoch at any moment, which makes a step due");
    node *ring = ring_new(GC_ROOT, 100000);
    gc_collect();
    step_until_idle();
    cut(GC_ROOT, ring);
    /* In a shared heap the dropped link makes an epoch due. */
    if (heap_is_shared()) {
        step_until_idle();
    }
    cr_assert(gc_timeout() == -1);
    gc_configure("soft_limit=4M");
    cr_assert(gc_timeout() >= 0);
}

/* Each turn drops one small object and lets one period pass. Returns the majors that ran. */
static uint64_t majors_in_quiet_periods(size_t periods, bool drops_cycles) {
    const uint64_t before = gc_stats().majors;
    for (size_t i = 0; i < periods; i++) {
        node *const owner = node_new(GC_ROOT);
        gc_link(owner, NULL, drops_cycles ? ring_new(owner, 2000) : owner);
        gc_collect_minor();
        cut(GC_ROOT, owner);
        poll(NULL, 0, 2);
        step_until_idle();
    }
    return gc_stats().majors - before;
}

HeapTest(stepping, idle_marks_nothing_for_garbage_that_has_no_cycle, "idle=1ms") {
    skip_if_background("a scope that the library's thread finds open leaves a suspect");
    list_new(GC_ROOT, 20000);
    node *const slot = node_new(GC_ROOT);
    gc_collect();
    const uint64_t majors = gc_stats().majors;
    for (int i = 0; i < 100; i++) {
        gc_enter();
        gc_store(slot, next, node_new(NULL));
        gc_leave();
        poll(NULL, 0, 2);
        step_until_idle();
    }
    assert_equal(gc_stats().majors, majors);
    assert_equal(object_count(), 20002);
}

HeapTest(stepping, idle_majors_back_off_while_they_find_little, "idle=1ms") {
    skip_if_background("the library's thread ends periods by the clock, so the test cannot count them");
    list_new(GC_ROOT, 20000);
    gc_collect();
    assert_within(majors_in_quiet_periods(128, false), 3, 9);
    assert_at_least(majors_in_quiet_periods(128, true), 60);
}

HeapTest(stepping, idle_majors_do_not_back_off_near_the_soft_limit, "idle=1ms,soft_limit=1M") {
    list_new(GC_ROOT, 40000);
    gc_collect();
    assert_at_least(majors_in_quiet_periods(64, false), 30);
}

/* So many entries name the object that early freeing leaves it to a major. */
HeapTest(stepping, idle_majors_do_not_back_off_while_a_finalizer_waits_for_one, "idle=1ms") {
    list_new(GC_ROOT, 200000);
    gc_weak_map *const map = gc_weak_map_new(GC_ROOT);
    void *const dying = gc_malloc(16, GC_ROOT, count_finalized);
    for (int key = 0; key < 2000; key++) {
        gc_weak_map_put(map, &key, sizeof key, dying);
    }
    gc_collect();
    majors_in_quiet_periods(80, false);
    cut(GC_ROOT, dying);
    poll(NULL, 0, 2);
    step_until_idle();
    assert_equal(finalized_count, 1);
}

HeapTest(stepping, one_object_that_a_scope_leaves_behind_makes_no_step_due, "") {
    skip_if_shared("a dropped hold makes an epoch due");
    gc_enter();
    node_new(NULL);
    gc_collect();
    gc_leave();
    cr_assert(gc_timeout() > 0);
}
