/* Old objects that nothing holds go without a major. */
#include "support/heap_test.h"

#define NO_MAJORS "auto=off,major=1G,idle=off"

/* Each minor frees within a budget, so this runs plenty. */
static void run_minors(void) {
    const uint64_t majors = gc_stats().majors;
    for (int i = 0; i < 20; i++) {
        gc_collect_minor();
        step_until_idle();
    }
    assert_equal(gc_stats().majors, majors);
}

static node *old_list(void *parent, size_t length) {
    node *list = list_new(parent, length);
    make_old();
    cr_assert(gc_is_old(list));
    return list;
}

EveryTenureTest(early_free, frees_an_old_list, NO_MAJORS) {
    cut(GC_ROOT, old_list(GC_ROOT, 1000));
    run_minors();
    assert_equal(object_count() + gc_stats().bytes, 0);
    assert_equal(gc_stats().early_freed_objects, 1000);
    assert_at_least(gc_stats().early_free_work, 1000);
}

EveryTenureTest(early_free, frees_wide_large_and_moved_objects, NO_MAJORS) {
    node *hub = fan_new(GC_ROOT, 3000);
    gc_malloc(MIB, hub, NULL);
    gc_realloc(list_new(hub, 2), 2000, NULL);
    gc_set_external(hub, 1000);
    make_old();
    cut(GC_ROOT, hub);
    run_minors();
    assert_equal(object_count() + gc_stats().bytes + gc_stats().external_bytes, 0);
}

EveryTenureTest(early_free, off_leaves_old_objects_to_majors, NO_MAJORS ",early_free=off") {
    cut(GC_ROOT, old_list(GC_ROOT, 10));
    run_minors();
    assert_equal(object_count(), 10);
    assert_equal(gc_stats().early_freed_objects, 0);
}

EveryTenureTest(early_free, may_be_turned_on_later, NO_MAJORS ",early_free=off") {
    node *first = old_list(GC_ROOT, 10);
    node *second = old_list(GC_ROOT, 10);
    gc_link(second, NULL, first);
    gc_set_option(GC_OPT_EARLY_FREE, 1);
    cut(GC_ROOT, first);
    run_minors();
    assert_equal(object_count(), 20);
    cut(GC_ROOT, second);
    run_minors();
    assert_equal(object_count(), 0);
}

EveryTenureTest(early_free, leaves_cycles_to_a_major, NO_MAJORS) {
    node *ring = ring_new(GC_ROOT, 10);
    make_old();
    cut(GC_ROOT, ring);
    run_minors();
    assert_equal(object_count(), 10);
    gc_collect();
    assert_equal(object_count(), 0);
}

EveryTenureTest(early_free, frees_what_a_dead_cycle_once_shared, NO_MAJORS) {
    node *ring = ring_new(GC_ROOT, 3);
    node *shared = old_list(GC_ROOT, 5);
    gc_link(ring, NULL, shared);
    cut(GC_ROOT, ring);
    gc_collect();
    cut(GC_ROOT, shared);
    run_minors();
    assert_equal(object_count(), 0);
}

EveryTenureTest(early_free, spares_what_a_scope_holds_until_it_ends, NO_MAJORS) {
    gc_enter();
    const node *born_in_scope = old_list(NULL, 5);
    node *unlinked = old_list(GC_ROOT, 5);
    gc_link(GC_ROOT, unlinked, NULL);
    run_minors();
    assert_equal(list_length(born_in_scope) + list_length(unlinked), 10);
    gc_collect();
    run_minors();
    assert_equal(list_length(born_in_scope) + list_length(unlinked), 10);
    gc_leave();
    run_minors();
    assert_equal(object_count(), 0);
}

EveryTenureTest(early_free, spares_what_an_outer_scope_has_long_held, NO_MAJORS) {
    node *list = gc_keep(old_list(GC_ROOT, 5));
    run_minors();
    cut(GC_ROOT, list);
    run_minors();
    assert_equal(list_length(list), 5);
}

EveryTenureTest(early_free, spares_what_a_young_object_holds, NO_MAJORS) {
    node *list = old_list(GC_ROOT, 5);
    node *holder = node_new(GC_ROOT);
    gc_link(holder, NULL, list);
    cut(GC_ROOT, list);
    run_minors();
    assert_equal(list_length(list), 5);
    cut(GC_ROOT, holder);
    run_minors();
    assert_equal(object_count(), 0);
}

HeapTest(early_free, frees_what_a_holder_that_died_young_held, NO_MAJORS ",tenure=4") {
    node *list = old_list(GC_ROOT, 5);
    gc_link(node_new(NULL), NULL, list);
    cut(GC_ROOT, list);
    gc_collect_minor();
    gc_collect_minor();
    assert_equal(list_length(list), 5);
    gc_scope_clear();
    run_minors();
    assert_equal(object_count(), 0);
}

EveryTenureTest(early_free, spares_an_object_linked_again_before_the_minor, NO_MAJORS) {
    node *list = old_list(GC_ROOT, 5);
    node *holder = old_list(GC_ROOT, 1);
    for (int i = 0; i < 1000; i++) {
        cut(GC_ROOT, list);
        gc_link(GC_ROOT, NULL, list);
    }
    cut(GC_ROOT, list);
    gc_link(holder, NULL, list);
    run_minors();
    assert_equal(list_length(list), 5);
}

