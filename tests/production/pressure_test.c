/* gc_on_pressure, with a cache that drops its oldest entries. */
#include "support/heap_test.h"

#include <poll.h>
#include <setjmp.h>

enum { ENTRY_BYTES = 1000, SLOTS = 1 << 16, LIMIT = 16 << 20 };

typedef enum { PLAIN, CYCLIC, FINALIZABLE, ENTRY_KINDS } entry_kind;

static struct {
    entry_kind kind;
    void *slots[SLOTS];
    size_t oldest;
    size_t newest;
    size_t calls;
    size_t last_excess;
    gc_weak_ref *last_dropped;
    size_t least_entries; /* after any call */
} cache;

static void add_entries(size_t count) {
    for (size_t i = 0; i < count; i++) {
        GC_SCOPE;
        void *const entry =
            gc_malloc(ENTRY_BYTES, GC_ROOT, cache.kind == FINALIZABLE ? count_finalized : NULL);
        gc_link(entry, NULL, cache.kind == CYCLIC ? entry : NULL);
        cache.slots[cache.newest++ % SLOTS] = entry;
    }
}

static void count_call(size_t excess, void *context) {
    cr_assert(context == &cache && excess > 0);
    cache.calls++;
    cache.last_excess = excess;
}

static void drop_one(size_t excess, void *context) {
    count_call(excess, context);
    if (cache.last_dropped) {
        cr_assert_null(gc_weak_ref_get(cache.last_dropped), "it ran before what it dropped was reclaimed");
        gc_link(GC_ROOT, cache.last_dropped, NULL);
    }
    cache.last_dropped = gc_weak_ref_new(cache.slots[cache.oldest % SLOTS], GC_ROOT);
    gc_link(GC_ROOT, cache.slots[cache.oldest++ % SLOTS], NULL);
}

static void drop_oldest(size_t excess, void *context) {
    drop_one(excess, context);
    for (size_t dropped = 0; dropped < excess + LIMIT / 32; dropped += ENTRY_BYTES) {
        gc_link(GC_ROOT, cache.slots[cache.oldest++ % SLOTS], NULL);
    }
    const size_t left = cache.newest - cache.oldest;
    cache.least_entries = left < cache.least_entries ? left : cache.least_entries;
}

static void start(void (*handler)(size_t, void *), entry_kind kind) {
    cache.kind = kind;
    cache.oldest = cache.newest = cache.calls = 0;
    cache.last_dropped = NULL;
    cache.least_entries = SIZE_MAX;
    gc_on_pressure(handler, &cache);
}

/* How soon majors come goes by the clock, so the test asks for them itself. */
static void assert_cache_keeps_to_the_limit(entry_kind kind) {
    start(drop_oldest, kind);
    for (int round = 0; round < 50; round++) {
        add_entries(1000);
        gc_request_major();
    }
    assert_at_least(cache.calls, 5);
    assert_equal(cache.calls, gc_stats().pressure_calls);
    assert_at_least(cache.least_entries * ENTRY_BYTES, LIMIT / 2);
    assert_at_most((cache.newest - cache.oldest) * ENTRY_BYTES, LIMIT + LIMIT / 4);
}

#define CACHE_TESTS(name, kind)                                                                              \
    EveryModeTest(pressure, keeps_a_cache_of_##name, "soft_limit=16M") {                                     \
        assert_cache_keeps_to_the_limit(kind);                                                               \
    }                                                                                                        \
    HeapTest(pressure, keeps_a_shared_cache_of_##name, "soft_limit=16M,shared=on") {                         \
        assert_cache_keeps_to_the_limit(kind);                                                               \
    }

CACHE_TESTS(plain_entries, PLAIN)
CACHE_TESTS(cycles, CYCLIC)
CACHE_TESTS(finalizable_entries, FINALIZABLE)

HeapTest(pressure, waits_for_even_one_dropped_cycle, "soft_limit=16M,shared=on") {
    start(drop_one, CYCLIC);
    add_entries(20000);
    for (const size_t calls = cache.calls; cache.calls < calls + 10;) {
        GC_SCOPE;
        gc_malloc(ENTRY_BYTES, NULL, NULL);
    }
}

