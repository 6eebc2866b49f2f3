/* A timer that leaves some work at each tick must not keep gc_step from what waits for a quiet moment. */
#include "support/heap_test.h"

#include <poll.h>

/* Each tick is longer than `idle`, so this is far more than it takes. */
enum { TICKS_MAX = 200 };

static size_t rare_runs;

static void count_rare(void *object) {
    (void)object;
    rare_runs++;
}

static void replace_child(node *state) {
    GC_SCOPE;
    gc_store(state, next, node_new(NULL));
}

static void release_handle(node *state) {
    gc_release(gc_hold(state, NULL));
}

static void leave_destructor(node *state) {
    (void)state;
    gc_set_destructor(node_new(NULL), count_finalized);
    gc_scope_clear();
    gc_configure("finalizers=manual");
    gc_collect_minor();
    gc_configure("finalizers=auto");
}

static void step_once(void) {
    gc_step(0);
}

static void tick_until_cycle_goes(void (*work)(node *state), void (*give_time)(void)) {
    node *const state = node_new(GC_ROOT);
    node *const ring = ring_new(GC_ROOT, 3);
    gc_set_destructor(ring, count_rare);
    gc_collect();
    cut(GC_ROOT, ring);
    rare_runs = 0;
    for (size_t ticks = 0; rare_runs == 0; ticks++) {
        assert_at_most(ticks, TICKS_MAX);
        poll(NULL, 0, 2);
        work(state);
        give_time();
    }
}

HeapTest(idle, finds_a_dead_cycle_though_each_tick_leaves_work, "idle=1ms") {
    tick_until_cycle_goes(replace_child, step_until_idle);
    tick_until_cycle_goes(release_handle, step_until_idle);
    tick_until_cycle_goes(leave_destructor, step_until_idle);
}

HeapTest(idle, does_so_with_one_step_for_each_tick, "idle=1ms") {
    tick_until_cycle_goes(replace_child, step_once);
    tick_until_cycle_goes(release_handle, step_once);
}

static void arm_again(void *object) {
    gc_set_finalizer(object, count_rare);
}

HeapTest(idle, runs_what_a_finalizer_has_armed_though_each_tick_leaves_work, "idle=off,finalizers=manual") {
    node *const state = node_new(GC_ROOT);
    gc_set_finalizer(node_new(NULL), arm_again);
    gc_scope_clear();
    gc_collect();
    assert_equal(gc_run_finalizers(0), 1);
    gc_collect();
    gc_configure("finalizers=auto");
    release_handle(state);
    step_until_idle();
    assert_equal(rare_runs, 1);
}
