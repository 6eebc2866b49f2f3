#include "capture.h"

#include <signal.h>
#include <string.h>

#define VERIFY "verify=on,auto=off"

static node *point_without_link(node *source) {
    source->other = gc_label(node_unheld(), "target");
    return source->other;
}

EveryModeTest(missed_links, are_reported_before_the_target_goes, VERIFY) {
    node *const source = named("source", GC_ROOT);
    const void *const target = point_without_link(source);
    char expected[128];
    snprintf(expected, sizeof expected, "missed link: source (%p) points at offset 8 to target (%p)",
             (void *)source, target);
    assert_equal(gc_verify(), 1);
    assert_reported(GC_ERR_VERIFY, "gc_verify: ", expected);
    gc_collect();
    assert_reported(GC_ERR_VERIFY, "verify: ", expected);
    source->other = NULL;
}

EveryModeTest(missed_links, show_at_the_next_allocation_under_stress, "verify=on,stress=on") {
    node *const source = named("source", GC_ROOT);
    point_without_link(source);
    assert_no_errors();
    node_new(NULL);
    assert_reported(GC_ERR_VERIFY, "verify", "offset 8 to target");
    source->other = NULL;
}

HeapTest(missed_links, are_reported_once_for_each_time_an_old_target_is_lost, VERIFY ",early_free=off") {
    node *const sources[] = {node_new(GC_ROOT), node_new(GC_ROOT)};
    node *const target = sources[0]->other = sources[1]->other = node_new(GC_ROOT);
    make_old();
    for (int round = 0; round < 2; round++) {
        cut(GC_ROOT, target);
        gc_collect_minor();
        gc_collect_minor();
        assert_equal(claim_errors(GC_ERR_VERIFY), 2);
        assert_equal(gc_verify(), 2);
        assert_equal(claim_errors(GC_ERR_VERIFY), 2);
        gc_link(GC_ROOT, NULL, target);
        gc_collect_minor();
    }
}

EveryModeTest(missed_links, are_found_in_and_to_large_and_moved_objects, VERIFY) {
    void **const source = gc_realloc(gc_malloc(16, GC_ROOT, NULL), 80000, NULL);
    source[9999] = gc_label(gc_malloc(50000, NULL, NULL), "large");
    gc_scope_clear();
    assert_equal(gc_verify(), 1);
    assert_reported(GC_ERR_VERIFY, "gc_verify", "offset 79992 to large");
    source[9999] = NULL;
}

HeapTest(missed_links, are_found_in_a_frozen_object, VERIFY) {
    node *const source = node_new(GC_ROOT);
    gc_freeze();
    point_without_link(source);
    gc_collect_minor();
    assert_reported(GC_ERR_VERIFY, "verify", "to target");
    source->other = NULL;
}

EveryModeTest(missed_links, are_not_pointers_that_do_no_harm, VERIFY) {
    void **const source = gc_calloc(8, sizeof(void *), GC_ROOT, NULL);
    source[0] = node_new(GC_ROOT);
    source[1] = &node_new(GC_ROOT)->id;
    node *const finalizable = list_new(NULL, 2);
    gc_set_finalizer(finalizable, count_finalized);
    source[2] = finalizable->next;
    source[3] = node_unheld();
    gc_ephemerons_put(gc_ephemerons_new(GC_ROOT), source, source[3]);
    source[4] = &finalized_count;
    point_without_link(node_unheld());
    gc_scope_clear();
    gc_collect();
    source[2] = NULL;
}

/* The cells are reused with the pointers of dead lists still in them. */
EveryModeTest(missed_links, are_not_what_an_earlier_object_left, VERIFY) {
    for (int round = 0; round < 3; round++) {
        cut(GC_ROOT, list_new(GC_ROOT, 2000));
        gc_collect();
        for (int i = 0; i < 1000; i++) {
            gc_malloc(sizeof(node), NULL, NULL);
            gc_realloc(gc_malloc(1, NULL, NULL), sizeof(node), NULL);
            node_unheld();
        }
        assert_equal(gc_verify(), 0);
        gc_scope_clear();
    }
}

HeapTest(missed_links, are_not_looked_for_without_verify, "labels=on") {
    point_without_link(node_new(GC_ROOT));
    assert_equal(gc_verify(), 0);
    gc_collect();
}

HeapTest(missed_links, keep_the_offset_and_both_labels_however_long, VERIFY) {
    char label[5000] = {0};
    memset(label, '\n', sizeof label - 1);
    node *const source = named(label, GC_ROOT);
    point_without_link(source);
    gc_collect();
    assert_reported(GC_ERR_VERIFY, "\\x0a... (0x", "offset 8 to target");
    source->other = NULL;
}

Test(missed_links, abort_if_misuse_does, .signal = SIGABRT) {
    watch_errors();
    gc_init();
    gc_configure("verify=on,misuse=abort");
    point_without_link(node_new(GC_ROOT));
    gc_collect();
}
