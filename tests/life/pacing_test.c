/* Collection keeps up with allocation. */
#include "support/heap_test.h"

static const size_t LIVE_BYTES = 32 * MIB;

/* Replaces the oldest of a table of cycles, for eight times the live size. Only majors reclaim any of it.
 * Returns the peak of the heap, in percent of the live size. */
static uint64_t peak_under_cyclic_garbage(size_t size) {
    const size_t count = LIVE_BYTES / (size + 16);
    void **slots = gc_calloc(count, sizeof *slots, GC_ROOT, NULL);
    uint64_t live = 0;
    uint64_t peak = 0;
    for (size_t i = 0; i < 8 * count; i++) {
        GC_SCOPE;
        void *object = gc_malloc(size, NULL, NULL);
        gc_link(object, NULL, object);
        gc_link(slots, slots[i % count], object);
        slots[i % count] = object;
        const uint64_t bytes = gc_stats().bytes;
        live = i < count ? bytes : live;
        peak = bytes > peak ? bytes : peak;
    }
    return peak * 100 / live;
}

/* With these options a major is due at 150% of the live size, so it must end by 225%. */
#define DUE_AT_150 "major=50%,cycle=150%"

HeapTest(pacing, a_major_ends_before_the_heap_overshoots_by_half_on_small_objects, DUE_AT_150) {
    assert_at_most(peak_under_cyclic_garbage(32), 225);
}

HeapTest(pacing, an_incremental_cycle_does_too, DUE_AT_150 ",mode=incremental") {
    assert_at_most(peak_under_cyclic_garbage(32), 225);
}

EveryModeTest(pacing, and_on_middling_objects, DUE_AT_150) {
    assert_at_most(peak_under_cyclic_garbage(2000), 225);
}

EveryModeTest(pacing, and_on_large_objects, DUE_AT_150) {
    assert_at_most(peak_under_cyclic_garbage(MIB), 225);
}

HeapTest(pacing, and_with_the_shortest_pauses, DUE_AT_150 ",max_pause=50us") {
    assert_at_most(peak_under_cyclic_garbage(100), 225);
}

/* Marking is slowest, against the bytes allocated, when the live objects are tiny and the garbage is huge. */
EveryModeTest(pacing, large_garbage_beside_many_small_live_objects, DUE_AT_150) {
    list_new(GC_ROOT, 1000000);
    gc_collect();
    const uint64_t live = gc_stats().committed_bytes;
    for (int i = 0; i < 300; i++) {
        GC_SCOPE;
        void *object = gc_malloc(MIB, NULL, NULL);
        gc_link(object, NULL, object);
        assert_at_most(gc_stats().bytes * 100 / live, 225);
    }
}

static void make_finalizable_garbage(size_t scopes, size_t per_scope) {
    for (size_t i = 0; i < scopes; i++) {
        gc_enter();
        for (size_t j = 0; j < per_scope; j++) {
            gc_malloc(48, NULL, count_finalized);
        }
        gc_leave();
        assert_at_most(gc_stats().committed_bytes, 48 * MIB);
    }
}

EveryModeTest(pacing, finalizable_garbage_is_bounded, "") {
    make_finalizable_garbage(1500000, 1);
    make_finalizable_garbage(300, 5000);
    assert_at_least(finalized_count, 2500000);
}
