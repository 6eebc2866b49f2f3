#include "capture.h"

#include <inttypes.h>
#include <string.h>

HeapTest(statistics, follow_objects_through_their_lives, "auto=off,tenure=1,finalizers=manual") {
    node *const small = node_new(NULL);
    void *const large = gc_malloc(100000, GC_ROOT, count_finalized);
    gc_set_external(small, 500);
    gc_statistics now = gc_stats();
    assert_equal(now.objects, 2);
    assert_equal(now.young_objects + now.old_objects, 2);
    assert_equal(now.bytes, gc_size(small) + gc_size(large));
    assert_at_least(now.committed_bytes, now.bytes);
    assert_equal(now.external_bytes, 500);
    assert_equal(now.scope_entries, 1);
    assert_equal(now.pauses, 0);

    gc_collect_minor();
    now = gc_stats();
    assert_equal(now.old_objects, 2);
    assert_equal(now.promoted_objects, 2);
    assert_equal(now.minors, 1);
    assert_at_least(now.minor_work, 1);

    cut(GC_ROOT, large);
    gc_scope_clear();
    gc_collect();
    now = gc_stats();
    assert_equal(now.objects, 1);
    assert_equal(now.external_bytes + now.scope_entries + now.major_active, 0);
    assert_equal(now.pending_finalizers, 1);
    assert_equal(now.majors, 1);
    assert_equal(now.pauses, 2);
    assert_within(now.pause_max_ns, now.pause_total_ns / 2, now.pause_total_ns);
}

HeapTest(statistics, fill_exactly_the_size_that_the_caller_has, "") {
    node_new(NULL);
    struct {
        gc_statistics known;
        uint64_t future;
    } room;
    memset(&room, 0xff, sizeof room);
    gc_stats_sized(&room.known, sizeof room.known.objects);
    assert_equal(room.known.objects, 1);
    assert_equal(room.known.bytes, UINT64_MAX);
    gc_stats_sized(&room.known, sizeof room);
    assert_equal(room.future, 0);
}

static void assert_metric(const char *name, uint64_t value) {
    char line[128];
    snprintf(line, sizeof line, "gengc_%s{heap=\"main\",id=\"1\"} %" PRIu64 "\n", name, value);
    assert_says(metrics(), line);
}

HeapTest(statistics, of_the_current_heap_are_exact_in_the_metrics,
         "name=main,minor=8K,major=3M,soft_limit=1G,hard_limit=2G") {
    list_new(GC_ROOT, 3000);
    gc_collect();
    gc_set_external(node_new(NULL), 123);
    const gc_statistics now = gc_stats();
    assert_metric("objects", 3001);
    assert_metric("object_bytes", now.bytes);
    assert_metric("young_objects", now.young_objects);
    assert_metric("old_objects", now.old_objects);
    assert_metric("committed_bytes", now.committed_bytes);
    assert_metric("external_bytes", 123);
    assert_metric("minors_total", now.minors);
    assert_metric("majors_total", now.majors);
    assert_metric("minor_work_total", now.minor_work);
    assert_metric("major_work_total", now.major_work);
    assert_metric("major_active", now.major_active);
    assert_metric("promoted_objects_total", now.promoted_objects);
    assert_metric("early_freed_objects_total", now.early_freed_objects);
    assert_metric("early_free_work_total", now.early_free_work);
    assert_metric("pending_finalizers", now.pending_finalizers);
    assert_metric("scope_entries", now.scope_entries);
    assert_metric("allocated_bytes_total", now.allocated_bytes);
    assert_metric("soft_limit_bytes", GIB);
    assert_metric("hard_limit_bytes", 2 * GIB);
    assert_metric("minor_threshold_bytes", 8 * KIB);
    assert_metric("major_threshold_bytes", 3 * MIB);
    assert_metric("pause_seconds_count", now.pauses);
}
