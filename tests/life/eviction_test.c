/* One thread's cache at its limit: gc_room, and what the handler of pressure is told. */
#include "support/heap_test.h"

enum { LIMIT = 64 << 20, SLOTS = 1 << 20, BUCKETS = 1 << 16 };

/* The root holds the entries, unless `table` does, in chains. */
static struct {
    node *ring[SLOTS];
    size_t oldest;
    size_t newest;
    size_t bytes;
    node **table;
    size_t most_committed;
    size_t most_excess;
    size_t least_bytes;
} cache = {.least_bytes = SIZE_MAX};

static void drop_oldest(size_t bytes, void *unused) {
    (void)unused;
    cache.most_excess = bytes > cache.most_excess ? bytes : cache.most_excess;
    for (const size_t before = cache.bytes; before - cache.bytes < bytes && cache.oldest < cache.newest;) {
        node *const gone = cache.ring[cache.oldest++ % SLOTS];
        cache.bytes -= gc_size(gone) + 16;
        if (!cache.table) {
            gc_link(GC_ROOT, gone, NULL);
            continue;
        }
        node **place = &cache.table[gone->id];
        while (*place != gone) {
            place = &(*place)->next;
        }
        gc_assign(place, NULL);
    }
    cache.least_bytes = cache.bytes < cache.least_bytes ? cache.bytes : cache.least_bytes;
}

static node *new_entry(size_t size) {
    node *const entry = gc_calloc(1, size, cache.table ? NULL : GC_ROOT, NULL);
    cr_assert_not_null(entry);
    const size_t committed = gc_stats().committed_bytes;
    cache.most_committed = committed > cache.most_committed ? committed : cache.most_committed;
    return entry;
}

static node *insert(size_t size) {
    node *const entry = new_entry(size);
    if (cache.table) {
        entry->id = cache.newest * 2654435761U % BUCKETS;
        gc_assign(&entry->next, cache.table[entry->id]);
        gc_assign(&cache.table[entry->id], entry);
    }
    cache.bytes += gc_size(entry) + 16;
    return cache.ring[cache.newest++ % SLOTS] = entry;
}

typedef enum { BY_HANDLER, BY_ROOM } eviction;

static void fill(eviction how, size_t size, size_t bytes, bool is_cyclic) {
    gc_on_pressure(how == BY_HANDLER ? drop_oldest : NULL, NULL);
    for (size_t i = 0; i < bytes / size; i++) {
        GC_SCOPE;
        if (how == BY_ROOM && gc_room() < 0) {
            drop_oldest(2 * size, NULL);
        }
        node *const entry = insert(size);
        gc_link(entry, NULL, is_cyclic ? entry : NULL);
    }
}

static void assert_bounds_held(void) {
    assert_at_most(cache.most_committed, (size_t)LIMIT * 115 / 100);
    assert_within(cache.least_bytes, (size_t)LIMIT * 65 / 100, LIMIT);
}

#define LIMITS "soft_limit=64M,hard_limit=77M"

HeapTest(eviction, dropping_just_a_small_excess_is_enough, LIMITS) {
    fill(BY_HANDLER, 1000, (size_t)5 * LIMIT, false);
    assert_bounds_held();
    assert_within(cache.most_excess, 1, LIMIT / 25);
    assert_within(gc_stats().pressure_excess, 1, cache.most_excess);
}

HeapTest(eviction, so_it_is_when_the_entries_turn_cyclic, LIMITS) {
    fill(BY_HANDLER, 1000, (size_t)3 * LIMIT, false);
    assert_equal(gc_stats().major_freed_objects, 0);
    fill(BY_HANDLER, 1000, (size_t)3 * LIMIT, true);
    assert_bounds_held();
    assert_at_least(gc_stats().major_freed_objects, LIMIT / 1000);
}

HeapTest(eviction, twice_what_is_inserted_is_enough, LIMITS) {
    fill(BY_ROOM, 1000, (size_t)2 * LIMIT, false);
    fill(BY_ROOM, 8000, (size_t)2 * LIMIT, false);
    fill(BY_ROOM, 150, (size_t)2 * LIMIT, false);
    fill(BY_ROOM, 300, (size_t)2 * LIMIT, true);
    assert_bounds_held();
}

HeapTest(eviction, small_entries_do_not_empty_a_cache_of_large_ones, LIMITS) {
    fill(BY_ROOM, 200 * KIB, (size_t)2 * LIMIT, false);
    fill(BY_ROOM, 100, LIMIT / 4, false);
    assert_bounds_held();
}

