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

/* Names past the first thousand, and long ones, are freed with their objects. */
static void label_with_many_names(size_t count, void *parent) {
    char name[200];
    for (size_t i = 0; i < count; i++) {
        GC_SCOPE;
        snprintf(name, sizeof name, "%0*zu", i % 2 ? 150 : 8, i);
        gc_label(named("renamed", parent), name);
    }
}

static void assert_names_do_not_pile_up(void) {
    label_with_many_names(3000, GC_ROOT);
    label_with_many_names(100000, NULL);
    gc_collect();
    gc_trim();
    assert_at_most(gc_stats().committed_bytes, 4 * MIB);
    assert_equal(row_of(census(), "00000000").objects, 1);
    assert_equal(row_of(census(), "00002998").objects, 1);
    assert_equal(row_of(census(), "renamed").objects, 0);
}

EveryModeTest(labels, that_all_differ_do_not_pile_up, "labels=on") {
    assert_names_do_not_pile_up();
}

HeapTest(labels, that_all_differ_do_not_pile_up_in_a_shared_heap, "labels=on,shared=on") {
    assert_names_do_not_pile_up();
}

static void assert_only_old_labels_outlast_the_option(void) {
    node *const holder = node_new(GC_ROOT);
    for (int i = 0; i < 3000; i++) {
        named("stays", GC_ROOT);
        named("dies later", holder);
    }
    gc_configure("labels=off");
    cut(GC_ROOT, holder);
    gc_collect();
    list_new(GC_ROOT, 6000);
    gc_configure("labels=on");
    assert_equal(row_of(census(), "stays").objects, 3000);
    assert_equal(row_of(census(), "(unlabelled)").objects, 6000);
}

EveryModeTest(labels, outlast_the_option_but_not_their_objects, "labels=on") {
    assert_only_old_labels_outlast_the_option();
}

HeapTest(labels, outlast_the_option_in_a_shared_heap, "labels=on,shared=on") {
    assert_only_old_labels_outlast_the_option();
}

static void assert_every_path_labels(void) {
    static const size_t sizes[] = {16, 1024, 3000, 20000};
    const gc_slot_type type = {.alignment = 16, .label = "made"};
    for (size_t i = 0; i < 400; i++) {
        GC_SCOPE;
        const size_t size = sizes[i % 4];
        gc_link(GC_ROOT, NULL, gc_new_labelled(size, "made"));
        gc_slot slot = {0};
        gc_link(GC_ROOT, NULL, gc_slot_new(&slot, size, &type));
        gc_slot_clear(&slot);
        gc_strdup("text", gc_calloc(1, size, gc_realloc(NULL, size, gc_malloc(size, GC_ROOT, NULL)), NULL));
        gc_new_labelled(size, "garbage");
    }
    const char *const table = census();
    assert_equal(row_of(table, "made").objects, 800);
    assert_equal(occurrences(table, "garbage") + occurrences(table, "unlabelled"), 0);
}

HeapTest(labels, are_set_on_every_path, "labels=on,minor=64K") {
    assert_every_path_labels();
}

HeapTest(labels, are_set_on_every_path_of_a_shared_heap, "labels=on,minor=64K,shared=on") {
    assert_every_path_labels();
}

HeapTest(labels, of_what_dies_young_take_no_memory, "labels=on,auto=off") {
    for (int i = 0; i < 5000; i++) {
        GC_SCOPE;
        gc_malloc(200, NULL, NULL);
    }
    gc_collect_minor();
    const uint64_t committed = gc_stats().committed_bytes;
    assert_equal(row_of(census(), "(total)").objects, 0);
    assert_equal(gc_stats().committed_bytes, committed);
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
