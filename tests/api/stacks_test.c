#include "support/heap_test.h"

HeapTest(stacks, each_has_its_own_depth, "") {
    gc_stack *first = gc_stack_new();
    gc_stack *second = gc_stack_new();
    gc_enter();
    cr_assert(gc_stack_use(first) == NULL);
    assert_equal(gc_depth(), 0);
    gc_enter();
    gc_enter();
    cr_assert(gc_stack_use(second) == first);
    assert_equal(gc_depth(), 0);
    cr_assert(gc_stack_use(first) == second);
    assert_equal(gc_depth(), 2);
    cr_assert(gc_stack_use(NULL) == first);
    assert_equal(gc_depth(), 1);
    gc_stack_free(first);
    gc_stack_free(second);
    gc_stack_free(NULL);
}

EveryModeTest(stacks, a_parked_one_keeps_what_it_holds, "") {
    const node *on_own = list_new(NULL, 3);
    gc_stack *stack = gc_stack_new();
    gc_stack_use(stack);
    const node *outer = list_new(NULL, 3);
    gc_enter();
    const node *inner = list_new(NULL, 3);
    make_old();
    gc_stack_use(NULL);
    make_old();
    gc_collect();
    assert_equal(list_length(on_own) + list_length(outer) + list_length(inner), 9);
    assert_equal(gc_stats().scope_entries, 3);
    gc_stack_use(stack);
    gc_leave();
    gc_stack_use(NULL);
    gc_collect();
    assert_equal(object_count(), 6);
    gc_stack_free(stack);
    gc_collect();
    assert_equal(object_count(), 3);
    assert_equal(gc_stats().scope_entries, 1);
}

EveryTenureTest(stacks, young_entries_of_a_parked_one_age_until_they_are_old, "auto=off") {
    gc_stack *stack = gc_stack_new();
    for (int round = 0; round < 2; round++) {
        gc_stack_use(stack);
        gc_scope_clear();
        const node *object = node_new(NULL);
        gc_stack_use(NULL);
        make_old();
        cr_assert(alive(object) && gc_is_old(object));
    }
    gc_stack_free(stack);
}

HeapTest(stacks, freeing_the_current_one_returns_to_the_heaps_own, "") {
    gc_enter();
    gc_stack *stack = gc_stack_new();
    gc_stack_use(stack);
    node_new(NULL);
    gc_stack_free(stack);
    assert_equal(gc_depth(), 1);
    cr_assert(gc_stack_use(NULL) == NULL);
    gc_collect_minor();
    assert_equal(object_count(), 0);
}

HeapTest(stacks, exit_frees_those_that_remain, "") {
    for (int i = 0; i < 2; i++) {
        gc_stack_use(gc_stack_new());
        gc_enter();
        gc_malloc(8, NULL, count_finalized);
    }
    gc_exit();
    assert_equal(finalized_count, 2);
    assert_equal(gc_init(), GC_OK);
}

static void free_owned_stack(void *object) {
    gc_stack *const *stack = object;
    gc_stack_free(*stack);
}

EveryModeTest(stacks, a_finalizer_may_free_one, "") {
    gc_stack **coroutine = gc_malloc(sizeof(gc_stack *), NULL, free_owned_stack);
    *coroutine = gc_stack_new();
    gc_stack_use(*coroutine);
    list_new(NULL, 3);
    gc_stack_use(NULL);
    gc_scope_clear();
    gc_collect();
    gc_collect();
    assert_equal(object_count(), 0);
}

EverySliceTest(stacks, may_pass_objects_and_be_freed_during_a_major, "") {
    enum { COUNT = 6 };
    gc_stack *stacks[COUNT];
    node *lists[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        gc_stack_use(stacks[i] = gc_stack_new());
        gc_enter();
        lists[i] = list_new(NULL, 3);
    }
    gc_stack_use(NULL);
    interrupt_major();
    gc_stack *fresh = gc_stack_new();
    for (size_t i = 0; i < COUNT; i++) {
        gc_stack_use(i % 3 == 0 ? NULL : fresh);
        gc_keep(lists[i]);
        gc_stack_use(stacks[i]);
        if (i % 2 == 0) {
            gc_stack_free(stacks[i]);
        } else {
            gc_leave();
        }
    }
    finish_major();
    for (size_t i = 0; i < COUNT; i++) {
        assert_equal(list_length(lists[i]), 3);
    }
}
