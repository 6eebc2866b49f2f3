/* Each cause that the manual lists, brought about in the way that it describes. */
#include "memory/system.h"
#include "support/heap_test.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    const char *cause;
    bool is_major;
    size_t times;
} awaited_collection;

static void count_if_awaited(const gc_collection *what, void *context) {
    awaited_collection *const awaited = context;
    awaited->times += (what->is_major != 0) == awaited->is_major && strcmp(what->cause, awaited->cause) == 0;
}

static void assert_causes(void (*action)(void), bool is_major, const char *cause) {
    awaited_collection awaited = {cause, is_major, 0};
    gc_on_collection(count_if_awaited, &awaited);
    action();
    gc_on_collection(NULL, NULL);
    cr_assert_gt(awaited.times, 0, "no collection had the cause \"%s\"", cause);
}

static void serve_small_requests(void) {
    for (int i = 0; i < 2000; i++) {
        GC_SCOPE;
        gc_malloc(1000, NULL, NULL);
    }
}

static void drop_rings(void) {
    for (int i = 0; i < 20; i++) {
        cut(GC_ROOT, ring_new(GC_ROOT, 30000));
    }
}

HeapTest(causes, of_allocation, "") {
    assert_causes(serve_small_requests, false, "scope end");
    assert_causes(drop_rings, false, "threshold");
    assert_causes(drop_rings, true, "threshold");
}

static void replace_a_long_list(void) {
    void *const first = list_new(GC_ROOT, 300000);
    gc_collect_minor();
    cut(GC_ROOT, first);
    list_new(GC_ROOT, 100000);
}

HeapTest(causes, of_a_backlog, "major=1G") {
    assert_causes(replace_a_long_list, false, "backlog");
}

static void make_wide_parents(void) {
    void *const child = gc_malloc(1, GC_ROOT, NULL);
    for (int i = 0; i < 30000; i++) {
        void *const parent = gc_malloc(1, GC_ROOT, NULL);
        for (int link = 0; link < 30; link++) {
            gc_link(parent, NULL, child);
        }
    }
}

HeapTest(causes, of_links, "") {
    assert_causes(make_wide_parents, true, "links");
}

static void leave_a_cycle_and_go_on_for_long(void) {
    void *const ring = ring_new(GC_ROOT, 1000);
    gc_collect();
    cut(GC_ROOT, ring);
    for (int i = 0; i < 200; i++) {
        serve_small_requests();
    }
}

HeapTest(causes, of_a_heap_that_does_not_grow, "") {
    for (int i = 0; i < 17; i++) {
        gc_malloc(MIB, GC_ROOT, NULL);
    }
    assert_causes(leave_a_cycle_and_go_on_for_long, true, "stale");
}

static void drop_finalizable_cycles(void) {
    for (int i = 0; i < 2000; i++) {
        void *const cycle = gc_malloc(16, GC_ROOT, count_finalized);
        gc_link(cycle, NULL, cycle);
        make_old();
        cut(GC_ROOT, cycle);
    }
}

HeapTest(causes, of_finalizers, "") {
    assert_causes(drop_finalizable_cycles, true, "finalizers");
}

static void read_dead_data_during_a_major(void) {
    void *const ring = ring_new(GC_ROOT, 100000);
    gc_weak_ref *const ref = gc_weak_ref_new(ring, GC_ROOT);
    gc_collect_minor();
    cut(GC_ROOT, ring);
    gc_request_major();
    while (!gc_stats().major_active) {
        gc_step(0);
    }
    gc_enter();
    cr_assert(gc_weak_ref_get(ref) == ring);
    gc_leave();
    step_until_idle();
}

HeapTest(causes, of_a_weak_read, "auto=off") {
    assert_causes(read_dead_data_during_a_major, true, "weak read");
}

static void leave_a_cycle_and_sleep(void) {
    void *const ring = ring_new(GC_ROOT, 1000);
    gc_collect_minor();
    cut(GC_ROOT, ring);
    usleep(5000);
    step_until_idle();
}

HeapTest(causes, of_idleness, "idle=1ms") {
    assert_causes(leave_a_cycle_and_sleep, false, "idle");
    assert_causes(leave_a_cycle_and_sleep, true, "idle");
}

HeapTest(causes, of_majors_that_never_wait, "mode=incremental,cycle=100%") {
    assert_causes(serve_small_requests, true, "cycle");
}

static void allocate_one(void) {
    gc_malloc(1, NULL, NULL);
}

HeapTest(causes, of_stress, "stress=on") {
    assert_causes(allocate_one, false, "stress");
    assert_causes(allocate_one, true, "stress");
}

HeapTest(causes, of_the_soft_limit, "soft_limit=4M,major=1G") {
    assert_causes(drop_rings, true, "soft limit");
}

static void allocate_buffers(void) {
    for (int i = 0; i < 8; i++) {
        GC_SCOPE;
        cr_assert(gc_malloc(5 * MIB, NULL, NULL));
    }
}

HeapTest(causes, of_the_hard_limit, "hard_limit=16M,minor=1G") {
    assert_causes(allocate_buffers, false, "hard limit");
}

static void be_refused_once(void) {
    allocate_one();
    system_fail_nth(1, false);
    cr_assert(gc_malloc(5 * MIB, NULL, NULL));
}

HeapTest(causes, of_a_refusal_by_the_system, "") {
    assert_causes(be_refused_once, false, "out of memory");
}

static void allocate_and_trim(void) {
    allocate_one();
    gc_trim();
}

HeapTest(causes, of_an_epoch, "shared=on") {
    assert_causes(allocate_and_trim, false, "epoch");
}

HeapTest(causes, of_calls, "auto=off") {
    serve_small_requests();
    assert_causes(step_until_idle, false, "gc_step");
    assert_causes(gc_collect_minor, false, "gc_collect_minor");
    assert_causes(gc_collect, true, "gc_collect");
    gc_request_major();
    assert_causes(step_until_idle, true, "requested");
    assert_causes(gc_freeze, true, "gc_freeze");
}
