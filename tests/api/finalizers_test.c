#include "support/heap_test.h"

#include <setjmp.h>

enum { LOG_SIZE = 2000 };
static uint64_t finalized_ids[LOG_SIZE];

static void log_id(void *object) {
    const node *self = object;
    cr_assert(alive(self));
    finalized_ids[finalized_count++ % LOG_SIZE] = self->id;
}

static node *armed(void *parent, uint64_t id, gc_finalizer finalizer) {
    node *object = node_new(parent);
    object->id = id;
    assert_equal(gc_set_finalizer(object, finalizer), GC_OK);
    return object;
}

/* Leaves that many finalizers waiting, whatever the finalizers option says. */
static void queue_finalizers(size_t count, gc_finalizer finalizer) {
    const int64_t automatic = gc_get_option(GC_OPT_AUTO_FINALIZERS);
    gc_set_option(GC_OPT_AUTO_FINALIZERS, 0);
    gc_enter();
    for (size_t i = 0; i < count; i++) {
        armed(NULL, i, finalizer);
    }
    gc_leave();
    gc_collect();
    gc_set_option(GC_OPT_AUTO_FINALIZERS, automatic);
    assert_equal(gc_stats().pending_finalizers, count);
}

static void check_list(void *object) {
    assert_equal(list_length(object), 5);
    finalized_count++;
}

EveryModeTest(finalizers, run_once_and_a_later_collection_reclaims, "") {
    stop_background_freeing("it looks at the object after its finalizer");
    node *list = list_new(GC_ROOT, 5);
    gc_set_finalizer(list, check_list);
    gc_collect();
    assert_equal(finalized_count, 0);
    cut(GC_ROOT, list);
    gc_collect();
    assert_equal(finalized_count, 1);
    assert_equal(object_count(), 5);
    gc_collect();
    assert_equal(finalized_count, 1);
    assert_equal(object_count(), 0);
}

EveryTenureTest(finalizers, of_young_objects_run_after_a_minor, "auto=off") {
    gc_set_finalizer(list_new(NULL, 5), check_list);
    gc_scope_clear();
    gc_collect_minor();
    assert_equal(finalized_count, 1);
    assert_equal(gc_stats().majors, 0);
}

EveryModeTest(finalizers, run_newest_arming_first, "auto=off") {
    enum { COUNT = 1000 };
    node *objects[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        objects[i] = node_new(NULL);
    }
    for (size_t i = 0; i < COUNT; i++) {
        node *object = objects[i * 7 % COUNT];
        object->id = i;
        gc_set_finalizer(object, log_id);
        if (i % 400 == 0) {
            make_old();
        }
    }
    gc_scope_clear();
    gc_collect();
    assert_equal(finalized_count, COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        assert_equal(finalized_ids[i], COUNT - 1 - i);
    }
}

EveryModeTest(finalizers, order_follows_arming_across_generations, "auto=off") {
    node *old[] = {node_new(NULL), node_new(NULL)};
    make_old();
    node *order[] = {node_new(NULL), old[0], node_new(NULL), old[1], node_new(NULL)};
    for (size_t i = 0; i < 5; i++) {
        order[i]->id = i;
        gc_set_finalizer(order[i], log_id);
    }
    gc_scope_clear();
    gc_collect();
    for (size_t i = 0; i < 5; i++) {
        assert_equal(finalized_ids[i], 4 - i);
    }
}

EveryTenureTest(finalizers, a_minor_finalizes_a_whole_dead_chain_in_order, "auto=off") {
    armed(armed(armed(NULL, 0, log_id), 1, log_id), 2, log_id);
    gc_scope_clear();
    gc_collect_minor();
    assert_equal(finalized_count, 3);
    cr_assert(finalized_ids[0] == 2 && finalized_ids[1] == 1 && finalized_ids[2] == 0);
}

static void never_runs(void *object) {
    (void)object;
    cr_assert_fail("a finalizer ran after it was replaced or cleared");
}

EveryModeTest(finalizers, may_be_replaced_or_cleared, "") {
    stop_background_freeing("it looks at the object after its finalizer");
    gc_set_finalizer(gc_malloc(8, NULL, never_runs), count_finalized);
    void *cleared = gc_malloc(8, NULL, never_runs);
    make_old();
    gc_set_finalizer(cleared, NULL);
    assert_equal(gc_set_finalizer(node_new(NULL), NULL), GC_OK);
    gc_scope_clear();
    gc_collect();
    assert_equal(finalized_count, 1);
    assert_equal(object_count(), 1);
}

