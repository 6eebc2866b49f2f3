/* The explicit collections, and what the statistics say after them. */
#include "support/heap_test.h"

EveryModeTest(collecting, collect_reclaims_all_that_is_unreachable, "auto=off") {
    node *kept = list_new(GC_ROOT, 10);
    node *old_ring = ring_new(GC_ROOT, 100);
    make_old();
    ring_new(old_ring, 100);
    cut(GC_ROOT, old_ring);
    make_garbage(100, 20);
    make_garbage(2, MIB);
    const uint64_t majors = gc_stats().majors;
    gc_collect();
    const gc_statistics after = gc_stats();
    assert_equal(after.objects, 10);
    assert_equal(after.bytes, 10 * gc_size(kept));
    assert_equal(after.young_objects + after.old_objects, 10);
    assert_equal(after.majors, majors + 1);
    assert_equal(after.major_active, 0);
}

EverySliceTest(collecting, collect_takes_a_fresh_snapshot_during_a_major, "") {
    node *ring = ring_new(GC_ROOT, 20);
    interrupt_major();
    ring_new(ring, 5);
    cut(GC_ROOT, ring);
    gc_collect();
    assert_equal(object_count(), 0);
    assert_equal(gc_stats().major_active, 0);
}

EveryTenureTest(collecting, a_minor_reclaims_young_objects_that_no_old_one_links, "auto=off") {
    node *old = node_new(GC_ROOT);
    make_old();
    const node *linked = list_new(old, 5);
    const node *scoped = list_new(NULL, 5);
    /* In a shared heap the link would make the ring old. */
    if (!heap_is_shared()) {
        cut(old, ring_new(old, 5));
    }
    make_garbage(1000, 100);
    const gc_statistics before = gc_stats();
    gc_collect_minor();
    assert_equal(object_count(), 11);
    assert_equal(list_length(linked) + list_length(scoped), 10);
    if (!heap_has_background()) {
        assert_equal(gc_stats().minors, before.minors + 1);
    }
    assert_equal(gc_stats().majors, before.majors);
}

EveryTenureTest(collecting, a_minor_leaves_what_a_dead_old_object_links, "auto=off") {
    node *old = ring_new(GC_ROOT, 2);
    make_old();
    const node *young = node_new(old);
    cut(GC_ROOT, old);
    gc_collect_minor();
    cr_assert(alive(young));
    gc_collect();
    assert_equal(object_count(), 0);
}

EveryModeTest(collecting, an_empty_heap_can_be_collected, "") {
    gc_collect_minor();
    gc_collect();
    run_sliced_major();
    gc_trim();
    assert_equal(object_count(), 0);
}

EveryModeTest(collecting, only_calls_that_allocate_collect, "stress=on") {
    skip_if_shared("an unreachable object may go at any moment");
    node *parent = node_new(GC_ROOT);
    node *child = node_new(GC_ROOT);
    gc_weak_ref *ref = gc_weak_ref_new(child, GC_ROOT);
    gc_weak_map *map = gc_weak_map_new(GC_ROOT);
    gc_ephemerons *table = gc_ephemerons_new(GC_ROOT);
    const node *borrowed = node_unheld();
    const gc_statistics before = gc_stats();
    for (size_t i = 0; i < 20000; i++) {
        gc_enter();
        gc_link(parent, NULL, child);
        gc_escape(gc_keep(gc_weak_ref_get(ref)));
        gc_weak_map_put(map, &i, sizeof i, child);
        gc_ephemerons_put(table, parent, child);
        gc_release(gc_hold(child, NULL));
        gc_set_external(child, i * KIB);
        gc_leave(child);
    }
    assert_equal(gc_stats().minors + gc_stats().majors, before.minors + before.majors);
    cr_assert(alive(borrowed));
}

static uint64_t fingerprint_of_collections(void) {
    enum { SLOTS = 3000 };
    static node *slots[SLOTS];
    node *table = node_new(GC_ROOT);
    uint64_t fingerprint = 0;
    for (size_t i = 0; i < 60000; i++) {
        GC_SCOPE;
        node *ring = ring_new(NULL, 1 + i % 4);
        gc_link(table, i < SLOTS ? NULL : slots[i % SLOTS], ring);
        slots[i % SLOTS] = ring;
        gc_malloc(i % 700, ring, NULL);
        const gc_statistics now = gc_stats();
        fingerprint = fingerprint * 31 + now.minors + now.majors * 1000 + now.objects;
    }
    assert_at_least(gc_stats().majors, 2);
    return fingerprint;
}

