/* Life under a soft limit, under RLIMIT_AS, and at the deepest scope. */
#include "support/heap_test.h"

#include <errno.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { SLOT_SIZE = 240 };

static void compute(void) {
    for (volatile int busy = 0; busy < 200; busy++) {
    }
}

/* A soft limit yields to the program's share of time. This keeps that share high on any machine. */
static void wait_longer_than_the_collector_ran(void) {
    static uint64_t answered_ns;
    const uint64_t new_ns = gc_stats().pause_total_ns - answered_ns;
    if (new_ns > 100000) {
        answered_ns += new_ns;
        usleep((useconds_t)(3 * new_ns / 1000));
    }
}

/* Keeps about live_bytes in cycles, and replaces `count` of them. Returns the peak of committed memory. */
static uint64_t churn(size_t live_bytes, size_t count, test_body program) {
    const size_t slot_count = live_bytes / (SLOT_SIZE + 32);
    void **slots = gc_calloc(slot_count, sizeof *slots, GC_ROOT, NULL);
    uint64_t peak = 0;
    for (size_t i = 0; i < slot_count + count; i++) {
        GC_SCOPE;
        void *object = gc_malloc(SLOT_SIZE, NULL, NULL);
        gc_link(object, NULL, object);
        gc_link(slots, slots[i % slot_count], object);
        slots[i % slot_count] = object;
        const uint64_t committed = gc_stats().committed_bytes;
        peak = committed > peak ? committed : peak;
        program();
    }
    return peak;
}

HeapTest(soft_limit, without_one_the_heap_follows_its_threshold, "major=400%") {
    assert_at_least(churn(32 * MIB, 500000, compute), 96 * MIB);
}

HeapTest(soft_limit, brings_majors_forward, "major=400%,soft_limit=64M") {
    assert_at_most(churn(32 * MIB, 500000, wait_longer_than_the_collector_ran), 72 * MIB);
}

HeapTest(soft_limit, brings_incremental_cycles_forward, "mode=incremental,cycle=500%,soft_limit=64M") {
    assert_at_most(churn(32 * MIB, 500000, wait_longer_than_the_collector_ran), 72 * MIB);
}

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The promise is a share of time. Both sides come from one clock in one run, so a slow machine does not move
 * the ratio, and a collector that thrashes takes over 90%. */
static void assert_no_thrashing(size_t live_bytes) {
    const uint64_t start = now_ns();
    churn(live_bytes, 600000, compute);
    assert_at_most(gc_stats().pause_total_ns * 100 / (now_ns() - start), 65);
    assert_at_least(gc_stats().majors, 2);
}

HeapTest(soft_limit, live_data_just_under_it_does_not_thrash, "soft_limit=32M") {
    assert_no_thrashing(30 * MIB);
}

HeapTest(soft_limit, live_data_over_it_does_not_thrash_and_is_not_refused, "soft_limit=32M") {
    assert_no_thrashing(48 * MIB);
}

static void exhaust_the_address_space(size_t size) {
    struct rlimit original;
    cr_assert(getrlimit(RLIMIT_AS, &original) == 0);
    const struct rlimit tight = {address_space_bytes() + 64 * MIB, original.rlim_max};
    const node *kept = list_new(GC_ROOT, 1000);
    gc_weak_map *map = gc_weak_map_new(GC_ROOT);
    node *hub = node_new(GC_ROOT);
    void *head = gc_malloc(size, GC_ROOT, NULL);
    cr_assert(setrlimit(RLIMIT_AS, &tight) == 0);
    size_t count = 0;
    for (void *tail = head; (tail = gc_malloc(size, tail, NULL)) != NULL; count++) {
        gc_weak_map_put(map, &count, sizeof count, tail);
    }
    const int error = errno;
    for (node *item = kept->next; item != NULL; item = item->next) {
        gc_link(hub, NULL, item);
    }
    gc_collect();
    gc_link(GC_ROOT, head, NULL);
    gc_scope_clear();
    gc_collect();
    const bool recovered = gc_malloc(size, NULL, NULL) != NULL;
    cr_assert(setrlimit(RLIMIT_AS, &original) == 0);

    cr_assert(error == ENOMEM && recovered);
    assert_at_least(count * size, 8 * MIB);
    assert_at_least(claim_errors(GC_ERR_NO_MEMORY), 1);
    assert_equal(list_length(kept), 1000);
}

HeapTest(address_space, runs_out_on_small_objects_and_recovers, "") {
    exhaust_the_address_space(200);
}

HeapTest(address_space, runs_out_on_large_objects_and_recovers, "") {
    exhaust_the_address_space(MIB);
}

HeapTest(address_space, runs_out_in_incremental_mode_and_recovers, "mode=incremental") {
    exhaust_the_address_space(3000);
}

HeapTest(scope_depth, past_its_limit_is_refused_with_the_cause, "") {
    enum { DEEPEST = 1 << 24 };
    const node *outermost = node_new(NULL);
    for (size_t depth = 0; depth < DEEPEST; depth++) {
        gc_enter();
    }
    assert_no_errors();
    gc_enter();
    assert_reported(GC_ERR_SCOPE, "gc_enter", "limit");
    assert_equal(gc_depth(), DEEPEST);
    const node *innermost = node_new(NULL);
    gc_collect();
    cr_assert(alive(innermost));
    gc_unwind(0);
    gc_collect();
    cr_assert(alive(outermost) && !alive(innermost));
}