static void rearm_twice(void *object) {
    if (++finalized_count < 3) {
        gc_set_finalizer(object, rearm_twice);
    }
}

EveryModeTest(finalizers, run_again_for_each_arming, "") {
    stop_background_freeing("it counts the collections");
    gc_malloc(8, NULL, rearm_twice);
    gc_scope_clear();
    for (size_t collections = 1; collections <= 3; collections++) {
        gc_collect();
        assert_equal(finalized_count, collections);
    }
    gc_collect();
    assert_equal(object_count(), 0);
}

static void arm_a_second(void *object) {
    finalized_count += 10;
    gc_set_finalizer(object, count_finalized);
}

EveryModeTest(finalizers, a_weak_value_that_arms_a_second_takes_three_collections, "") {
    stop_background_freeing("it counts the collections");
    gc_weak_map *map = gc_weak_map_new(GC_ROOT);
    node *object = armed(NULL, 0, arm_a_second);
    gc_weak_map_put(map, "k", 1, object);
    gc_scope_clear();
    gc_collect();
    assert_equal(finalized_count, 10);
    cr_assert(gc_weak_map_get(map, "k", 1) == NULL);
    gc_collect();
    assert_equal(finalized_count, 11);
    cr_assert(alive(object));
    gc_collect();
    cr_assert(!alive(object));
}

static void allocate_in_own_scope(void *object) {
    assert_equal(gc_depth(), 1);
    gc_link(object, NULL, node_new(NULL));
    node_new(NULL);
    finalized_count++;
}

EveryModeTest(finalizers, run_in_a_scope_of_their_own, "") {
    gc_malloc(8, NULL, allocate_in_own_scope);
    gc_scope_clear();
    gc_collect();
    assert_equal(finalized_count, 1);
    assert_equal(gc_depth(), 0);
    gc_collect();
    assert_equal(object_count(), 0);
}

static void leave_a_scope_open(void *object) {
    (void)object;
    gc_enter();
    node_new(NULL);
}

HeapTest(finalizers, a_scope_left_open_ends_with_the_finalizer, "") {
    queue_finalizers(2, leave_a_scope_open);
    gc_run_finalizers(0);
    claim_errors(GC_ERR_SCOPE);
    assert_equal(gc_depth(), 0);
    gc_collect();
    assert_equal(object_count(), 0);
}

static jmp_buf recovery;

static void jump_out(void *object) {
    count_finalized(object);
    longjmp(recovery, 1);
}

HeapTest(finalizers, unwind_recovers_from_a_longjmp_out_of_one, "") {
    queue_finalizers(3, jump_out);
    if (setjmp(recovery) != 0) {
        gc_unwind(0);
    }
    gc_collect();
    assert_equal(finalized_count, 3);
    assert_equal(gc_depth() + object_count(), 0);
}

EveryModeTest(finalizers, never_run_inside_an_allocation_or_a_link, "minor=1K") {
    queue_finalizers(10, count_finalized);
    node *owner = node_new(GC_ROOT);
    void *buffer = gc_malloc(1, GC_ROOT, NULL);
    for (size_t i = 0; i < 3000; i++) {
        gc_store(owner, next, gc_calloc(1, 1000, NULL, count_finalized));
        buffer = gc_realloc(buffer, i, NULL);
        gc_clone(owner, 8);
        gc_scope_clear();
    }
    assert_equal(finalized_count, 0);
}

EveryModeTest(finalizers, leave_and_step_run_a_bounded_batch, "") {
    enum { COUNT = 50000 };
    queue_finalizers(COUNT, count_finalized);
    gc_enter();
    gc_leave();
    assert_within(finalized_count, 1, COUNT / 10);
    const size_t after_leave = finalized_count;
    cr_assert(gc_timeout() == 0);
    assert_equal(gc_step(0), 1);
    assert_within(finalized_count - after_leave, 1, COUNT / 10);
    assert_equal(gc_stats().pending_finalizers, COUNT - finalized_count);
    gc_collect_minor();
    assert_equal(finalized_count, COUNT);
}

static const node *held_by_the_ending_scope;

static void collect_and_look_at_the_ending_scope(void *object) {
    (void)object;
    gc_collect();
    cr_assert(alive(held_by_the_ending_scope));
    finalized_count++;
}

