/* Marking completes when its stacks cannot grow. */
#include "stepped_heap.h"

#include "schedule/task.h"

/* More wide nodes than the first segment of either stack holds, each with a chain below it. */
enum { WIDTH = 3 * ID_SEGMENT_LENGTH };

/* Enough links to `filler` that the next one goes to a link set, which only a wide scan reads. */
static void widen(void *parent, void *filler) {
    while (!links_set(&current_heap()->graph.space, node_of(parent))) {
        gc_link(parent, NULL, filler);
    }
}

/* A comb: marking goes down the spine first, and leaves every tooth on the gray stack. */
static void build_comb(void) {
    gc_ephemerons *const pairs = gc_ephemerons_new(GC_ROOT);
    void *spine = young_object(GC_ROOT);
    for (int i = 0; i < WIDTH; i++) {
        void *const tooth = young_object(spine);
        widen(tooth, pairs);
        young_object(young_object(tooth));
        gc_ephemerons_put(pairs, tooth, young_object(NULL));
        spine = young_object(spine);
    }
}

SteppedTest(overflow, wide_nodes_are_scanned_at_once_without_memory) {
    build_comb();
    const uint64_t objects = gc_stats().objects;
    old_object(NULL);
    start_major();
    system_fail_nth(1, true);
    finish_major();
    check(system_failures() > 0 && gc_stats().objects == objects);
}

SteppedTest(overflow, gray_nodes_that_missed_the_stack_are_rescanned) {
    static gc_handle *handles[WIDTH];
    for (int i = 0; i < WIDTH; i++) {
        void *const held = young_object(NULL);
        young_object(young_object(held));
        handles[i] = gc_hold(held, NULL);
    }
    const uint64_t objects = gc_stats().objects;
    old_object(NULL);
    start_major();
    system_fail_nth(1, true);
    for (int i = 0; i < WIDTH; i++) {
        gc_release(handles[i]);
    }
    task_run_alone(current_heap(), (task){TASK_DECREMENTS, .budget = WORK_UNBOUNDED});
    check(current_heap()->graph.marks.gray_overflowed);
    while (heap_phase(current_heap()) != PHASE_IDLE) {
        task_run_alone(current_heap(), (task){TASK_ADVANCE_MAJOR, .budget = 100});
    }
    check(gc_stats().objects == objects);
}
