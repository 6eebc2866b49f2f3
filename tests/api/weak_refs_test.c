#include "support/heap_test.h"

EveryModeTest(weak_refs, follow_the_target_until_it_dies, "") {
    node *target = node_new(GC_ROOT);
    gc_weak_ref *refs[] = {gc_weak_ref_new(target, GC_ROOT), gc_weak_ref_new(target, GC_ROOT)};
    gc_collect();
    cr_assert(gc_weak_ref_get(refs[0]) == target);
    cut(GC_ROOT, target);
    gc_collect();
    cr_assert(alive(target), "the scope holds what was read");
    gc_scope_clear();
    gc_collect();
    cr_assert(!alive(target));
    make_garbage(100, sizeof(node));
    cr_assert(gc_weak_ref_get(refs[0]) == NULL && gc_weak_ref_get(refs[1]) == NULL);
}

EveryTenureTest(weak_refs, a_minor_clears_one_to_a_young_target, "auto=off") {
    gc_weak_ref *ref = gc_weak_ref_new(node_new(NULL), GC_ROOT);
    gc_scope_clear();
    gc_collect_minor();
    cr_assert(gc_weak_ref_get(ref) == NULL);
}

EveryModeTest(weak_refs, are_objects_that_may_die_first, "") {
    node *target = node_new(GC_ROOT);
    cr_assert(gc_owns(gc_weak_ref_new(target, NULL)));
    gc_weak_ref_new(target, target);
    gc_scope_clear();
    gc_collect();
    assert_equal(object_count(), 2);
    cut(GC_ROOT, target);
    gc_collect();
    assert_equal(object_count(), 0);
}

HeapTest(weak_refs, one_to_null_is_empty, "") {
    gc_weak_ref *ref = gc_weak_ref_new(NULL, NULL);
    cr_assert(gc_owns(ref) && gc_weak_ref_get(ref) == NULL);
}

typedef struct {
    gc_weak_ref *to_self;
    gc_weak_ref *to_child;
} watcher;

static void resurrect_and_find_refs_cleared(void *object) {
    const watcher *self = object;
    cr_assert(gc_weak_ref_get(self->to_self) == NULL);
    cr_assert(gc_weak_ref_get(self->to_child) == NULL);
    gc_link(GC_ROOT, NULL, object);
    finalized_count++;
}

static void watch_and_die(bool old) {
    watcher *self = gc_malloc(sizeof *self, NULL, resurrect_and_find_refs_cleared);
    self->to_self = gc_weak_ref_new(self, self);
    self->to_child = gc_weak_ref_new(node_new(self), GC_ROOT);
    if (old) {
        make_old();
    }
    gc_scope_clear();
    if (!gc_is_old(self)) {
        gc_collect_minor();
    }
    gc_collect();
    cr_assert(gc_weak_ref_get(self->to_self) == NULL);
}

EveryModeTest(weak_refs, are_cleared_before_the_finalizer_and_stay_cleared, "") {
    watch_and_die(false);
    watch_and_die(true);
    assert_equal(finalized_count, 2);
}

EverySliceTest(weak_refs, made_during_a_major_follow_a_live_target, "") {
    node *old = list_new(GC_ROOT, 8);
    interrupt_major();
    node *young = node_new(GC_ROOT);
    gc_weak_ref *to_old = gc_weak_ref_new(old, GC_ROOT);
    gc_weak_ref *to_young = gc_weak_ref_new(young, GC_ROOT);
    finish_major();
    cr_assert(gc_weak_ref_get(to_old) == old && gc_weak_ref_get(to_young) == young);
}
