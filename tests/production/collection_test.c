/* gc_on_collection, and the counters that go with it. */
#include "support/heap_test.h"

#include <errno.h>

typedef struct {
    uint64_t minors;
    uint64_t majors;
    gc_collection last;
} seen_collections;

static void note(const gc_collection *what, void *context) {
    seen_collections *const seen = context;
    *(what->is_major ? &seen->majors : &seen->minors) += 1;
    seen->last = *what;
    errno = EDOM;
}

static void assert_sees_every_collection(void) {
    seen_collections seen = {0};
    gc_on_collection(note, &seen);
    gc_configure("minor=16K,major=64K");
    errno = 0;
    for (int i = 0; i < 40; i++) {
        cut(GC_ROOT, ring_new(GC_ROOT, 3000));
    }
    assert_equal(errno, 0);
    assert_at_least(seen.majors, 1);
    assert_equal(seen.minors, gc_stats().minors);
    assert_equal(seen.majors, gc_stats().majors);
    gc_on_collection(NULL, NULL);
    gc_collect();
    assert_at_most(seen.majors, gc_stats().majors - 1);
}

EveryModeTest(on_collection, sees_every_collection, "") {
    assert_sees_every_collection();
}

HeapTest(on_collection, sees_those_of_a_shared_heap, "shared=on") {
    assert_sees_every_collection();
}

HeapTest(on_collection, describes_each, "auto=off") {
    seen_collections seen = {0};
    gc_on_collection(note, &seen);
    list_new(GC_ROOT, 10);
    make_garbage(100, 1000);
    gc_collect_minor();
    assert_equal(seen.last.size, sizeof(gc_collection));
    cr_assert_str_eq(seen.last.cause, "gc_collect_minor");
    assert_equal(seen.last.promoted_objects, 10);
    assert_equal(seen.last.slices, 1);
    assert_within(seen.last.bytes_before - seen.last.bytes_after, 100000, 110000);
    assert_within(seen.last.longest_pause_ns, 1, gc_stats().pause_max_ns);

    list_new(GC_ROOT, 100000);
    run_sliced_major();
    cr_assert(seen.last.is_major);
    cr_assert_str_eq(seen.last.cause, "requested");
    assert_at_least(seen.last.slices, 3);
    gc_on_collection(NULL, NULL);
}

static void assert_counts_allocated_bytes(void) {
    static const size_t sizes[] = {512, 2048, 65536, 8 * MIB};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        const uint64_t before = gc_stats().allocated_bytes;
        uint64_t usable = 0;
        for (int turn = 0; turn < 30; turn++) {
            GC_SCOPE;
            void *const parent = gc_malloc(sizes[i], NULL, NULL);
            usable += gc_size(parent);
            for (int link = 0; link < 100; link++) {
                gc_link(parent, NULL, parent);
            }
        }
        assert_within(gc_stats().allocated_bytes - before, usable, usable + usable / 3);
    }
}

HeapTest(counters, of_allocated_bytes, "") {
    assert_counts_allocated_bytes();
}

HeapTest(counters, of_allocated_bytes_in_a_shared_heap, "shared=on") {
    assert_counts_allocated_bytes();
}

HeapTest(counters, of_handles_leave_out_roots, "") {
    static node *global;
    gc_assign(&global, node_new(NULL));
    gc_handle *const first = gc_hold(global, NULL);
    gc_handle *const second = gc_hold(global, "a label that needs a record of its own");
    assert_equal(gc_stats().handles, 2);
    gc_release(first);
    gc_release(second);
    gc_collect();
    assert_equal(gc_stats().handles, 0);
}

HeapTest(counters, of_the_backlog_rise_and_fall, "") {
    node *const wide = fan_new(GC_ROOT, 200000);
    gc_collect();
    assert_equal(gc_stats().backlog, 0);
    cut(GC_ROOT, wide);
    gc_collect_minor();
    assert_within(gc_stats().backlog, 100000, 200000);
    step_until_idle();
    assert_equal(gc_stats().backlog, 0);
}