EveryModeTest(finalizers, leave_runs_them_before_it_drops_anything, "") {
    queue_finalizers(1, collect_and_look_at_the_ending_scope);
    gc_enter();
    held_by_the_ending_scope = node_new(NULL);
    node *survivor = node_new(GC_ROOT);
    gc_link(GC_ROOT, survivor, NULL);
    gc_leave(survivor);
    assert_equal(finalized_count, 1);
    gc_collect();
    cr_assert(alive(survivor) && !alive(held_by_the_ending_scope));
}

static void collect_and_count(void *object) {
    gc_collect();
    count_finalized(object);
}

EveryModeTest(finalizers, an_unheld_survivor_outlasts_those_that_leave_runs, "") {
    skip_if_shared("an unreachable object may go at any moment");
    queue_finalizers(1, collect_and_count);
    gc_enter();
    gc_enter();
    gc_set_option(GC_OPT_AUTO_FINALIZERS, 0);
    node *survivor = node_unheld();
    gc_set_option(GC_OPT_AUTO_FINALIZERS, 1);
    gc_leave(survivor);
    assert_equal(finalized_count, 1);
    cr_assert(alive(survivor));
}

HeapTest(finalizers, the_scope_macro_runs_them_too, "") {
    queue_finalizers(1, count_finalized);
    { GC_SCOPE; }
    assert_equal(finalized_count, 1);
}

EveryModeTest(finalizers, manual_ones_wait_with_their_children_intact, "finalizers=manual,idle=off") {
    for (int i = 0; i < 10; i++) {
        gc_set_finalizer(list_new(NULL, 5), check_list);
    }
    gc_scope_clear();
    gc_collect_minor();
    gc_collect();
    run_sliced_major();
    make_garbage(100, sizeof(node));
    gc_collect();
    step_until_idle();
    if (!heap_has_background()) {
        cr_assert(gc_timeout() == -1);
    }
    assert_equal(finalized_count, 0);
    assert_equal(gc_stats().pending_finalizers, 10);
    assert_equal(gc_run_finalizers(3), 3);
    assert_equal(gc_stats().pending_finalizers, 7);
    assert_equal(gc_run_finalizers(0), 7);
    assert_equal(gc_run_finalizers(5), 0);
    assert_equal(finalized_count, 10);
}

static void clear_the_finalizer_of_next(void *object) {
    const node *self = object;
    gc_set_finalizer(self->next, NULL);
    finalized_count++;
}

EveryModeTest(finalizers, one_may_clear_another_that_is_waiting, "") {
    node *owner = list_new(NULL, 2);
    gc_set_finalizer(owner->next, never_runs);
    gc_set_finalizer(owner, clear_the_finalizer_of_next);
    gc_scope_clear();
    gc_collect();
    assert_equal(finalized_count, 1);
    assert_equal(gc_stats().pending_finalizers, 0);
}

static void grow_self_and_next(void *object) {
    node *self = gc_realloc(object, 5000, NULL);
    self->next = gc_realloc(self->next, 5000, NULL);
    gc_collect();
    assert_equal(list_length(self), 2);
}

EveryModeTest(finalizers, may_move_their_object_and_one_that_is_waiting, "") {
    node *owner = list_new(NULL, 2);
    gc_set_finalizer(owner->next, log_id);
    gc_set_finalizer(owner, grow_self_and_next);
    gc_scope_clear();
    gc_collect();
    assert_equal(finalized_count, 1);
    gc_collect();
    assert_equal(object_count(), 0);
}

static void arm_more_during_exit(void *object) {
    log_id(object);
    const node *self = object;
    cr_assert(self->next == NULL || alive(self->next));
    gc_set_finalizer(object, never_runs);
    gc_malloc(8, NULL, never_runs);
    gc_collect();
}

EveryModeTest(finalizers, exit_runs_all_before_it_frees_and_ignores_new_armings, "finalizers=manual") {
    queue_finalizers(2, count_finalized);
    node *first = armed(GC_ROOT, 10, arm_more_during_exit);
    first->next = armed(first, 11, arm_more_during_exit);
    make_old();
    gc_enter();
    armed(NULL, 12, arm_more_during_exit);
    gc_exit();
    assert_equal(finalized_count, 5);
    cr_assert(finalized_ids[2] == 12 && finalized_ids[3] == 11 && finalized_ids[4] == 10);
    assert_equal(gc_init(), GC_OK);
}

