#include "capture.h"

EveryModeTest(stress, frees_what_is_unheld_at_the_next_allocation, "stress=on") {
    const node *const list = list_new(GC_ROOT, 50);
    for (int i = 0; i < 50; i++) {
        const node *const borrowed = node_unheld();
        assert_equal(gc_owns(borrowed), 1);
        node_new(GC_ROOT);
        assert_equal(gc_owns(borrowed), 0);
    }
    assert_equal(list_length(list), 50);
}

EveryModeTest(stress, delays_reuse_so_that_a_stale_pointer_is_refused, "stress=on") {
    for (size_t size = 32; size <= 32768; size *= 32) {
        gc_enter();
        void *const stale = gc_malloc(size, NULL, NULL);
        gc_leave();
        gc_collect();
        for (int i = 0; i < 100; i++) {
            cr_assert(gc_malloc(size, NULL, NULL) != stale);
        }
        assert_equal(gc_link(GC_ROOT, NULL, stale), GC_ERR_POINTER);
        assert_reported(GC_ERR_POINTER, "gc_link", "stale");
    }
}
