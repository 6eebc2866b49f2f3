/* How large a heap can be. These take address space, and touch only the headers of chunks. */
#include "internal/bare_space.h"
#include "support/heap_test.h"

#include <sys/mman.h>

static void take_every_block(size_t blocks_between_gaps) {
    run_state *const runs = &space_open()->pages.runs;
    size_t blocks = 0;
    for (bool is_zeroed = false; run_take_block(runs, ESSENTIAL, &is_zeroed) != NULL;) {
        if (++blocks % blocks_between_gaps == 0) {
            cr_assert(mmap(NULL, (1 + random_below(64)) * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                           0) != MAP_FAILED);
        }
    }
    assert_equal(blocks * BLOCK_SIZE, 63 * GIB);
}

Test(ceiling, of_cells_is_63_gibibytes) {
    take_every_block(SIZE_MAX);
}

Test(ceiling, of_cells_is_the_same_when_the_host_maps_memory_in_between) {
    take_every_block(1000);
}

HeapTest(ceiling, does_not_apply_to_larger_objects, "") {
    for (size_t i = 0; i < 20000; i++) {
        cr_assert(gc_malloc(4000 * KIB, GC_ROOT, NULL) != NULL);
    }
    cr_assert(gc_malloc(100 * GIB, GC_ROOT, NULL) != NULL);
    assert_at_least(gc_stats().bytes, 176 * GIB);
    assert_equal(list_length(list_new(GC_ROOT, 1000000)), 1000000);
}
