/* Memory that a few survivors lie in: it goes back by the page, drains, and can be moved out of. */
#include "model/choices.h"
#include "support/heap_test.h"

#include <jemalloc/jemalloc.h>
#include <poll.h>
#include <string.h>

enum { COUNT_MAX = 1 << 21 };

static void *objects[COUNT_MAX];

typedef struct {
    size_t size;
    size_t count;
    size_t odds; /* of surviving */
} spike;

typedef struct {
    void *(*make)(size_t size);
    void (*drop)(void *object);
} allocator;

static void *make_collected(size_t size) {
    return gc_malloc(size, GC_ROOT, NULL);
}

static void drop_collected(void *object) {
    cut(GC_ROOT, object);
}

static const allocator collected = {make_collected, drop_collected};

/* Adds its survivors to the `kept` that `objects` starts with, and returns the sum. */
static size_t survive(allocator from, spike shape, size_t kept) {
    choices source = choices_from_seed(shape.size);
    const size_t end = kept + shape.count;
    for (size_t i = kept; i < end; i++) {
        objects[i] = memset(from.make(shape.size), 1, shape.size);
    }
    for (size_t i = kept; i < end; i++) {
        if (choose_one_in(&source, shape.odds)) {
            objects[kept++] = objects[i];
        } else {
            from.drop(objects[i]);
        }
    }
    return kept;
}

static size_t settled_bytes(void) {
    gc_collect();
    gc_trim();
    return gc_stats().committed_bytes;
}

static void assert_intact(size_t kept, size_t size) {
    for (size_t i = 0; i < kept; i++) {
        const char *const bytes = objects[i];
        cr_assert(gc_owns(bytes) && bytes[0] == 1 && bytes[size - 1] == 1);
    }
}

static size_t start_measuring(void) {
    memset((void *)objects, 0, sizeof objects);
    return anonymous_bytes();
}

HeapTest(survivors, one_in_16_keeps_only_its_pages, "") {
    const size_t before = start_measuring();
    const size_t kept = survive(collected, (spike){1000, 128 * MIB / 1000, 16}, 0);
    const size_t committed = settled_bytes();
    assert_at_most(anonymous_bytes() - before, 52 * MIB);
    assert_within(committed, (anonymous_bytes() - before) * 95 / 100,
                  (anonymous_bytes() - before) * 105 / 100 + MIB);
    assert_intact(kept, 1000);
}

static const spike large_spike = {208, 376 * MIB / 224, 500};

HeapTest(survivors, one_in_500_of_a_large_spike, "") {
    const size_t before = start_measuring();
    const size_t kept = survive(collected, large_spike, 0);
    assert_at_most(settled_bytes(), 30 * MIB);
    assert_at_most(anonymous_bytes() - before, 30 * MIB);
    assert_at_least(gc_stats().stranded_bytes, kept * 3 * KIB);

    /* The pages that went back serve again, and count again. */
    survive(collected, (spike){208, large_spike.count / 2, 1}, kept);
    assert_within(gc_stats().committed_bytes, 188 * MIB, 220 * MIB);
    assert_intact(kept + large_spike.count / 2, 208);
}

static const spike small_spike = {208, 64 * MIB / 224, 200};

HeapTest(survivors, a_quiet_heap_returns_their_blocks_other_pages, "idle=1ms") {
    survive(collected, small_spike, 0);
    poll(NULL, 0, 2);
    step_until_idle();
    poll(NULL, 0, 2);
    step_until_idle();
    assert_at_most(gc_stats().committed_bytes, 16 * MIB);
}

HeapTest(survivors, so_does_a_busy_one_in_time, "idle=off") {
    survive(collected, small_spike, 0);
    make_garbage(400 * MIB / 1000, 1000);
    assert_at_most(gc_stats().committed_bytes, 24 * MIB);
}

HeapTest(survivors, and_one_that_grows_in_other_sizes_at_once, "idle=off") {
    survive(collected, small_spike, 0);
    gc_collect();
    const size_t before = gc_stats().committed_bytes;
    survive(collected, (spike){700, 24 * MIB / 784, 1}, 0);
    assert_at_most(gc_stats().committed_bytes, before + 8 * MIB);
}

static void *make_by_hand(size_t size) {
    return mallocx(size, MALLOCX_TCACHE_NONE);
}

static void free_by_hand(void *object) {
    dallocx(object, MALLOCX_TCACHE_NONE);
}

static void survive_shifts(allocator from, uint64_t seed) {
    choices source = choices_from_seed(seed);
    for (size_t phase = 0, kept = 0; phase < 3; phase++) {
        const size_t size = 48 + choose_magnitude(&source, 14);
        kept = survive(from, (spike){size, 48 * MIB / size, 2 + choose_magnitude(&source, 9)}, kept);
    }
}

