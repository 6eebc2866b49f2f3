#include "support/heap_test.h"

EveryTenureTest(ages, count_minors_up_to_the_tenure, "auto=off") {
    skip_if_shared("an object turns old as soon as an old one links it");
    const unsigned tenure = (unsigned)gc_get_option(GC_OPT_TENURE);
    const node *object = list_new(GC_ROOT, 3);
    for (unsigned minors = 0; minors < tenure + 3; minors++) {
        const bool old = minors >= tenure;
        assert_equal(gc_age(object), old ? tenure : minors);
        assert_equal(gc_is_old(object), old);
        assert_equal(gc_stats().old_objects, old ? 3 : 0);
        assert_equal(gc_stats().young_objects, old ? 0 : 3);
        assert_equal(gc_stats().promoted_objects, old ? 3 : 0);
        gc_collect_minor();
    }
}

EveryTenureTest(ages, a_minor_reclaims_a_young_cycle_of_any_age, "auto=off") {
    skip_if_shared("an object turns old as soon as an old one links it");
    for (int64_t age = 0; age < gc_get_option(GC_OPT_TENURE); age++) {
        node *ring = ring_new(GC_ROOT, 3);
        for (int64_t i = 0; i < age; i++) {
            gc_collect_minor();
        }
        cut(GC_ROOT, ring);
        gc_collect_minor();
        assert_equal(object_count(), 0);
    }
}

HeapTest(ages, lowering_the_tenure_promotes_at_the_next_minor, "auto=off,tenure=7") {
    const node *object = node_new(GC_ROOT);
    for (int i = 0; i < 4; i++) {
        gc_collect_minor();
    }
    gc_set_option(GC_OPT_TENURE, 2);
    gc_collect_minor();
    cr_assert(gc_is_old(object));
    assert_equal(gc_age(object), 2);
}

HeapTest(ages, raising_the_tenure_leaves_old_objects_old, "auto=off,tenure=1") {
    skip_if_shared("tenure acts as 1");
    const node *old = node_new(GC_ROOT);
    gc_collect_minor();
    gc_set_option(GC_OPT_TENURE, 5);
    const node *young = node_new(GC_ROOT);
    gc_collect_minor();
    cr_assert(gc_is_old(old) && !gc_is_old(young));
}

EveryTenureTest(ages, a_parent_that_turns_old_early_keeps_its_young_children, "auto=off") {
    const node *of_large = list_new(gc_malloc(MIB, NULL, NULL), 2);
    fan_new(NULL, 5000);
    node *grown = list_new(NULL, 3);
    grown = gc_realloc(grown, MIB, NULL);
    make_old();
    gc_collect_minor();
    assert_equal(list_length(of_large), 2);
    assert_equal(list_length(grown), 3);
    assert_equal(object_count(), 3 + 5001 + 3);
}

EveryTenureTest(ages, a_young_child_unlinked_from_an_old_parent_dies_young, "auto=off,early_free=off") {
    skip_if_shared("an object turns old as soon as an old one links it");
    node *parent = node_new(GC_ROOT);
    make_old();
    for (int i = 0; i < 1000; i++) {
        gc_store(parent, next, node_new(NULL));
    }
    gc_scope_clear();
    gc_collect_minor();
    assert_equal(object_count(), 2);
    cr_assert(alive(parent->next));
}
