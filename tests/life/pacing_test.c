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

enum { ITEMS = 2000, ROUNDS = 3000 };

static void fill_cyclic_parent(void *const *items) {
    void *parent = gc_malloc(16, NULL, NULL);
    gc_link(parent, NULL, parent);
    for (size_t i = 0; i < ITEMS; i++) {
        gc_link(parent, NULL, items[i]);
    }
}

static void fill_weak_map(void *const *items) {
    gc_weak_map *map = gc_weak_map_new(NULL);
    for (size_t i = 0; i < ITEMS; i++) {
        gc_weak_map_put(map, &i, sizeof i, items[i]);
    }
}

static void fill_ephemerons(void *const *items) {
    gc_ephemerons *pairs = gc_ephemerons_new(NULL);
    for (size_t i = 0; i < ITEMS; i++) {
        gc_ephemerons_put(pairs, items[i], items[i]);
    }
}

/* The garbage is a few tiny objects, and hundreds of MiB of bookkeeping. */
static void assert_bookkeeping_is_paced(void (*make_garbage_container)(void *const *items)) {
    void **items = gc_calloc(ITEMS, sizeof *items, GC_ROOT, NULL);
    for (size_t i = 0; i < ITEMS; i++) {
        items[i] = gc_malloc(1000, items, NULL);
    }
    for (size_t round = 0; round < ROUNDS; round++) {
        GC_SCOPE;
        make_garbage_container(items);
        assert_at_most(gc_stats().committed_bytes, 48 * MIB);
    }
}

HeapTest(pacing, dead_link_sets_bring_a_major, "") {
    assert_bookkeeping_is_paced(fill_cyclic_parent);
}

HeapTest(pacing, dead_weak_maps_bring_a_major, "minor=256K") {
    assert_bookkeeping_is_paced(fill_weak_map);
}

HeapTest(pacing, dead_ephemeron_tables_bring_a_major, "early_free=off") {
    assert_bookkeeping_is_paced(fill_ephemerons);
}

EveryModeTest(pacing, a_dead_chain_of_finalizable_objects_goes_as_fast_as_it_grows, "") {
    for (size_t request = 0; request < 200; request++) {
        GC_SCOPE;
        void *last = NULL;
        for (size_t i = 0; i < 5000; i++) {
            last = gc_malloc(100, last, count_finalized);
        }
        assert_at_most(gc_stats().committed_bytes, 64 * MIB);
    }
}

HeapTest(pacing, a_dead_cycle_goes_though_all_later_objects_die_young, "") {
    node *ring = ring_new(GC_ROOT, 500000);
    gc_collect();
    cut(GC_ROOT, ring);
    make_garbage(500000, 1000);
    assert_at_most(object_count(), 10000);
}

HeapTest(pacing, majors_that_find_nothing_in_a_steady_heap_grow_rare, "") {
    node *head = list_new(GC_ROOT, 500000);
    gc_collect();
    const uint64_t majors = gc_stats().majors;
    for (size_t round = 0; round < 2000; round++) {
        GC_SCOPE;
        gc_store(head, other, node_new(NULL));
        make_garbage(1000, 1000);
    }
    assert_within(gc_stats().majors - majors, 1, 2);
}

HeapTest(pacing, a_large_minor_threshold_gives_way_to_the_soft_limit, "soft_limit=64M,minor=200%") {
    for (size_t i = 0; i < 40000; i++) {
        gc_malloc(1000, GC_ROOT, NULL);
    }
    for (size_t round = 0; round < 300; round++) {
        make_garbage(1000, 1000);
        assert_at_most(gc_stats().committed_bytes, 64 * MIB);
    }
}

HeapTest(pacing, links_made_without_allocating_do_not_lengthen_the_next_minor, "") {
    enum { PARENTS = 1000 };
    static void *parents[PARENTS];
    for (size_t i = 0; i < PARENTS; i++) {
        parents[i] = gc_malloc(16, NULL, NULL);
    }
    for (size_t i = 0; i < (size_t)PARENTS * PARENTS; i++) {
        gc_link(parents[i / PARENTS], NULL, parents[i % PARENTS]);
    }
    const gc_statistics before = gc_stats();
    gc_malloc(16, NULL, NULL);
    assert_equal(gc_stats().minors, before.minors + 1);
    assert_at_most(gc_stats().minor_work - before.minor_work, 100000);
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