EverySliceTest(finalizers, exit_during_a_major_runs_each_once, "") {
    for (int i = 0; i < 6; i++) {
        gc_set_finalizer(list_new(i % 2 == 0 ? GC_ROOT : NULL, 5), check_list);
    }
    make_old();
    gc_scope_clear();
    interrupt_major();
    gc_exit();
    assert_equal(finalized_count, 6);
    assert_equal(gc_init(), GC_OK);
}

EverySliceTest(finalizers, armed_during_a_major_run_only_for_the_dead, "") {
    node *old = list_new(GC_ROOT, 5);
    gc_set_finalizer(list_new(NULL, 5), check_list);
    make_old();
    gc_scope_clear();
    interrupt_major();
    gc_set_finalizer(old, never_runs);
    node *young = armed(GC_ROOT, 0, never_runs);
    gc_set_finalizer(list_new(NULL, 5), check_list);
    gc_scope_clear();
    make_old();
    finish_major();
    gc_collect();
    assert_equal(finalized_count, 2);
    gc_set_finalizer(old, NULL);
    gc_set_finalizer(young, NULL);
}

EverySliceTest(finalizers, keep_their_order_in_a_sliced_major, "finalizers=manual,early_free=off") {
    for (size_t i = 0; i < 12; i++) {
        armed(NULL, i, log_id);
    }
    make_old();
    gc_scope_clear();
    interrupt_major();
    gc_run_finalizers(0);
    finish_major();
    gc_run_finalizers(0);
    assert_equal(finalized_count, 12);
    for (size_t i = 0; i < 12; i++) {
        assert_equal(finalized_ids[i], 11 - i);
    }
}

static void rearm_and_collect(void *object) {
    finalized_count++;
    gc_set_finalizer(object, rearm_and_collect);
    gc_collect();
}

HeapTest(finalizers, gc_collect_returns_though_they_rearm_and_collect, "") {
    gc_enter();
    armed(NULL, 0, rearm_and_collect);
    armed(NULL, 1, rearm_and_collect);
    gc_leave();
    gc_collect();
    assert_within(finalized_count, 2, 2000);
}

HeapTest(finalizers, all_that_are_pending_can_run, "finalizers=manual,auto=off,stepsize=8") {
    gc_enter();
    for (uint64_t id = 0; id < 500; id++) {
        node *object = armed(NULL, id, log_id);
        gc_link(object, NULL, object);
    }
    gc_collect();
    gc_leave();
    gc_request_major();
    for (bool is_more_due = true; is_more_due;) {
        is_more_due = gc_step(0);
        const uint64_t pending = gc_stats().pending_finalizers;
        assert_equal(gc_run_finalizers(0), pending);
    }
    assert_equal(finalized_count, 500);
}

typedef struct {
    gc_weak_ref *to_child;
} observer;

static bool child_was_cleared;

static void read_own_child(void *object) {
    child_was_cleared = gc_weak_ref_get(((observer *)object)->to_child) == NULL;
    count_finalized(object);
}

static void assert_child_is_cleared_first(bool is_old, test_body collect) {
    observer *const dying = gc_malloc(sizeof *dying, GC_ROOT, read_own_child);
    dying->to_child = gc_weak_ref_new(node_new(node_new(dying)), dying);
    if (is_old) {
        make_old();
    }
    cut(GC_ROOT, dying);
    finalized_count = 0;
    collect();
    assert_equal(finalized_count, 1);
    cr_assert(child_was_cleared);
}

EveryTenureTest(finalizers, a_weak_ref_to_their_own_child_is_cleared_however_they_died, "") {
    assert_child_is_cleared_first(false, gc_collect_minor);
    assert_child_is_cleared_first(true, gc_collect_minor);
    assert_child_is_cleared_first(true, gc_collect);
    assert_child_is_cleared_first(true, run_sliced_major);
}

HeapTest(finalizers, links_to_many_living_objects_do_not_make_one_wait_for_a_major, "") {
    void *const table = node_new(GC_ROOT);
    void *const dying = gc_malloc(16, GC_ROOT, count_finalized);
    /* The search has to fit in a step, and that of a shared heap is 40 microseconds. */
    const int links = heap_is_shared() ? 88 : 2200;
    for (int i = 0; i < links; i++) {
        gc_link(dying, NULL, node_new(table));
    }
    gc_weak_ref_new(table, GC_ROOT);
    gc_collect();
    cut(GC_ROOT, dying);
    gc_collect_minor();
    assert_equal(finalized_count, 1);
}
