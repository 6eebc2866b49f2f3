/* Requests that build more than the usual nursery holds. */
#include "call_meter.h"

enum { LASTING = 1500000, BUILT = 60000, REQUESTS = 40 };

static void build_list(void *head, size_t length) {
    for (size_t i = 0; i < length; i++) {
        head = allocate(32, head);
    }
}

static void fill_heap(void) {
    list_new(GC_ROOT, LASTING);
    gc_collect();
    skip_the_last_calls();
}

/* Returns how many objects the requests have promoted. */
static uint64_t serve(size_t requests, void *parent) {
    const uint64_t before = gc_stats().promoted_objects;
    for (size_t i = 0; i < requests; i++) {
        gc_enter();
        build_list(parent, BUILT);
        gc_leave();
        check_the_last_call();
    }
    return gc_stats().promoted_objects - before;
}

HeapTest(large_requests, what_they_drop_stops_being_promoted, "") {
    skip_if_shared("its nursery does not grow");
    fill_heap();
    assert_at_most(BUILT / 4, serve(1, NULL));
    serve(REQUESTS, NULL);
    assert_at_most(serve(REQUESTS, NULL), BUILT);
}

HeapTest(large_requests, pauses_hold_when_a_grown_nursery_survives, "") {
    fill_heap();
    for (int round = 0; round < 3; round++) {
        serve(REQUESTS, NULL);
        serve(2, GC_ROOT);
    }
    gc_collect();
    assert_equal(object_count(), LASTING + 6 * BUILT);
}

static void finalize_nothing(void *object) {
    (void)object;
}

HeapTest(large_requests, pauses_hold_when_a_finalizer_keeps_a_grown_nursery, "") {
    fill_heap();
    serve(REQUESTS, NULL);
    for (size_t i = 0; i < REQUESTS / 4; i++) {
        gc_enter();
        void *const head = gc_malloc(32, NULL, finalize_nothing);
        check_the_last_call();
        build_list(head, BUILT);
        gc_leave();
        check_the_last_call();
    }
    gc_collect();
    gc_collect();
    assert_equal(object_count(), LASTING);
}

HeapTest(large_requests, nursery_of_a_small_heap_does_not_grow, "") {
    serve(REQUESTS, NULL);
    assert_at_most(REQUESTS * BUILT / 4, serve(REQUESTS, NULL));
}
