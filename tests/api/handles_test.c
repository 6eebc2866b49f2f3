#include "support/heap_test.h"

EveryModeTest(handles, each_is_a_root_until_it_is_released, "") {
    node *list = list_new(NULL, 3);
    gc_handle *first = gc_hold(list, "first");
    gc_handle *second = gc_hold(list, NULL);
    gc_scope_clear();
    gc_collect_minor();
    gc_release(first);
    make_old();
    gc_collect();
    cr_assert(gc_handle_get(second) == list);
    assert_equal(list_length(list), 3);
    gc_release(second);
    gc_release(NULL);
    gc_scope_clear();
    gc_collect();
    assert_equal(object_count(), 0);
}

EveryTenureTest(handles, a_released_young_object_dies_in_a_minor, "auto=off") {
    gc_release(gc_hold(node_new(NULL), NULL));
    gc_scope_clear();
    gc_collect_minor();
    assert_equal(object_count(), 0);
}

EveryModeTest(handles, may_be_released_with_another_heap_current_or_none, "") {
    gc_handle *handles[] = {gc_hold(node_new(NULL), NULL), gc_hold(node_new(NULL), NULL)};
    gc_scope_clear();
    gc_heap *own = gc_heap_use(gc_heap_new(NULL));
    gc_release(handles[0]);
    gc_exit();
    gc_release(handles[1]);
    gc_heap_use(own);
    gc_collect();
    assert_equal(object_count(), 0);
}

HeapTest(handles, outlive_their_heap, "") {
    gc_handle *handle = gc_hold(gc_malloc(8, NULL, count_finalized), "outliving");
    gc_exit();
    assert_equal(finalized_count, 1);
    assert_equal(gc_init(), GC_OK);
    node_new(GC_ROOT);
    cr_assert(gc_handle_get(handle) == NULL);
    gc_release(handle);
    gc_collect();
    assert_equal(object_count(), 1);
}

static void release_owned_handle(void *object) {
    gc_handle *const *handle = object;
    gc_release(*handle);
}

EveryModeTest(handles, a_finalizer_may_release_one_at_exit_too, "") {
    for (int i = 0; i < 2; i++) {
        gc_handle **owner = gc_malloc(sizeof(gc_handle *), i == 0 ? NULL : GC_ROOT, release_owned_handle);
        *owner = gc_hold(node_new(NULL), NULL);
    }
    gc_scope_clear();
    gc_collect();
    gc_collect();
    assert_equal(object_count(), 2);
}

HeapTest(handles, released_ones_cost_no_memory, "") {
    node *object = node_new(GC_ROOT);
    const uint64_t before = gc_stats().committed_bytes;
    for (int i = 0; i < 200000; i++) {
        gc_release(gc_hold(object, "a label that is copied"));
    }
    /* As docs/limits.md allows for what waits for the library's thread. */
    assert_at_most(gc_stats().committed_bytes, before + (heap_has_background() ? 16 : 1) * MIB);
}

EverySliceTest(handles, may_trade_places_with_links_during_a_major, "") {
    node *holder = node_new(GC_ROOT);
    gc_handle *handles[6];
    node *lists[6];
    for (size_t i = 0; i < 6; i++) {
        lists[i] = list_new(i % 2 == 0 ? NULL : holder, 3);
        handles[i] = i % 2 == 0 ? gc_hold(lists[i], NULL) : NULL;
    }
    gc_scope_clear();
    interrupt_major();
    for (size_t i = 0; i < 6; i += 2) {
        gc_link(holder, NULL, gc_handle_get(handles[i]));
        gc_release(handles[i]);
        handles[i + 1] = gc_hold(lists[i + 1], NULL);
        cut(holder, lists[i + 1]);
    }
    gc_scope_clear();
    finish_major();
    for (size_t i = 0; i < 6; i++) {
        assert_equal(list_length(lists[i]), 3);
        gc_release(i % 2 == 0 ? NULL : handles[i]);
    }
}
