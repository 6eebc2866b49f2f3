/* The hard limit, external bytes, and the largest object. */
#include "support/heap_test.h"

#include <errno.h>

/* Links objects from owner until one is refused, and returns how many fitted. */
static size_t fill_to_the_limit(void *owner, size_t size) {
    const uint64_t limit = (uint64_t)gc_get_option(GC_OPT_HARD_LIMIT);
    size_t count = 0;
    errno = 0;
    for (void *tail = owner; (tail = gc_malloc(size, tail, NULL)) != NULL; count++) {
        const gc_statistics now = gc_stats();
        assert_at_most(now.committed_bytes + now.external_bytes, limit);
    }
    cr_assert(errno == ENOMEM);
    assert_reported(GC_ERR_NO_MEMORY, "gc_malloc", "limit");
    return count;
}

EveryModeTest(hard_limit, refuses_then_recovers_for_any_size, "hard_limit=16M") {
    static const size_t SIZES[] = {200, 200000, 3000, 2 << 20, 200};
    for (size_t i = 0; i < sizeof SIZES / sizeof *SIZES; i++) {
        node *owner = node_new(GC_ROOT);
        assert_at_least(fill_to_the_limit(owner, SIZES[i]) * SIZES[i], 9 * MIB);
        assert_equal(gc_verify(), 0);
        cut(GC_ROOT, owner);
    }
}

EveryModeTest(hard_limit, collects_before_it_refuses, "hard_limit=16M,minor=1G,major=1G,cycle=1000") {
    for (int i = 0; i < 30; i++) {
        GC_SCOPE;
        cr_assert(gc_malloc(2 * MIB, ring_new(NULL, 10000), NULL) != NULL);
    }
}

EveryModeTest(hard_limit, recovers_when_a_handle_is_released_from_outside, "hard_limit=16M") {
    node *owner = node_new(NULL);
    gc_handle *handle = gc_hold(owner, NULL);
    gc_scope_clear();
    fill_to_the_limit(owner, 1000);
    fill_to_the_limit(owner, 1000);
    gc_heap *own = gc_heap_use(NULL);
    gc_release(handle);
    gc_heap_use(own);
    cr_assert(gc_malloc(MIB, NULL, NULL) != NULL);
}

HeapTest(hard_limit, does_not_collect_with_auto_off, "hard_limit=16M,auto=off") {
    skip_if_shared("epochs bring minors even with auto=off, so the limit may never be reached");
    while (gc_malloc(1000, NULL, NULL) != NULL) {
        gc_scope_clear();
        assert_at_most(object_count(), 20000);
    }
    assert_reported(GC_ERR_NO_MEMORY, "gc_malloc", "limit");
    assert_equal(total_work(), 0);
    gc_collect();
    cr_assert(gc_malloc(1000, NULL, NULL) != NULL);
}

HeapTest(hard_limit, may_be_lowered_under_the_heap_and_raised_again, "") {
    const node *kept = list_new(GC_ROOT, 200000);
    gc_configure("hard_limit=4M");
    cr_assert(gc_malloc(MIB, NULL, NULL) == NULL);
    assert_reported(GC_ERR_NO_MEMORY, "gc_malloc", "limit");
    gc_configure("hard_limit=off");
    cr_assert(gc_malloc(MIB, NULL, NULL) != NULL);
    assert_equal(list_length(kept), 200000);
}

EveryModeTest(hard_limit, links_and_scopes_stay_sound_at_it, "hard_limit=12M") {
    enum { COUNT = 30000 };
    node *list = list_new(GC_ROOT, COUNT);
    node *hub = node_new(GC_ROOT);
    fill_to_the_limit(node_new(GC_ROOT), 500);
    for (node *item = list; item != NULL; item = item->next) {
        gc_link(hub, NULL, gc_keep(item));
    }
    cut(GC_ROOT, list);
    gc_scope_clear();
    gc_collect();
    assert_equal(list_length(list), COUNT);
    for (node *item = list; item != NULL; item = item->next) {
        gc_link(hub, item, NULL);
    }
    gc_collect();
    claim_errors(GC_ERR_NO_MEMORY);
}

