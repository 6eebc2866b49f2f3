/* Each misuse is reported with its call and its cause, is refused, and leaves the heap sound. */
#include "support/heap_test.h"

/* The call must give the refusal and report one error whose message holds its name and the cause. */
#define assert_refused(error, cause, refusal, function, ...)                                                 \
    (assert_equal(function(__VA_ARGS__) == (refusal), true), assert_reported(error, #function, cause))

static void pass_everywhere(void *bad, const char *cause) {
    const gc_error error = GC_ERR_POINTER;
    node *good = node_new(NULL);
    gc_weak_map *map = gc_weak_map_new(NULL);
    gc_ephemerons *table = gc_ephemerons_new(NULL);
    const uint64_t objects = object_count();
    cr_assert(!gc_owns(bad));
    assert_refused(error, cause, NULL, gc_malloc, 8, bad, count_finalized);
    assert_refused(error, cause, NULL, gc_calloc, 1, 8, bad, NULL);
    assert_refused(error, cause, NULL, gc_strdup, "text", bad);
    assert_refused(error, cause, NULL, gc_realloc, bad, 8, NULL);
    assert_refused(error, cause, NULL, gc_realloc, NULL, 8, bad);
    assert_refused(error, cause, NULL, gc_clone, bad, 8);
    assert_refused(error, cause, error, gc_link, bad, NULL, good);
    assert_refused(error, cause, error, gc_link, good, bad, NULL);
    assert_refused(error, cause, error, gc_link, good, NULL, bad);
    assert_refused(error, cause, 0, gc_size, bad);
    assert_refused(error, cause, 0, gc_age, bad);
    assert_refused(error, cause, 0, gc_is_old, bad);
    assert_refused(error, cause, error, gc_set_external, bad, 8);
    assert_refused(error, cause, error, gc_set_finalizer, bad, count_finalized);
    assert_refused(error, cause, NULL, gc_hold, bad, NULL);
    assert_refused(error, cause, NULL, gc_weak_table, bad);
    assert_refused(error, cause, NULL, gc_weak_next, bad, NULL);
    assert_refused(error, cause, NULL, gc_weak_ref_new, bad, NULL);
    assert_refused(error, cause, NULL, gc_weak_ref_new, good, bad);
    assert_refused(error, cause, NULL, gc_weak_ref_get, bad);
    assert_refused(error, cause, NULL, gc_weak_map_new, bad);
    assert_refused(error, cause, error, gc_weak_map_put, bad, "k", 1, good);
    assert_refused(error, cause, error, gc_weak_map_put, map, "k", 1, bad);
    assert_refused(error, cause, NULL, gc_ephemerons_new, bad);
    assert_refused(error, cause, error, gc_ephemerons_put, table, bad, good);
    assert_refused(error, cause, error, gc_ephemerons_put, table, good, bad);
    assert_refused(error, cause, NULL, gc_ephemerons_get, table, bad);
    /* These two take any value that gc_assign does. */
    if (strcmp(cause, "foreign") != 0 && strcmp(cause, "interior") != 0) {
        gc_keep(bad);
        assert_reported(error, "gc_keep", cause);
        gc_escape(bad);
        assert_reported(error, "gc_escape", cause);
    }
    /* Statistics miss the objects that are on their way to the library's thread. */
    if (!heap_has_background()) {
        assert_equal(object_count(), objects);
    }
    assert_equal(gc_weak_map_count(map) + gc_ephemerons_count(table), 0);

    gc_enter();
    node *survivor = node_new(NULL);
    gc_leave(bad, survivor);
    assert_reported(error, "gc_leave", cause);
    assert_equal(gc_depth(), 0);
    gc_collect();
    cr_assert(alive(survivor) && finalized_count == 0);
    assert_equal(gc_verify(), 0);
}

EveryModeTest(misuse, a_foreign_pointer, "") {
    _Alignas(16) char local[32] = {0};
    pass_everywhere(local, "foreign");
    pass_everywhere((void *)16, "foreign");
}

EveryModeTest(misuse, an_interior_pointer, "") {
    pass_everywhere((char *)gc_malloc(100, NULL, NULL) + 16, "interior");
    pass_everywhere((char *)gc_malloc(100, NULL, NULL) + 1, "interior");
    pass_everywhere((char *)gc_malloc(MIB, NULL, NULL) + 4096, "interior");
}

EveryModeTest(misuse, a_pointer_of_another_heap, "") {
    gc_heap *own = gc_heap_use(gc_heap_new(NULL));
    void *small = node_new(GC_ROOT);
    void *large = gc_malloc(MIB, GC_ROOT, NULL);
    gc_heap *other = gc_heap_use(own);
    pass_everywhere(small, "another heap");
    pass_everywhere(large, "another heap");
    gc_heap_free(other);
}

EveryModeTest(misuse, a_reclaimed_object, "") {
    gc_malloc(3000, GC_ROOT, NULL);
    void *stale = gc_malloc(3000, NULL, NULL);
    gc_scope_clear();
    gc_collect();
    pass_everywhere(stale, "reclaimed");
}

HeapTest(misuse, null_or_the_root_where_an_object_is_needed, "") {
    const gc_error error = GC_ERR_POINTER;
    assert_refused(error, "NULL", NULL, gc_clone, NULL, 8);
    assert_refused(error, "NULL", NULL, gc_strdup, NULL, NULL);
    assert_refused(error, "NULL", error, gc_set_finalizer, NULL, count_finalized);
    assert_refused(error, "NULL", error, gc_set_external, NULL, 1);
    assert_refused(error, "NULL", NULL, gc_weak_ref_get, NULL);
    assert_refused(error, "NULL", error, gc_weak_map_put, gc_weak_map_new(NULL), NULL, 3, node_new(NULL));
    assert_refused(error, "NULL", error, gc_ephemerons_put, gc_ephemerons_new(NULL), NULL, node_new(NULL));
    assert_refused(error, "GC_ROOT", error, gc_link, node_new(NULL), NULL, GC_ROOT);
    assert_refused(error, "GC_ROOT", NULL, gc_realloc, GC_ROOT, 8, NULL);
}

HeapTest(misuse, the_wrong_kind_of_object, "") {
    const gc_error error = GC_ERR_POINTER;
    void *plain = node_new(NULL);
    void *containers[] = {gc_weak_table(NULL), gc_weak_ref_new(plain, NULL), gc_weak_map_new(NULL),
                          gc_ephemerons_new(NULL)};
    uint64_t iter = 0;
    for (size_t i = 0; i < 4; i++) {
        assert_refused(error, "weak", NULL, gc_realloc, containers[i], 1000, NULL);
        assert_refused(error, "weak", NULL, gc_clone, containers[i], 1000);
        assert_refused(error, "but no", NULL, gc_weak_next, i == 0 ? plain : containers[i], NULL);
        assert_refused(error, "but no", NULL, gc_weak_ref_get, i == 1 ? plain : containers[i]);
        void *no_map = i == 2 ? plain : containers[i];
        assert_refused(error, "but no", error, gc_weak_map_put, no_map, "k", 1, plain);
        assert_refused(error, "but no", NULL, gc_weak_map_get, no_map, "k", 1);
        assert_refused(error, "but no", 0, gc_weak_map_count, no_map);
        assert_refused(error, "but no", NULL, gc_weak_map_next, no_map, &iter, NULL, NULL);
        void *no_table = i == 3 ? plain : containers[i];
        assert_refused(error, "but no", error, gc_ephemerons_put, no_table, plain, plain);
        assert_refused(error, "but no", NULL, gc_ephemerons_get, no_table, plain);
        assert_refused(error, "but no", 0, gc_ephemerons_count, no_table);
        assert_refused(error, "but no", NULL, gc_ephemerons_next, no_table, &iter, NULL);
    }
}

EveryModeTest(misuse, a_valid_now_never_dangles, "") {
    int local = 0;
    node *under_bad_parent = node_new(NULL);
    node *beside_bad_prev = node_new(NULL);
    node *beside_unlinked_prev = node_new(NULL);
    node *parent = node_new(GC_ROOT);
    gc_link(&local, NULL, under_bad_parent);
    gc_link(parent, &local, beside_bad_prev);
    assert_equal(claim_errors(GC_ERR_POINTER), 2);
    gc_link(parent, node_new(NULL), beside_unlinked_prev);
    gc_scope_clear();
    make_old();
    gc_collect();
    assert_equal(claim_errors(GC_ERR_LINK), 1);
    cr_assert(alive(under_bad_parent) && alive(beside_bad_prev) && alive(beside_unlinked_prev));
}

EveryModeTest(misuse, removing_a_link_that_is_not_there, "") {
    for (size_t width = 1; width < 3000; width *= 7) {
        node *parent = fan_new(GC_ROOT, width);
        node *stranger = node_new(GC_ROOT);
        for (int old = 0; old < 2; old++) {
            gc_link(parent, stranger, NULL);
            gc_scope_clear();
            make_old();
            gc_collect();
            assert_reported(GC_ERR_LINK, "gc_link", "link");
            cr_assert(alive(stranger) && alive(parent->next));
        }
    }
}

EveryModeTest(misuse, a_bad_removal_does_not_swallow_a_later_link, "") {
    skip_if_shared("a removal may come before its link, which could be another thread's");
    node *parent = node_new(GC_ROOT);
    make_old();
    node *child = node_new(NULL);
    gc_link(parent, child, NULL);
    gc_link(parent, NULL, child);
    gc_scope_clear();
    make_old();
    gc_collect();
    assert_equal(claim_errors(GC_ERR_LINK), 1);
    cr_assert(alive(child));
}

EveryModeTest(misuse, verify_reports_a_bad_removal_at_the_call, "verify=on") {
    skip_if_shared("a missing link is reported only when its epoch has ended");
    node *parent = node_new(GC_ROOT);
    node *stranger = node_new(GC_ROOT);
    gc_collect();
    assert_refused(GC_ERR_LINK, "link", GC_ERR_LINK, gc_link, parent, stranger, NULL);
    assert_refused(GC_ERR_LINK, "link", GC_ERR_LINK, gc_link, NULL, node_new(NULL), NULL);
}

HeapTest(misuse, leaving_a_scope_that_is_not_open, "") {
    const node *held = node_new(NULL);
    node *survivor = heap_is_shared() ? node_new(NULL) : node_unheld();
    gc_leave(survivor);
    assert_reported(GC_ERR_SCOPE, "gc_leave", "scope");
    (gc_leave)(NULL);
    assert_reported(GC_ERR_SCOPE, "gc_leave", "scope");
    gc_unwind(1);
    assert_reported(GC_ERR_SCOPE, "gc_unwind", "depth");
    assert_equal(gc_depth(), 0);
    gc_collect();
    cr_assert(alive(held));
}

static void leave_too_often(void *object) {
    (void)object;
    gc_leave();
    gc_leave();
}

HeapTest(misuse, a_finalizer_cannot_end_the_scopes_of_the_code_it_interrupts, "") {
    gc_malloc(8, NULL, leave_too_often);
    gc_scope_clear();
    gc_enter();
    const node *held = node_new(NULL);
    gc_collect();
    assert_equal(claim_errors(GC_ERR_SCOPE), 2);
    assert_equal(gc_depth(), 1);
    gc_collect();
    cr_assert(alive(held));
}

static void exit_from_finalizer(void *object) {
    (void)object;
    gc_exit();
}

HeapTest(misuse, a_finalizer_cannot_free_its_own_heap, "") {
    gc_malloc(8, NULL, exit_from_finalizer);
    gc_scope_clear();
    gc_collect();
    assert_reported(GC_ERR_STATE, "gc_exit", "finalizer");
    cr_assert(alive(node_new(NULL)));
}

HeapTest(misuse, a_second_init, "tenure=3") {
    const node *kept = node_new(GC_ROOT);
    assert_equal(gc_init(), GC_ERR_STATE);
    assert_reported(GC_ERR_STATE, "gc_init", "already");
    cr_assert(alive(kept) && gc_get_option(GC_OPT_TENURE) == 3);
}

HeapTest(misuse, a_stack_or_handle_of_another_heap, "") {
    gc_heap *own = gc_heap_use(gc_heap_new(NULL));
    gc_stack *stack = gc_stack_new();
    gc_handle *handle = gc_hold(node_new(NULL), NULL);
    gc_heap *other = gc_heap_use(own);
    gc_stack_use(stack);
    assert_reported(GC_ERR_POINTER, "gc_stack_use", "heap");
    cr_assert(gc_stack_use(NULL) == NULL);
    assert_refused(GC_ERR_POINTER, "heap", NULL, gc_handle_get, handle);
    gc_release(handle);
    gc_heap_free(other);
}

#define assert_needs_a_heap(function, arguments)                                                             \
    do {                                                                                                     \
        (void)function arguments;                                                                            \
        assert_reported(GC_ERR_NO_HEAP, #function, "heap");                                                  \
    } while (0)

Test(misuse, no_heap, .init = watch_errors) {
    const gc_error error = GC_ERR_NO_HEAP;
    void *some = &(int){0};
    uint64_t iter = 0;
    assert_refused(error, "heap", NULL, gc_malloc, 8, NULL, NULL);
    assert_refused(error, "heap", NULL, gc_calloc, 1, 8, GC_ROOT, NULL);
    assert_refused(error, "heap", NULL, gc_realloc, some, 8, NULL);
    assert_refused(error, "heap", NULL, gc_clone, some, 8);
    assert_refused(error, "heap", NULL, gc_strdup, "text", NULL);
    assert_refused(error, "heap", error, gc_link, NULL, NULL, some);
    assert_refused(error, "heap", 0, gc_size, some);
    assert_refused(error, "heap", 0, gc_step, 0);
    assert_refused(error, "heap", 0, gc_age, some);
    assert_refused(error, "heap", error, gc_set_external, some, 1);
    assert_refused(error, "heap", error, gc_configure, "tenure=1");
    assert_refused(error, "heap", error, gc_set_option, GC_OPT_TENURE, 1);
    assert_refused(error, "heap", -1, gc_get_option, GC_OPT_TENURE);
    assert_refused(error, "heap", error, gc_set_finalizer, some, NULL);
    assert_refused(error, "heap", 0, gc_run_finalizers, 0);
    assert_refused(error, "heap", NULL, gc_weak_table, NULL);
    assert_refused(error, "heap", NULL, gc_weak_next, some, NULL);
    assert_refused(error, "heap", NULL, gc_weak_ref_new, some, NULL);
    assert_refused(error, "heap", NULL, gc_weak_map_get, some, "k", 1);
    assert_refused(error, "heap", NULL, gc_ephemerons_next, some, &iter, NULL);
    assert_refused(error, "heap", NULL, gc_hold, some, NULL);
    assert_needs_a_heap(gc_enter, ());
    gc_leave();
    assert_reported(error, "gc_leave", "heap");
    assert_needs_a_heap(gc_keep, (some));
    assert_needs_a_heap(gc_escape, (some));
    assert_needs_a_heap(gc_scope_clear, ());
    assert_needs_a_heap(gc_unwind, (0));
    assert_needs_a_heap(gc_collect, ());
    assert_needs_a_heap(gc_collect_minor, ());
    assert_needs_a_heap(gc_request_major, ());
    assert_needs_a_heap(gc_trim, ());
    assert_needs_a_heap(gc_freeze, ());
    assert_needs_a_heap(gc_set_context, (some));
    assert_needs_a_heap(gc_stack_new, ());
    assert_needs_a_heap(gc_stack_use, (NULL));
    cr_assert(!gc_owns(some));
    assert_no_errors();
    cr_assert(gc_depth() == 0 && gc_timeout() == -1 && gc_context() == NULL && gc_stats().objects == 0);
    gc_exit();
    claim_errors(error);
}
