#include "support/heap_test.h"

#include <setjmp.h>

EveryModeTest(scopes, hold_objects_until_they_end, "") {
    const node *outermost = node_new(NULL);
    gc_enter();
    const node *outer = node_new(NULL);
    gc_enter();
    const node *inner = node_new(NULL);
    assert_equal(gc_depth(), 2);
    gc_collect();
    cr_assert(alive(inner));
    gc_leave();
    gc_collect();
    cr_assert(!alive(inner) && alive(outer));
    gc_leave();
    gc_collect();
    cr_assert(!alive(outer) && alive(outermost));
    assert_equal(gc_depth(), 0);
}

EveryModeTest(scopes, leave_hands_survivors_out_by_one_level, "") {
    gc_enter();
    gc_enter();
    node *first = node_new(NULL);
    node *second = node_new(NULL);
    const node *dropped = node_new(NULL);
    gc_collect();
    gc_leave(first, NULL, second, NULL);
    gc_collect();
    cr_assert(alive(first) && alive(second) && !alive(dropped));
    gc_leave(0);
    gc_collect();
    assert_equal(object_count(), 0);
}

HeapTest(scopes, the_leave_macro_evaluates_each_argument_once, "") {
    gc_enter();
    gc_leave(node_new(NULL));
    gc_collect();
    assert_equal(gc_stats().objects, 1);
}

HeapTest(scopes, the_leave_function_stops_at_the_first_null, "") {
    gc_enter();
    node *first = node_new(NULL);
    node *second = node_new(NULL);
    node *third = node_new(NULL);
    (gc_leave)(first, second, NULL, third, NULL);
    gc_collect();
    cr_assert(alive(first) && alive(second) && !alive(third));
}

HeapTest(scopes, the_leave_function_takes_many_survivors, "") {
    gc_enter();
#define FIVE node_new(NULL), node_new(NULL), node_new(NULL), node_new(NULL), node_new(NULL)
    (gc_leave)(FIVE, FIVE, FIVE, FIVE, FIVE, FIVE, FIVE, FIVE, NULL);
    gc_collect();
    assert_equal(object_count(), 40);
}

EveryModeTest(scopes, leave_n_skips_nulls, "") {
    enum { COUNT = 3000 };
    void *survivors[COUNT];
    gc_enter();
    for (size_t i = 0; i < COUNT; i++) {
        void *object = node_new(NULL);
        survivors[i] = i % 3 == 0 ? object : NULL;
    }
    gc_leave_n(survivors, COUNT);
    gc_enter();
    gc_leave_n(NULL, 0);
    gc_collect();
    assert_equal(gc_depth(), 0);
    assert_equal(object_count(), COUNT / 3);
}

EveryModeTest(scopes, a_survivor_need_not_be_held_by_the_scope_that_ends, "") {
    gc_enter();
    node *child = node_new(node_new(NULL));
    gc_leave(child);
    gc_collect();
    cr_assert(alive(child));
    assert_equal(object_count(), 1);
}

EveryModeTest(scopes, keep_holds_a_borrowed_pointer, "") {
    node *parent = list_new(GC_ROOT, 2);
    node *child = parent->next;
    cr_assert(gc_keep(NULL) == NULL);
    gc_enter();
    cr_assert(gc_keep(child) == child);
    cut(GC_ROOT, parent);
    gc_collect();
    cr_assert(alive(child) && !alive(parent));
    gc_leave();
    gc_collect();
    assert_equal(object_count(), 0);
}

EveryModeTest(scopes, escape_holds_for_this_scope_and_the_enclosing_one, "") {
    gc_enter();
    gc_enter();
    const node *before = node_new(NULL);
    node *escaped = node_new(GC_ROOT);
    cr_assert(gc_escape(escaped) == escaped);
    cut(GC_ROOT, escaped);
    cr_assert(gc_escape(NULL) == NULL);
    gc_collect();
    cr_assert(alive(escaped) && alive(before));
    gc_leave();
    gc_collect();
    cr_assert(alive(escaped) && !alive(before));
    gc_leave();
    gc_collect();
    assert_equal(object_count(), 0);
}

HeapTest(scopes, escape_at_depth_zero_is_keep, "") {
    node *object = gc_escape(node_new(GC_ROOT));
    cut(GC_ROOT, object);
    gc_collect();
    cr_assert(alive(object));
    gc_scope_clear();
    gc_collect();
    assert_equal(object_count(), 0);
}

