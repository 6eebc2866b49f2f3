#include "support/heap_test.h"

OwnHeapTest(heaps, init_and_exit_may_repeat) {
    for (size_t round = 1; round <= 3; round++) {
        cr_assert(gc_heap_current() == NULL);
        assert_equal(gc_init(), GC_OK);
        cr_assert(gc_heap_current() != NULL && gc_context() == NULL);
        assert_equal(object_count() + gc_depth(), 0);
        assert_equal(gc_get_option(GC_OPT_STEPMUL), 100);
        gc_set_option(GC_OPT_STEPMUL, 200);
        gc_set_context(&round);
        gc_enter();
        const void *object = gc_malloc(8, GC_ROOT, count_finalized);
        gc_exit();
        assert_equal(finalized_count, round);
        cr_assert(!gc_owns(object));
    }
}

HeapTest(heaps, a_new_one_does_not_become_current, "") {
    gc_heap *first = gc_heap_current();
    gc_heap *second = gc_heap_new(NULL);
    cr_assert(second != NULL && gc_heap_current() == first);
    cr_assert(gc_heap_use(second) == first && gc_heap_current() == second);
    cr_assert(gc_heap_use(NULL) == second && gc_heap_current() == NULL);
    cr_assert(gc_heap_use(first) == NULL);
    gc_heap_free(second);
    gc_heap_free(NULL);
    cr_assert(gc_heap_current() == first);
}

HeapTest(heaps, bad_options_make_no_heap, "") {
    cr_assert(gc_heap_new("tenure=0") == NULL);
    assert_reported(GC_ERR_OPTION, "gc_heap_new", "tenure");
}

HeapTest(heaps, are_independent, "tenure=2") {
    gc_enter();
    /* A shared heap could free a node that nothing holds. */
    const node *garbage = heap_is_shared() ? node_new(NULL) : node_unheld();
    const void *large = gc_malloc(MIB, NULL, NULL);
    gc_heap *first = gc_heap_use(gc_heap_new("tenure=5"));
    assert_equal(gc_depth() + object_count(), 0);
    cr_assert(!gc_owns(garbage) && !gc_owns(large));
    const node *other = node_new(GC_ROOT);
    gc_collect();
    gc_heap *second = gc_heap_use(first);
    cr_assert(alive(garbage) && !gc_owns(other));
    assert_equal(gc_get_option(GC_OPT_TENURE), 2);
    assert_equal(gc_depth(), 1);
    assert_equal(gc_stats().majors, 0);
    gc_heap_free(second);
}

static void record_current_heap(void *object) {
    (void)object;
    gc_heap **seen = gc_context();
    *seen = gc_heap_current();
}

HeapTest(heaps, finalizers_run_with_their_heap_and_context_current, "") {
    gc_heap *other = gc_heap_new(NULL);
    gc_heap *own = gc_heap_use(other);
    gc_heap *seen = NULL;
    gc_set_context(&seen);
    gc_malloc(8, GC_ROOT, record_current_heap);
    gc_heap_use(own);
    cr_assert(gc_context() == NULL);
    gc_heap_free(other);
    cr_assert(seen == other && gc_heap_current() == own);
}

HeapTest(heaps, freeing_the_current_one_leaves_none, "") {
    gc_heap *own = gc_heap_use(gc_heap_new(NULL));
    gc_heap_free(gc_heap_current());
    cr_assert(gc_heap_use(own) == NULL);
}

static void free_owned_heap(void *object) {
    gc_heap *const *owned = object;
    gc_heap_free(*owned);
}

HeapTest(heaps, a_finalizer_may_free_another_heap, "") {
    gc_heap **owner = gc_malloc(sizeof(gc_heap *), NULL, free_owned_heap);
    *owner = gc_heap_new(NULL);
    gc_heap *own = gc_heap_use(*owner);
    gc_malloc(8, GC_ROOT, count_finalized);
    gc_heap_use(own);
    gc_scope_clear();
    gc_collect();
    cr_assert(finalized_count == 1 && gc_heap_current() == own);
}