EveryModeTest(collecting, the_same_calls_give_the_same_collections, "major=1M") {
    skip_if_shared("epochs go by the clock too");
    char options[1024];
    gc_options_text(options, sizeof options);
    const uint64_t first = fingerprint_of_collections();
    gc_heap *original = gc_heap_use(gc_heap_new(options));
    const uint64_t second = fingerprint_of_collections();
    gc_heap_free(gc_heap_use(original));
    assert_equal(first, second);
}

EveryModeTest(collecting, trim_returns_what_committed_bytes_loses, "auto=off") {
    skip_if_background("the library's thread returns memory too");
    const node *kept = list_new(GC_ROOT, 10);
    make_garbage(40000, 1000);
    assert_at_least(gc_stats().committed_bytes, 40000 * 1000);
    gc_collect();
    const uint64_t before = gc_stats().committed_bytes;
    const size_t returned = gc_trim();
    assert_equal(returned, before - gc_stats().committed_bytes);
    assert_at_most(gc_stats().committed_bytes, 8 * MIB);
    assert_equal(gc_trim(), 0);
    make_garbage(10000, 1000);
    assert_equal(list_length(kept), 10);
}

HeapTest(statistics, count_objects_and_bytes_at_once, "auto=off") {
    skip_if_background("statistics lag while links wait for the library's thread");
    uint64_t bytes = 0;
    for (size_t i = 1; i <= 300; i++) {
        bytes += gc_size(gc_malloc(i * i, NULL, NULL));
        const gc_statistics now = gc_stats();
        assert_equal(now.objects, i);
        assert_equal(now.bytes, bytes);
        assert_equal(now.young_objects + now.old_objects, i);
        assert_equal(now.scope_entries, i);
        assert_at_least(now.committed_bytes, bytes);
    }
    gc_collect();
    assert_equal(gc_stats().scope_entries, 300);
    gc_scope_clear();
    assert_equal(gc_stats().scope_entries, 0);
}

HeapTest(statistics, committed_bytes_includes_bookkeeping, "") {
    gc_weak_map *map = gc_weak_map_new(GC_ROOT);
    node *value = node_new(GC_ROOT);
    const uint64_t before = gc_stats().committed_bytes;
    size_t key[128] = {0};
    for (key[0] = 0; key[0] < 10000; key[0]++) {
        gc_weak_map_put(map, key, sizeof key, value);
    }
    assert_at_least(gc_stats().committed_bytes, before + 10000 * sizeof key);
}

HeapTest(statistics, count_work_and_pauses, "auto=off") {
    skip_if_background("the library's thread may run a minor at any moment");
    /* In a shared heap a link from the root would leave nothing young, and getting cells is a pause. */
    list_new(heap_is_shared() ? NULL : GC_ROOT, 1000);
    if (!heap_is_shared()) {
        assert_equal(gc_stats().pauses + total_work(), 0);
    }
    gc_collect_minor();
    assert_at_least(gc_stats().minor_work, 1000);
    assert_equal(gc_stats().major_work, 0);
    gc_collect();
    const gc_statistics now = gc_stats();
    assert_at_least(now.major_work, 1000);
    assert_at_least(now.pauses, 2);
    assert_within(now.pause_max_ns, 1, now.pause_total_ns);
}

HeapTest(statistics, fill_a_struct_of_any_size, "") {
    node_new(NULL);
    gc_collect();
    struct {
        gc_statistics known;
        uint64_t future;
    } out = {.known = {.bytes = 7}, .future = 7};
    gc_stats_sized(&out.known, sizeof out.known.objects);
    cr_assert(out.known.objects == 1 && out.known.bytes == 7);
    gc_stats_sized((gc_statistics *)&out, sizeof out);
    cr_assert(out.known.bytes >= sizeof(node) && out.future == 0);
}