EveryModeTest(scopes, clear_drops_only_the_current_scope, "") {
    const node *outer = node_new(NULL);
    gc_enter();
    node_new(NULL);
    gc_collect();
    node_new(NULL);
    gc_scope_clear();
    assert_equal(gc_depth(), 1);
    gc_collect();
    assert_equal(object_count(), 1);
    cr_assert(alive(outer));
    gc_leave();
    gc_scope_clear();
    gc_collect();
    assert_equal(object_count(), 0);
}

static void fail_from_deep_inside(jmp_buf target) {
    for (int i = 0; i < 5; i++) {
        gc_enter();
        node_new(NULL);
    }
    gc_collect();
    longjmp(target, 1);
}

EveryModeTest(scopes, unwind_recovers_after_longjmp, "") {
    gc_enter();
    node_new(NULL);
    jmp_buf target;
    if (setjmp(target) == 0) {
        fail_from_deep_inside(target);
    }
    gc_unwind(1);
    gc_unwind(1);
    assert_equal(gc_depth(), 1);
    gc_collect();
    assert_equal(object_count(), 1);
}

static node *return_from_a_block(void) {
    GC_SCOPE;
    node_new(NULL);
    for (;;) {
        GC_SCOPE;
        node_new(NULL);
        assert_equal(gc_depth(), 2);
        break;
    }
    return gc_escape(node_new(NULL));
}

HeapTest(scopes, the_scope_macro_ends_with_its_block, "") {
    const node *result = return_from_a_block();
    assert_equal(gc_depth(), 0);
    gc_collect();
    cr_assert(alive(result));
    assert_equal(object_count(), 1);
}

static void hold_the_same_objects_again_and_again(void *(*hold)(void *)) {
    enum { DISTINCT = 100, HOLDS = 200000 };
    node *objects[DISTINCT];
    gc_enter();
    for (size_t i = 0; i < DISTINCT; i++) {
        objects[i] = node_new(NULL);
    }
    uint64_t committed = 0;
    for (size_t i = 0; i < HOLDS; i++) {
        hold(objects[i % DISTINCT]);
        committed = i <= HOLDS / 10 ? gc_stats().committed_bytes : committed;
        assert_at_most(gc_stats().scope_entries, HOLDS / 20);
    }
    /* As docs/limits.md allows for what waits for the library's thread. */
    assert_at_most(gc_stats().committed_bytes, committed + (heap_has_background() ? 16 * MIB : 0));
    gc_collect();
    assert_equal(object_count(), DISTINCT);
    gc_leave();
}

static void *hold_by_unlinking(void *object) {
    gc_link(GC_ROOT, NULL, object);
    gc_link(GC_ROOT, object, NULL);
    return object;
}

static void *hold_by_surviving(void *object) {
    gc_enter();
    gc_leave(object);
    return object;
}

static void *hold_by_escaping(void *object) {
    GC_SCOPE;
    return gc_escape(object);
}

HeapTest(scopes, repeated_keeps_do_not_grow, "auto=off") {
    hold_the_same_objects_again_and_again(gc_keep);
}

HeapTest(scopes, repeated_escapes_do_not_grow, "") {
    hold_the_same_objects_again_and_again(gc_escape);
}

HeapTest(scopes, repeated_escapes_from_inner_scopes_do_not_grow, "") {
    hold_the_same_objects_again_and_again(hold_by_escaping);
}

HeapTest(scopes, repeated_unlinks_do_not_grow, "") {
    hold_the_same_objects_again_and_again(hold_by_unlinking);
}

HeapTest(scopes, repeated_survivors_do_not_grow, "mode=incremental") {
    hold_the_same_objects_again_and_again(hold_by_surviving);
}

EveryModeTest(scopes, an_object_held_twice_outlives_the_inner_scope, "") {
    node *object = node_new(NULL);
    gc_enter();
    for (int i = 0; i < 100000; i++) {
        gc_keep(object);
    }
    gc_collect();
    gc_leave();
    make_old();
    gc_collect();
    cr_assert(alive(object));
}

EveryModeTest(scopes, nest_deeply, "") {
    enum { DEPTH = 50000 };
    for (size_t i = 0; i < DEPTH; i++) {
        gc_enter();
        node_new(NULL);
    }
    gc_collect();
    assert_equal(object_count(), DEPTH);
    gc_unwind(DEPTH / 2);
    gc_collect();
    assert_equal(object_count(), DEPTH / 2);
}

EveryTenureTest(scopes, a_minor_sees_entries_that_replace_old_ones, "auto=off") {
    gc_enter();
    for (int i = 0; i < 10; i++) {
        node_new(NULL);
    }
    make_old();
    gc_leave();
    gc_enter();
    const node *young = node_new(NULL);
    make_old();
    cr_assert(alive(young));
}

