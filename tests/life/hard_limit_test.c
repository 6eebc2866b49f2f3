/* Under a hard limit, an allocation is refused only for live data, and a refusal is cheap to repeat. */
#include "support/heap_test.h"
#include "support/require.h"

#include <stdlib.h>

EveryModeTest(hard_limit, a_queue_of_finalizable_objects_is_never_refused, "hard_limit=12M") {
    enum { LENGTH = 1000, ITEMS = 400000, ITEM_SIZE = 1000 };
    void **oldest = gc_calloc(1, ITEM_SIZE, GC_ROOT, count_finalized);
    void **newest = oldest;
    require(newest != NULL);
    for (size_t i = 0; i < ITEMS; i++) {
        GC_SCOPE;
        newest = *newest = gc_calloc(1, ITEM_SIZE, newest, count_finalized);
        require(newest != NULL);
        if (i >= LENGTH) {
            gc_link(GC_ROOT, oldest, *oldest);
            oldest = *oldest;
        }
    }
    assert_at_least(finalized_count, ITEMS - 12 * MIB / ITEM_SIZE);
}

/* Returns how many fitted. */
static size_t fill(void *parent, size_t size, void **objects) {
    size_t count = 0;
    while ((objects[count] = gc_malloc(size, parent, NULL)) != NULL) {
        count++;
    }
    assert_equal(claim_errors(GC_ERR_NO_MEMORY), 1);
    return count;
}

HeapTest(hard_limit, cells_freed_here_and_there_are_used_again, "hard_limit=64M") {
    void **const objects = calloc(64 * MIB / 32, sizeof *objects);
    for (size_t size = 112; size <= 8 * KIB; size *= 4) {
        for (size_t every = 10; every <= 100; every *= 10) {
            void *const parent = node_new(GC_ROOT);
            const size_t count = fill(parent, size, objects);
            for (size_t i = 0; i < count; i += every) {
                cut(parent, objects[i]);
            }
            gc_collect();
            assert_at_least(fill(parent, size, objects), count / every * 95 / 100);
            cut(GC_ROOT, parent);
            gc_collect();
        }
    }
    free((void *)objects);
}

EveryModeTest(hard_limit, refusals_with_nothing_dropped_between_cost_one_major, "hard_limit=16M") {
    void *const parent = node_new(GC_ROOT);
    while (gc_malloc(100, parent, NULL) != NULL) {
    }
    const uint64_t majors = gc_stats().majors;
    for (int i = 0; i < 10; i++) {
        cr_assert(gc_malloc(100, parent, NULL) == NULL);
    }
    assert_at_most(gc_stats().majors, majors + 1);
    assert_equal(claim_errors(GC_ERR_NO_MEMORY), 11);

    /* Only a major can find this. */
    gc_link(parent, NULL, parent);
    cut(GC_ROOT, parent);
    cr_assert(gc_malloc(100, GC_ROOT, NULL) != NULL);
}
