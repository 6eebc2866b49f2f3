/* Labels, and the two calls that count by them. */
#include "capture.h"

#include <string.h>

EveryModeTest(census, counts_what_lives_largest_first, "labels=on,auto=off") {
    size_t bytes = 0;
    for (int i = 0; i < 30; i++) {
        bytes += gc_size(gc_label(gc_malloc(40, GC_ROOT, NULL), "small"));
    }
    gc_label(gc_malloc(50000, NULL, NULL), "large");
    gc_set_external(named("texture", GC_ROOT), 900000);
    gc_label(node_unheld(), "dead");
    const char *const table = census();
    assert_says(table, "texture", "large", "small", "(total)");
    assert_equal(row_of(table, "small").objects, 30);
    assert_equal(row_of(table, "small").bytes, bytes);
    assert_equal(row_of(table, "texture").external, 900000);
    assert_equal(occurrences(table, "dead"), 0);
    const census_row total = row_of(table, "(total)");
    gc_collect();
    assert_equal(total.objects, gc_stats().objects);
    assert_equal(total.bytes, gc_stats().bytes);
}

HeapTest(census, of_an_empty_heap, "labels=on") {
    assert_says(census(), "objects", " 0  (total)");
}

HeapTest(labels, are_copied_replaced_and_inherited, "labels=on") {
    char text[] = "first";
    node *const object = gc_label(gc_new(node), text);
    text[0] = 'w';
    assert_equal(row_of(census(), "first").objects, 1);
    assert_equal(gc_label(object, "second"), object);
    gc_clone(object, sizeof *object);
    gc_realloc(object, 20000, NULL);
    gc_new(node);
    assert_equal(row_of(census(), "first").objects, 0);
    assert_equal(row_of(census(), "second").objects, 2);
    assert_equal(row_of(census(), "node").objects, 1);
}

HeapTest(labels, are_recorded_only_while_on, "labels=off") {
    named("before", NULL);
    gc_configure("verify=on");
    named("during", NULL);
    gc_configure("verify=off");
    named("after", NULL);
    assert_equal(row_of(census(), "(unlabelled)").objects, 2);
    assert_equal(row_of(census(), "during").objects, 1);
}

EveryModeTest(labels, do_not_pass_to_the_next_object_in_the_cell, "labels=on") {
    for (int i = 0; i < 3000; i++) {
        named("gone", NULL);
    }
    gc_scope_clear();
    gc_collect();
    gc_configure("labels=off");
    list_new(GC_ROOT, 3000);
    assert_equal(row_of(census(), "(unlabelled)").objects, 3000);
}

HeapTest(labels, of_weak_containers_are_their_types, "labels=off") {
    gc_weak_table(NULL);
    gc_weak_ref_new(NULL, NULL);
    gc_weak_map_new(NULL);
    gc_ephemerons_new(NULL);
    assert_says(census(), "ephemeron table", "weak map", "weak ref", "weak set");
}

HeapTest(labels, stay_on_one_line_of_valid_text, "labels=on") {
    named("a\"\\\n\x1b[2J é 😀 \xff\xc2\x9b\xed\xa0\x80\xc0\xaf\xe2\x82", NULL);
    assert_says(census(), "  a\"\\\\x0a\\x1b[2J é 😀 \\xff\\xc2\\x9b\\xed\\xa0\\x80\\xc0\\xaf\\xe2\\x82\n");
}

EveryModeTest(dryrun, tells_what_a_collection_then_frees, "labels=on,auto=off") {
    list_new(GC_ROOT, 7);
    node *const ring = gc_label(ring_new(GC_ROOT, 150), "ring");
    node *const finalizable = list_new(GC_ROOT, 3);
    gc_set_finalizer(finalizable, count_finalized);
    make_old();
    cut(GC_ROOT, ring);
    cut(GC_ROOT, finalizable);
    const char *const text = printed_by(stdout, gc_dryrun);
    assert_says(text, "would free 0x", "and 50 more", "objects: 150 to free, 3 kept for finalizers, 7 live");
    assert_equal(occurrences(text, "would free"), 100);
    assert_equal(row_of(text, "ring").objects, 1);
    assert_equal(object_count(), 160);
    assert_equal(finalized_count, 0);
    gc_collect();
    assert_equal(object_count(), 10);
}

EverySliceTest(census, is_the_same_in_every_phase_of_a_major, "verify=on,finalizers=manual") {
    node *const kept = gc_label(list_new(GC_ROOT, 20), "kept");
    node *const ring = gc_label(ring_new(GC_ROOT, 20), "ring");
    gc_ephemerons *const table = gc_ephemerons_new(GC_ROOT);
    gc_ephemerons_put(table, kept, named("value", NULL));
    gc_ephemerons_put(table, ring, named("lost", NULL));
    gc_weak_ref_new(ring, GC_ROOT);
    gc_link(gc_weak_table(GC_ROOT), NULL, ring);
    gc_set_finalizer(list_new(NULL, 3), count_finalized);
    make_old();
    gc_scope_clear();
    cut(GC_ROOT, ring);
    interrupt_major();
    const gc_statistics before = gc_stats();
    /* The finalizable list is held from when the major finds it, a little before it is pending. */
    const uint64_t live = row_of(census(), "(total)").objects;
    cr_assert(live == 27 || (live == 24 && before.pending_finalizers == 0));
    assert_says(snapshot(GC_SNAPSHOT_CHROME), "\"value\"");
    assert_equal(occurrences(snapshot(GC_SNAPSHOT_DOT), "tooltip"), live);
    assert_says(why(kept), "the root");
    assert_says(printed_by(stdout, gc_dryrun), "to free");
    const gc_statistics after = gc_stats();
    assert_equal(after.objects, before.objects);
    assert_equal(after.major_work, before.major_work);
    finish_major();
}