EveryModeTest(pressure, is_not_caused_by_garbage, "soft_limit=16M,major=1G,cycle=1000%") {
    start(count_call, CYCLIC);
    add_entries(6000);
    for (int i = 0; i < 40000; i++) {
        GC_SCOPE;
        add_entries(1);
        gc_link(GC_ROOT, cache.slots[cache.oldest++ % SLOTS], NULL);
    }
    gc_collect();
    assert_equal(cache.calls, 0);
}

HeapTest(pressure, leaves_out_free_cells, "soft_limit=24M,auto=off") {
    start(count_call, PLAIN);
    add_entries(40000);
    gc_collect();
    assert_equal(cache.calls, 1);
    assert_within(cache.last_excess, 40000 * ENTRY_BYTES - 24 * MIB, 24 * MIB);
    for (size_t i = 0; i < 40000; i++) {
        cut(GC_ROOT, i % 4 ? cache.slots[i] : NULL);
    }
    gc_collect();
    assert_at_least(gc_stats().committed_bytes, 36 * MIB);
    assert_equal(cache.calls, 1);
}

HeapTest(pressure, counts_external_bytes, "soft_limit=16M") {
    start(count_call, PLAIN);
    gc_set_external(node_new(GC_ROOT), 100 * MIB);
    gc_collect();
    assert_within(cache.last_excess, 84 * MIB, 85 * MIB);
}

HeapTest(pressure, waits_for_a_finalizer_of_what_was_dropped, "soft_limit=16M,auto=off") {
    start(drop_oldest, FINALIZABLE);
    add_entries(20000);
    gc_collect();
    add_entries(5000);
    gc_collect();
    assert_equal(cache.calls, 1);
    gc_collect();
    assert_equal(cache.calls, 2);
}

HeapTest(pressure, runs_only_where_finalizers_do, "soft_limit=16M,finalizers=manual") {
    start(count_call, PLAIN);
    add_entries(30000);
    gc_collect();
    step_until_idle();
    assert_equal(cache.calls, 0);
    assert_equal(gc_run_finalizers(0), 0);
    gc_run_finalizers(0);
    assert_equal(cache.calls, 1);

    gc_collect();
    gc_on_pressure(NULL, NULL);
    gc_run_finalizers(0);
    assert_equal(cache.calls, 1);
}

static void collect_and_replace(size_t excess, void *context) {
    const size_t calls = cache.calls;
    gc_collect();
    assert_equal(cache.calls, calls);
    count_call(excess, context);
    for (int i = 0; i < 3000; i++) {
        add_entries(1);
        gc_link(GC_ROOT, cache.slots[cache.oldest++ % SLOTS], NULL);
    }
}

HeapTest(pressure, never_nests_and_lets_steps_end, "") {
    start(collect_and_replace, PLAIN);
    add_entries(20000);
    gc_configure("soft_limit=16M");
    gc_collect();
    assert_equal(cache.calls, 1);
    gc_request_major();
    step_until_idle();
    assert_within(cache.calls, 2, 3);
}

static void assert_reaches_an_idle_heap(void) {
    start(drop_oldest, CYCLIC);
    add_entries(30000);
    gc_collect();
    gc_configure("soft_limit=16M");
    while (cache.calls == 0) {
        cr_assert(gc_timeout() >= 0);
        poll(NULL, 0, gc_timeout());
        gc_step(0);
    }
}

HeapTest(pressure, reaches_an_idle_heap, "idle=off") {
    assert_reaches_an_idle_heap();
}

HeapTest(pressure, reaches_an_idle_heap_with_a_thread, "idle=off,background=on") {
    assert_reaches_an_idle_heap();
}

static jmp_buf escape;

static void jump_out(size_t excess, void *context) {
    count_call(excess, context);
    longjmp(escape, 1);
}

HeapTest(pressure, survives_longjmp, "soft_limit=16M") {
    start(jump_out, PLAIN);
    gc_set_external(node_new(GC_ROOT), 100 * MIB);
    (void)setjmp(escape);
    gc_on_pressure(cache.calls < 2 ? jump_out : NULL, &cache);
    gc_unwind(0);
    gc_collect();
    assert_equal(cache.calls, 2);
}
