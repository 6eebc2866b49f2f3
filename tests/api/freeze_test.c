#include "support/heap_test.h"

EveryModeTest(freeze, collects_then_makes_what_lives_permanent, "") {
    node *linked = list_new(GC_ROOT, 3);
    const node *scoped = list_new(NULL, 3);
    cut(GC_ROOT, ring_new(GC_ROOT, 3));
    gc_freeze();
    assert_equal(object_count(), 6);
    cut(linked, linked->next);
    cut(GC_ROOT, linked);
    gc_scope_clear();
    make_garbage(1000, sizeof(node));
    gc_collect();
    run_sliced_major();
    assert_equal(list_length(linked) + list_length(scoped), 6);
    assert_equal(object_count(), 6);
}

EveryModeTest(freeze, a_frozen_parent_holds_later_children, "") {
    node *parents[] = {node_new(GC_ROOT), fan_new(GC_ROOT, 500), gc_calloc(1, MIB, GC_ROOT, NULL)};
    gc_freeze();
    const uint64_t frozen = object_count();
    for (size_t i = 0; i < 3; i++) {
        parents[i]->other = ring_new(parents[i], 3);
        cut(GC_ROOT, parents[i]);
    }
    make_old();
    gc_collect();
    run_sliced_major();
    for (size_t i = 0; i < 3; i++) {
        assert_equal(list_length(parents[i]->other), 3);
        cut(parents[i], parents[i]->other);
    }
    gc_collect();
    assert_equal(object_count(), frozen);
}

EveryModeTest(freeze, a_frozen_object_is_finalized_only_at_exit, "") {
    void *object = gc_malloc(8, NULL, count_finalized);
    gc_weak_ref *ref = gc_weak_ref_new(object, GC_ROOT);
    gc_freeze();
    gc_scope_clear();
    gc_collect();
    cr_assert(finalized_count == 0 && gc_weak_ref_get(ref) == object);
    gc_exit();
    assert_equal(finalized_count, 1);
    assert_equal(gc_init(), GC_OK);
}

EveryModeTest(freeze, frozen_weak_containers_still_work, "") {
    gc_weak_map *map = gc_weak_map_new(NULL);
    gc_ephemerons *table = gc_ephemerons_new(NULL);
    node *key = node_new(NULL);
    gc_freeze();
    gc_weak_map_put(map, "k", 1, node_new(NULL));
    gc_ephemerons_put(table, key, list_new(NULL, 3));
    gc_ephemerons_put(table, node_new(NULL), key);
    make_old();
    gc_scope_clear();
    gc_collect();
    assert_equal(gc_weak_map_count(map), 0);
    assert_equal(gc_ephemerons_count(table), 1);
    assert_equal(list_length(gc_ephemerons_get(table, key)), 3);
}

EveryModeTest(freeze, a_frozen_object_may_be_resized_and_cloned, "") {
    node *object = list_new(NULL, 3);
    gc_freeze();
    object = gc_realloc(object, 5000, NULL);
    const node *child = node_new(object);
    gc_clone(object, sizeof *object);
    gc_scope_clear();
    gc_collect();
    cr_assert(list_length(object) == 3 && alive(child));
    assert_equal(object_count(), 4);
}

EverySliceTest(freeze, may_repeat_and_may_interrupt_a_major, "") {
    node *first = list_new(GC_ROOT, 5);
    gc_freeze();
    interrupt_major();
    node *second = list_new(first, 5);
    gc_freeze();
    cut(first, second);
    gc_collect();
    assert_equal(list_length(first) + list_length(second), 10);
}

EverySliceTest(freeze, a_frozen_parent_may_change_during_a_major, "") {
    node *frozen = list_new(GC_ROOT, 2);
    gc_freeze();
    node *moving = list_new(GC_ROOT, 8);
    interrupt_major();
    gc_link(frozen, NULL, moving);
    cut(GC_ROOT, moving);
    const node *fresh = list_new(frozen->next, 3);
    finish_major();
    run_sliced_major();
    assert_equal(list_length(moving) + list_length(fresh), 11);
}
