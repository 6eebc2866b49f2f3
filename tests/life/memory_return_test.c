/* After a spike, RSS falls back. */
#include "support/heap_test.h"

#include <poll.h>
#include <string.h>

static const size_t SLACK = 16 * MIB;

/* Objects of mixed sizes under one wide parent, with scope entries and weak entries, so that every kind of
 * bookkeeping swells. Returns the RSS from before. */
static size_t spike_and_drop(size_t bytes, node *(*shape)(void *, size_t)) {
    const size_t before = resident_bytes();
    gc_enter();
    node *owner = shape(NULL, 2);
    gc_weak_map *map = gc_weak_map_new(GC_ROOT);
    for (size_t i = 0; gc_stats().bytes < bytes; i++) {
        const size_t size = i % 5000 == 0 ? MIB : 16 + i % 61 * 16;
        void *object = memset(gc_malloc(size, owner, NULL), 1, size);
        gc_keep(object);
        if (i % 4 == 0) {
            gc_weak_map_put(map, &i, sizeof i, object);
        }
    }
    assert_at_least(resident_bytes(), before + bytes * 9 / 10);
    gc_leave();
    return before;
}

static void assert_event_loop_returns_to(size_t before) {
    for (int timeout = 0; timeout >= 0; timeout = gc_timeout()) {
        poll(NULL, 0, timeout);
        gc_step(1000);
    }
    assert_at_most(resident_bytes(), before + SLACK);
    assert_at_most(gc_stats().committed_bytes, SLACK);
}

HeapTest(memory_return, by_the_event_loop_hook_alone, "idle=10ms") {
    assert_event_loop_returns_to(spike_and_drop(GIB, ring_new));
}

HeapTest(memory_return, when_one_parent_held_the_spike, "idle=10ms") {
    const size_t before = resident_bytes();
    node *owner = node_new(GC_ROOT);
    for (size_t i = 0; i < 2000000; i++) {
        gc_malloc(32 + i % 61 * 16, owner, NULL);
    }
    cut(GC_ROOT, owner);
    assert_event_loop_returns_to(before);
    assert_equal(object_count(), 0);
}

HeapTest(memory_return, by_ordinary_allocation_alone, "") {
    const size_t before = spike_and_drop(128 * MIB, list_new);
    make_garbage(4000000, 500);
    assert_at_most(resident_bytes(), before + SLACK);
}

HeapTest(memory_return, by_trim_at_once, "") {
    const size_t before = spike_and_drop(128 * MIB, ring_new);
    gc_collect();
    gc_trim();
    assert_at_most(resident_bytes(), before + SLACK / 2);
}

HeapTest(memory_return, though_a_few_objects_of_the_spike_live_on, "") {
    const size_t before = resident_bytes();
    for (size_t i = 0; i < 256 * KIB; i++) {
        memset(gc_malloc(1000, i % 4000 == 0 ? GC_ROOT : NULL, NULL), 1, 1000);
    }
    gc_scope_clear();
    run_sliced_major();
    assert_at_most(resident_bytes(), before + SLACK);
}

HeapTest(memory_return, at_exit, "") {
    const size_t before = spike_and_drop(128 * MIB, ring_new);
    gc_exit();
    assert_at_most(resident_bytes(), before + SLACK / 2);
    assert_equal(gc_init(), GC_OK);
}