static void assert_few_majors(eviction how) {
    cache.table = gc_calloc(BUCKETS, sizeof(node *), GC_ROOT, NULL);
    fill(how, 160, LIMIT, false);
    const uint64_t majors = gc_stats().majors;
    fill(how, 160, (size_t)5 * LIMIT, false);
    assert_at_most(gc_stats().majors, majors + 10);
    assert_bounds_held();
}

HeapTest(eviction, a_handlers_cache_with_no_cycle_needs_few_majors, LIMITS ",shared=on") {
    assert_few_majors(BY_HANDLER);
}

HeapTest(eviction, so_does_one_that_goes_by_room, LIMITS) {
    assert_few_majors(BY_ROOM);
}

HeapTest(eviction, cyclic_garbage_does_not_take_the_place_of_entries, LIMITS) {
    void **const sessions = gc_calloc(1000, sizeof *sessions, GC_ROOT, NULL);
    cache.table = gc_calloc(BUCKETS, sizeof(node *), GC_ROOT, NULL);
    fill(BY_HANDLER, 1000, (size_t)8 * LIMIT, false);
    for (size_t i = 0; i < 2 * LIMIT / 1000; i++) {
        GC_SCOPE;
        node *const session = new_entry(1000);
        gc_link(session, NULL, session);
        gc_assign(&sessions[i % 1000], session);
    }
    assert_bounds_held();
}

HeapTest(eviction, nothing_is_refused_when_sizes_shift_and_some_stay, "soft_limit=70M,hard_limit=85M") {
    gc_on_pressure(drop_oldest, NULL);
    static const size_t sizes[] = {100, 300, 700, 2000};
    for (size_t phase = 0; phase < 4; phase++) {
        const size_t count = 140 * MIB / (sizes[phase] + 16);
        const uint64_t calls = gc_stats().pressure_calls;
        for (size_t i = 0; i < count; i++) {
            GC_SCOPE;
            (i % 50 == 0 && i < count / 2 ? new_entry : insert)(sizes[phase]);
        }
        assert_at_least(gc_stats().pressure_calls, calls + 1);
    }
    assert_at_most(cache.most_committed, 70 * MIB * 115 / 100);
}

HeapTest(eviction, room_is_what_the_soft_limit_leaves, "hard_limit=1G") {
    cr_assert(gc_room() == PTRDIFF_MAX);
    gc_configure("soft_limit=16M");
    assert_within(gc_room(), 15 * MIB, 16 * MIB);
    void *const large = gc_malloc(10 * MIB, GC_ROOT, NULL);
    assert_within(gc_room(), 5 * MIB, 6 * MIB);
    gc_set_external(large, 10 * MIB);
    assert_within(-gc_room(), 4 * MIB, 5 * MIB);
    cut(GC_ROOT, large);
    gc_collect();
    assert_within(gc_room(), 15 * MIB, 16 * MIB);
    gc_configure("soft_limit=off");
    cr_assert(gc_room() == PTRDIFF_MAX);
}

HeapTest(eviction, free_cells_are_room_until_the_heap_grows_beside_them, "soft_limit=32M") {
    for (size_t i = 0; i < 30 * MIB / 128; i++) {
        insert(100);
    }
    for (size_t i = 0; i < cache.newest; i++) {
        cut(GC_ROOT, i % 4 ? cache.ring[i] : NULL);
    }
    gc_collect();
    assert_within(gc_room(), 22 * MIB, 25 * MIB);
    assert_within(gc_stats().stranded_bytes, 22 * MIB, 24 * MIB);
    for (size_t i = 0; i < 4 * MIB / 5000; i++) {
        insert(5000);
    }
    cr_assert(gc_room() < 0);
}

HeapTest(eviction, a_refusal_makes_the_handler_due_with_no_soft_limit, "hard_limit=16M") {
    gc_on_pressure(drop_oldest, NULL);
    while (gc_stats().committed_bytes < 14 * MIB) {
        insert(1000);
    }
    gc_enter();
    cr_assert_null(gc_malloc(4 * MIB, NULL, NULL));
    assert_equal(claim_errors(GC_ERR_NO_MEMORY), 1);
    gc_leave();
    assert_equal(gc_stats().pressure_calls, 1);
    cr_assert_not_null(gc_malloc(4 * MIB, NULL, NULL));
    assert_at_least(cache.bytes, 8 * MIB);
}

OwnHeapTest(eviction, with_no_heap_there_is_no_limit) {
    watch_errors();
    cr_assert(gc_room() == PTRDIFF_MAX);
    assert_reported(GC_ERR_NO_HEAP, "gc_room", "no heap");
}