OwnHeapTest(survivors, take_at_most_half_more_than_freed_by_hand) {
    for (uint64_t seed = 1; seed <= 6; seed++) {
        cr_assert(gc_init() == GC_OK);
        const size_t before = start_measuring();
        survive_shifts(collected, seed);
        settled_bytes();
        const size_t ours = anonymous_bytes() - before;
        gc_exit();

        /* An arena of its own keeps the earlier seeds' survivors out of it. */
        unsigned arena = 0;
        char purge[32];
        cr_assert(mallctl("arenas.create", &arena, &(size_t){sizeof arena}, NULL, 0) == 0 &&
                  mallctl("thread.arena", NULL, NULL, &arena, sizeof arena) == 0);
        const size_t before_peer = anonymous_bytes();
        survive_shifts((allocator){make_by_hand, free_by_hand}, seed);
        snprintf(purge, sizeof purge, "arena.%u.purge", arena);
        cr_assert(mallctl(purge, NULL, NULL, NULL, 0) == 0);
        assert_at_most(ours, (anonymous_bytes() - before_peer) * 3 / 2);
    }
}

HeapTest(survivors, sparse_blocks_drain_as_their_objects_are_replaced, "") {
    const size_t kept = survive(collected, (spike){208, 64 * MIB / 224, 8}, 0);
    gc_collect();
    choices source = choices_from_seed(1);
    for (size_t i = 0; i < 8 * kept; i++) {
        void **const slot = &objects[choose_below(&source, kept)];
        drop_collected(*slot);
        *slot = make_collected(208);
    }
    assert_at_most(settled_bytes(), 16 * MIB);
}

HeapTest(survivors, a_small_object_takes_a_larger_cell_rather_than_be_refused, "hard_limit=32M") {
    const size_t kept = survive(collected, (spike){500, 26 * MIB / 528, 2}, 0);
    size_t made = 0;
    while (make_collected(300)) {
        made++;
    }
    assert_equal(claim_errors(GC_ERR_NO_MEMORY), 1);
    assert_at_least(made, kept * 9 / 10);
}

/* Returns how many it has moved. */
static size_t move_where_advised(size_t kept, size_t size) {
    size_t moved = 0;
    for (size_t i = 0; i < kept; i++) {
        if (gc_should_move(objects[i])) {
            void *const copy = memcpy(make_collected(size), objects[i], size);
            drop_collected(objects[i]);
            objects[i] = copy;
            moved++;
        }
    }
    return moved;
}

static void assert_few_passes_end_it(const char *options) {
    static const spike spikes[] = {
        {24, 1500000, 50}, {100, 500000, 50}, {100, 500000, 5}, {700, 80000, 20}, {1100, 50000, 30}};
    for (size_t i = 0; i < COUNT_OF(spikes); i++) {
        for (int trims = 0; trims < 2; trims++) {
            cr_assert(gc_init_with(options) == GC_OK);
            const size_t kept = survive(collected, spikes[i], 0);
            trims ? (void)settled_bytes() : gc_collect();
            /* A copy may land beside a survivor that has yet to move, and then has to move again. */
            for (size_t pass = 1, moved = 1; moved > 0; pass++) {
                moved = move_where_advised(kept, spikes[i].size);
                assert_at_most(moved, pass < 3 ? kept : pass < 10 ? kept / 25 : 0);
                gc_collect();
            }
            assert_at_most(settled_bytes(), 2 * kept * (gc_size(objects[0]) + 16) + 3 * MIB);
            assert_intact(kept, spikes[i].size);
            gc_exit();
        }
    }
}

OwnHeapTest(survivors, a_few_passes_of_moving_end_it) {
    assert_few_passes_end_it("");
    assert_few_passes_end_it("shared=on");
    assert_few_passes_end_it("mode=incremental");
}

HeapTest(survivors, nothing_is_to_be_moved_in_a_dense_heap, "") {
    const size_t kept = survive(collected, (spike){100, 200000, 1}, 0);
    gc_collect();
    assert_equal(move_where_advised(kept, 100), 0);
}

HeapTest(survivors, nor_what_a_copy_could_not_stand_for, "") {
    const size_t kept = survive(collected, (spike){100, 200000, 100}, 0);
    void **const some = objects + kept / 2;
    gc_ephemerons *const pairs = gc_ephemerons_new(GC_ROOT);
    gc_collect();
    cr_assert(gc_should_move(some[0]) && gc_should_move(some[1]) && gc_should_move(some[2]) &&
              gc_should_move(some[3]));
    gc_set_finalizer(some[0], count_finalized);
    gc_set_destructor(some[1], count_finalized);
    gc_weak_ref_new(some[2], GC_ROOT);
    gc_ephemerons_put(pairs, some[3], some[4]);
    cr_assert(!gc_should_move(some[0]) && !gc_should_move(some[1]) && !gc_should_move(some[2]) &&
              !gc_should_move(some[3]));

    cr_assert(gc_should_move(NULL) == 0);
    assert_reported(GC_ERR_POINTER, "gc_should_move", "NULL");
}