HeapTest(largest_object, more_is_refused_at_once_with_its_cause, "") {
    const size_t too_large[] = {1024 * GIB + 1, SIZE_MAX / 2, SIZE_MAX - 15, SIZE_MAX};
    node *object = node_new(NULL);
    for (size_t i = 0; i < 4; i++) {
        errno = 0;
        cr_assert(gc_malloc(too_large[i], object, NULL) == NULL && errno == ENOMEM);
        assert_reported(GC_ERR_NO_MEMORY, "gc_malloc", "TiB");
        cr_assert(gc_clone(object, too_large[i]) == NULL);
        assert_reported(GC_ERR_NO_MEMORY, "gc_clone", "TiB");
    }
    errno = 0;
    cr_assert(gc_calloc(SIZE_MAX / 2 + 2, 2, NULL, NULL) == NULL && errno == ENOMEM);
    assert_reported(GC_ERR_NO_MEMORY, "gc_calloc", "");
    assert_equal(gc_stats().majors, 0);
    assert_equal(object_count(), 1);
}

EveryModeTest(external, bytes_are_stated_whole_and_go_with_the_object, "") {
    node *first = node_new(GC_ROOT);
    node *second = node_new(GC_ROOT);
    assert_equal(gc_set_external(first, 1000), GC_OK);
    gc_set_external(first, 300);
    gc_set_external(second, 50);
    gc_set_external(node_new(NULL), 7);
    assert_equal(gc_stats().external_bytes, 357);
    gc_scope_clear();
    gc_collect_minor();
    gc_set_external(second, 0);
    gc_collect();
    assert_equal(gc_stats().external_bytes, 300);
    cut(GC_ROOT, first);
    gc_collect();
    assert_equal(gc_stats().external_bytes, 0);
}

EveryModeTest(external, bytes_bring_collections, "") {
    /* Threads help the library's with a major only once that is late. */
    const size_t most = (heap_has_background() ? 128 : 64) * MIB;
    for (int i = 0; i < 2000; i++) {
        GC_SCOPE;
        gc_set_external(node_new(NULL), MIB);
        assert_at_most(gc_stats().external_bytes, most);
    }
}

EveryTenureTest(external, bytes_of_old_cycles_bring_majors, "") {
    for (int i = 0; i < 300; i++) {
        GC_SCOPE;
        node *ring = ring_new(NULL, 2);
        make_old();
        gc_set_external(ring, MIB);
        assert_at_most(gc_stats().external_bytes, 64 * MIB);
    }
}

HeapTest(external, bytes_count_toward_the_hard_limit, "hard_limit=32M") {
    node *owner = node_new(GC_ROOT);
    gc_set_external(owner, 24 * MIB);
    assert_within(fill_to_the_limit(owner, 1000) * 1000, 2 * MIB, 8 * MIB);
    gc_set_external(owner, 0);
    cr_assert(gc_malloc(16 * MIB, NULL, NULL) != NULL);
}

HeapTest(external, absurd_sizes_do_not_wrap_the_sum, "") {
    gc_set_external(node_new(NULL), 1000);
    for (int i = 0; i < 2; i++) {
        gc_set_external(node_new(NULL), SIZE_MAX / 2 + 1);
    }
    cr_assert(claim_errors(GC_ERR_NO_MEMORY) == 2 || gc_stats().external_bytes > SIZE_MAX / 2);
    gc_scope_clear();
    gc_collect();
    assert_equal(gc_stats().external_bytes, 0);
}

HeapTest(hard_limit, refuses_weak_entries_too, "hard_limit=8M") {
    static size_t key[1000];
    gc_weak_map *map = gc_weak_map_new(GC_ROOT);
    node *value = node_new(GC_ROOT);
    while (key[0] < 10000 && gc_weak_map_put(map, key, sizeof key, value) == GC_OK) {
        key[0]++;
    }
    assert_reported(GC_ERR_NO_MEMORY, "gc_weak_map_put", "limit");
    assert_equal(gc_weak_map_count(map), key[0]);
    assert_at_most(gc_stats().committed_bytes, 9 * MIB);
}
