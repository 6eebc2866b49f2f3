/* No call changes errno unless it fails. */
#include "support/heap_test.h"

#include <errno.h>

#define keeps_errno(call)                                                                                    \
    do {                                                                                                     \
        errno = EDOM;                                                                                        \
        call;                                                                                                \
        assert_equal(errno, EDOM);                                                                           \
    } while (0)

static void spoil_errno(void *object) {
    errno = EBADF;
    count_finalized(object);
}

OwnHeapTest(errno_value, survives_the_life_of_a_heap) {
    gc_heap *heap = NULL;
    keeps_errno(gc_init());
    keeps_errno(gc_configure("soft_limit=80%,hard_limit=90%,major=1.5G"));
    keeps_errno(gc_malloc(8, NULL, spoil_errno));
    keeps_errno(heap = gc_heap_new("hard_limit=50%"));
    keeps_errno(gc_heap_free(heap));
    keeps_errno(gc_freeze());
    keeps_errno(gc_exit());
    assert_equal(finalized_count, 1);
}

EveryModeTest(errno_value, survives_allocation_and_collection, "minor=16K,major=256K") {
    gc_weak_map *map = gc_weak_map_new(GC_ROOT);
    gc_ephemerons *table = gc_ephemerons_new(GC_ROOT);
    for (size_t i = 0; i < 600; i++) {
        void *object = NULL;
        keeps_errno(gc_enter());
        keeps_errno(object = gc_calloc(i, i % 7 * 100, NULL, spoil_errno));
        keeps_errno(object = gc_realloc(object, i * 300, NULL));
        keeps_errno(gc_link(object, NULL, gc_clone(object, 10)));
        keeps_errno(gc_weak_map_put(map, &i, sizeof i, object));
        keeps_errno(gc_ephemerons_put(table, object, gc_strdup("text", NULL)));
        keeps_errno(gc_release(gc_hold(object, "label")));
        keeps_errno(gc_stack_free(gc_stack_new()));
        keeps_errno(gc_leave());
        keeps_errno(gc_step(i % 50 == 0));
    }
    keeps_errno(gc_collect_minor());
    keeps_errno(gc_collect());
    keeps_errno(gc_trim());
    keeps_errno(gc_timeout());
    keeps_errno(gc_verify());
    assert_equal(finalized_count, 1200);
}

HeapTest(errno_value, survives_finalizers_run_by_hand, "finalizers=manual") {
    gc_malloc(8, NULL, spoil_errno);
    gc_scope_clear();
    gc_collect();
    keeps_errno(gc_run_finalizers(0));
    assert_equal(finalized_count, 1);
}

HeapTest(errno_value, survives_an_allocation_that_needed_the_last_collection,
         "hard_limit=16M,major=1G,minor=1G") {
    for (int i = 0; i < 20; i++) {
        keeps_errno(make_garbage(1, 3 * MIB));
    }
}

static void spoil_errno_in_handler(gc_error error, const char *message, void *context) {
    (void)error;
    (void)message;
    spoil_errno(context);
}

HeapTest(errno_value, is_enomem_whatever_the_handler_does, "") {
    gc_on_error(spoil_errno_in_handler, NULL);
    cr_assert(gc_malloc(SIZE_MAX, NULL, NULL) == NULL && errno == ENOMEM);
    assert_equal(finalized_count, 1);
}
