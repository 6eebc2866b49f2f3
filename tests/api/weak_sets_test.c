#include "support/heap_test.h"

static size_t count_members(struct gc_weak_table *set) {
    GC_SCOPE;
    size_t count = 0;
    int iter = 0;
    for (const node *member = NULL; (member = gc_weak_next(set, &iter)) != NULL; count++) {
        cr_assert(alive(member));
    }
    return count;
}

EveryModeTest(weak_sets, hold_no_member, "") {
    struct gc_weak_table *set = gc_weak_table(GC_ROOT);
    cr_assert(gc_weak_next(set, NULL) == NULL);
    node *kept = node_new(GC_ROOT);
    gc_link(set, NULL, kept);
    gc_link(set, NULL, node_new(NULL));
    node_new(set);
    gc_scope_clear();
    gc_collect();
    assert_equal(object_count(), 2);
    assert_equal(count_members(set), 1);
    cr_assert(gc_weak_next(set, NULL) == kept);
}

EveryModeTest(weak_sets, are_objects_that_die_before_their_members, "") {
    struct gc_weak_table *set = gc_weak_table(NULL);
    cr_assert(gc_owns(set));
    gc_set_finalizer(set, count_finalized);
    node *member = node_new(GC_ROOT);
    gc_link(set, NULL, member);
    gc_scope_clear();
    gc_collect();
    gc_collect();
    cr_assert(finalized_count == 1 && !gc_owns(set));
    cut(GC_ROOT, member);
    gc_collect();
    assert_equal(object_count(), 0);
}

HeapTest(weak_sets, given_as_a_parent_gain_a_member, "auto=off") {
    struct gc_weak_table *set = gc_weak_table(GC_ROOT);
    const node *member = node_new(set);
    cr_assert(gc_weak_next(set, NULL) == member);
}

EveryModeTest(weak_sets, the_scope_holds_what_a_read_returns, "") {
    stop_background_freeing("the entry is read while it is unreachable");
    struct gc_weak_table *set = gc_weak_table(GC_ROOT);
    gc_link(set, NULL, node_new(NULL));
    gc_scope_clear();
    const node *member = gc_weak_next(set, NULL);
    gc_collect();
    cr_assert(alive(member));
}

EveryModeTest(weak_sets, yield_a_member_once_however_often_it_is_linked, "") {
    struct gc_weak_table *set = gc_weak_table(GC_ROOT);
    node *member = node_new(GC_ROOT);
    for (int i = 0; i < 100; i++) {
        gc_link(set, NULL, member);
    }
    assert_equal(count_members(set), 1);
    cut(GC_ROOT, member);
    gc_collect();
    assert_equal(count_members(set), 0);
}

EveryModeTest(weak_sets, removal_does_not_hold_the_member, "") {
    struct gc_weak_table *set = gc_weak_table(GC_ROOT);
    node *member = node_new(GC_ROOT);
    gc_link(set, NULL, member);
    assert_equal(gc_link(set, member, NULL), GC_OK);
    assert_equal(count_members(set), 0);
    cut(GC_ROOT, member);
    gc_collect();
    cr_assert(!alive(member));
}

EveryModeTest(weak_sets, removing_what_is_no_member_is_no_error, "") {
    struct gc_weak_table *set = gc_weak_table(GC_ROOT);
    node *stranger = node_new(GC_ROOT);
    node *dead = node_new(set);
    gc_scope_clear();
    gc_collect();
    int local = 0;
    assert_equal(gc_link(set, dead, NULL), GC_OK);
    assert_equal(gc_link(set, &local, NULL), GC_OK);
    assert_equal(gc_link(set, stranger, NULL), GC_OK);
    assert_equal(gc_link(set, dead, stranger), GC_OK);
    assert_equal(count_members(set), 1);
}

static struct gc_weak_table *registry;

static void find_registry_empty(void *object) {
    assert_equal(count_members(registry), 0);
    assert_equal(gc_link(registry, object, NULL), GC_OK);
    finalized_count++;
}

EveryModeTest(weak_sets, are_cleared_before_a_finalizer_runs, "") {
    registry = gc_weak_table(GC_ROOT);
    gc_malloc(8, registry, find_registry_empty);
    gc_collect_minor();
    gc_collect();
    gc_link(registry, NULL, gc_malloc(8, NULL, find_registry_empty));
    gc_collect();
    gc_scope_clear();
    gc_collect();
    assert_equal(finalized_count, 2);
}

EverySliceTest(weak_sets, iteration_during_a_major_yields_only_sound_members, "") {
    struct gc_weak_table *set = gc_weak_table(GC_ROOT);
    node *dying[6];
    for (size_t i = 0; i < 6; i++) {
        gc_link(set, NULL, dying[i] = ring_new(NULL, 3));
        gc_link(set, NULL, ring_new(GC_ROOT, 3));
    }
    make_old();
    gc_scope_clear();
    interrupt_major();
    gc_link(set, dying[0], NULL);
    const node *seen[12];
    size_t count = 0;
    int iter = 0;
    for (const node *member = NULL; (member = gc_weak_next(set, &iter)) != NULL; count++) {
        assert_at_most(count, 11);
        seen[count] = member;
    }
    finish_major();
    assert_within(count, 6, 11);
    for (size_t i = 0; i < count; i++) {
        assert_equal(list_length(seen[i]), 3);
    }
    gc_scope_clear();
    gc_collect();
    assert_equal(count_members(set), 6);
}