EverySliceTest(scopes, may_end_and_begin_during_a_major, "") {
    node *holder = node_new(GC_ROOT);
    node *held[6];
    for (size_t i = 0; i < 6; i++) {
        gc_enter();
        held[i] = list_new(NULL, 3);
    }
    gc_escape(held[5]);
    interrupt_major();
    gc_leave();
    gc_store(holder, next, held[4]);
    gc_leave(held[5]);
    gc_leave(held[3], held[5]);
    gc_enter();
    const node *fresh = list_new(NULL, 3);
    finish_major();
    for (size_t i = 0; i < 6; i++) {
        assert_equal(list_length(held[i]), 3);
    }
    assert_equal(list_length(fresh), 3);
    gc_unwind(0);
    gc_collect();
    assert_equal(object_count(), 4);
}

EverySliceTest(scopes, a_borrowed_pointer_kept_during_a_major_survives, "") {
    node *list = list_new(GC_ROOT, 12);
    node *before_last = list;
    while (before_last->next->next != NULL) {
        before_last = before_last->next;
    }
    interrupt_major();
    node *last = gc_keep(before_last->next);
    cut(before_last, last);
    finish_major();
    cr_assert(alive(last));
}

EveryModeTest(scopes, keep_takes_any_value, "") {
    static const char constant[] = "constant";
    char local = 0;
    char *const large = gc_malloc(20000, GC_ROOT, NULL);
    node *const inner = node_new(GC_ROOT);
    node *const tagged = node_new(GC_ROOT);
    gc_enter();
    void *const values[] = {gengc_unconst(constant), &local,     (void *)7,
                            large + 19999,           &inner->id, (char *)tagged + 3};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        cr_assert_eq(gc_keep(values[i]), values[i]);
    }
    assert_equal(gc_stats().scope_entries, 3);
    cut(GC_ROOT, large);
    cut(GC_ROOT, inner);
    cut(GC_ROOT, tagged);
    gc_collect();
    cr_assert(gc_owns(large) && alive(inner) && alive(tagged));
    gc_leave();
    gc_collect();
    assert_equal(object_count(), 0);
}

/* With `is_counted` a minor has seen the scope's entries, so the reset cannot be inline. */
static void reset_scope(size_t depth, bool is_counted) {
    static int constant;
    const node *const outer = node_new(NULL);
    for (size_t i = 0; i < depth; i++) {
        gc_enter();
    }
    node *const dropped = node_new(NULL);
    node *const borrowed = node_new(dropped);
    node *const kept[] = {node_new(NULL), node_new(NULL)};
    if (is_counted) {
        gc_collect_minor();
    }
    gc_scope_reset(borrowed, &constant, NULL, &kept[0]->id, kept[1]);
    gc_scope_reset(borrowed, kept[0]);
    assert_equal(gc_depth(), depth);
    gc_collect();
    cr_assert(alive(borrowed) && alive(kept[0]));
    assert_equal(object_count(), 2 + (depth > 0));
    gc_scope_reset();
    gc_collect();
    assert_equal(object_count(), depth > 0);
    cr_assert_eq(alive(outer), depth > 0);
    gc_unwind(0);
    gc_scope_clear();
}

EveryModeTest(scopes, reset_keeps_only_its_arguments, "") {
    for (size_t depth = 0; depth < 3; depth++) {
        reset_scope(depth, false);
        reset_scope(depth, true);
    }
}

HeapTest(scopes, reset_runs_finalizers_and_keeps_a_loop_flat, "") {
    gc_enter();
    node *state = node_new(NULL);
    for (size_t i = 0; i < 100000; i++) {
        (void)gc_malloc(16, NULL, count_finalized);
        node *const next = node_new(NULL);
        next->id = state->id + 1;
        state = next;
        gc_scope_reset(state);
    }
    assert_equal(gc_stats().scope_entries, 1);
    assert_equal(state->id, 100000);
    assert_at_least(finalized_count, 90000);
    gc_leave();
}

static void collect_in_finalizer(void *object) {
    (void)object;
    gc_collect();
}

HeapTest(scopes, reset_keeps_a_borrowed_survivor_through_finalizers, "auto=off") {
    skip_if_shared("an object that nothing holds may go at any moment");
    (void)gc_malloc(16, NULL, collect_in_finalizer);
    gc_scope_clear();
    gc_configure("finalizers=manual");
    gc_collect();
    const node *const unheld = node_unheld();
    gc_configure("finalizers=auto");
    assert_equal(gc_stats().pending_finalizers, 1);
    gc_scope_reset(unheld);
    assert_equal(gc_stats().pending_finalizers, 0);
    cr_assert(alive(unheld));
}