EveryTenureTest(early_free, releases_the_young_children_of_what_it_frees, NO_MAJORS) {
    node *parent = old_list(GC_ROOT, 1);
    list_new(parent, 5);
    node *shared = list_new(NULL, 5);
    gc_link(parent, NULL, shared);
    cut(GC_ROOT, parent);
    run_minors();
    assert_equal(list_length(shared), 5);
    assert_equal(object_count(), 5);
}

EveryTenureTest(early_free, clears_weak_entries, NO_MAJORS) {
    struct gc_weak_table *set = gc_weak_table(GC_ROOT);
    gc_weak_map *map = gc_weak_map_new(GC_ROOT);
    gc_ephemerons *table = gc_ephemerons_new(GC_ROOT);
    node *object = node_new(GC_ROOT);
    gc_weak_ref *ref = gc_weak_ref_new(object, GC_ROOT);
    gc_link(set, NULL, object);
    gc_weak_map_put(map, "k", 1, object);
    gc_ephemerons_put(table, object, list_new(NULL, 5));
    gc_scope_clear();
    run_minors();
    assert_equal(object_count(), 10);
    cut(GC_ROOT, object);
    run_minors();
    cr_assert(!alive(object));
    cr_assert(gc_weak_ref_get(ref) == NULL && gc_weak_next(set, NULL) == NULL);
    cr_assert(gc_weak_map_get(map, "k", 1) == NULL);
    assert_equal(gc_ephemerons_count(table), 0);
    assert_equal(object_count(), 4);
}

EveryTenureTest(early_free, spares_what_a_weak_read_returned, NO_MAJORS) {
    node *list = old_list(GC_ROOT, 5);
    gc_weak_ref *ref = gc_weak_ref_new(list, GC_ROOT);
    cut(GC_ROOT, list);
    cr_assert(gc_weak_ref_get(ref) == list);
    run_minors();
    assert_equal(list_length(list), 5);
}

static void check_list_and_count(void *object) {
    assert_equal(list_length(object), 5);
    gc_collect_minor();
    assert_equal(list_length(object), 5);
    finalized_count++;
}

EveryTenureTest(early_free, runs_finalizers_with_children_intact, NO_MAJORS ",finalizers=manual") {
    node *list = old_list(GC_ROOT, 5);
    gc_weak_ref *ref = gc_weak_ref_new(list, GC_ROOT);
    gc_set_finalizer(list, check_list_and_count);
    cut(GC_ROOT, list);
    run_minors();
    cr_assert(gc_weak_ref_get(ref) == NULL);
    assert_equal(gc_run_finalizers(0), 1);
    run_minors();
    assert_equal(finalized_count, 1);
    assert_equal(object_count(), 1);
}

EveryTenureTest(early_free, spares_what_a_handle_holds_until_its_release, NO_MAJORS) {
    node *list = old_list(GC_ROOT, 5);
    gc_handle *handle = gc_hold(list, NULL);
    cut(GC_ROOT, list);
    run_minors();
    assert_equal(list_length(list), 5);
    gc_release(handle);
    run_minors();
    assert_equal(object_count(), 0);
}

EveryTenureTest(early_free, spares_what_a_parked_stack_holds_until_it_is_freed, NO_MAJORS) {
    node *list = old_list(GC_ROOT, 5);
    gc_stack *stack = gc_stack_new();
    gc_stack_use(stack);
    gc_keep(list);
    gc_stack_use(NULL);
    run_minors();
    cut(GC_ROOT, list);
    run_minors();
    assert_equal(list_length(list), 5);
    gc_stack_free(stack);
    run_minors();
    assert_equal(object_count(), 0);
}

EveryTenureTest(early_free, spares_frozen_objects_but_not_their_later_children, NO_MAJORS) {
    node *frozen = list_new(GC_ROOT, 5);
    gc_freeze();
    node *child = old_list(frozen, 5);
    cut(GC_ROOT, frozen);
    run_minors();
    assert_equal(list_length(frozen) + list_length(child), 10);
    cut(frozen, child);
    run_minors();
    assert_equal(object_count(), 5);
}

static void assert_queue_is_bounded(void) {
    enum { DEPTH = 20000 };
    node *queue = list_new(GC_ROOT, 2);
    node *tail = queue->next;
    for (size_t i = 0; i < 20 * DEPTH; i++) {
        GC_SCOPE;
        tail = tail->next = node_new(tail);
        if (i >= DEPTH) {
            gc_store(queue, next, queue->next->next);
        }
        assert_at_most(object_count(), 4 * DEPTH);
    }
    assert_equal(gc_stats().majors, 0);
}

HeapTest(early_free, keeps_a_queue_bounded_without_majors, "major=1G") {
    assert_queue_is_bounded();
}

HeapTest(early_free, and_one_of_objects_that_cost_more_to_free, "major=1G,labels=on") {
    assert_queue_is_bounded();
}

EverySliceTest(early_free, agrees_with_a_major_under_way, "") {
    node *dying = list_new(GC_ROOT, 8);
    node *dead_ring = ring_new(GC_ROOT, 3);
    node *shared = list_new(GC_ROOT, 4);
    gc_link(dying, NULL, shared);
    gc_link(dead_ring, NULL, shared);
    make_old();
    cut(GC_ROOT, dead_ring);
    interrupt_major();
    cut(GC_ROOT, dying);
    gc_collect_minor();
    const node *fresh = list_new(GC_ROOT, 8);
    gc_collect_minor();
    finish_major();
    run_minors();
    assert_equal(list_length(shared) + list_length(fresh), 12);
}
