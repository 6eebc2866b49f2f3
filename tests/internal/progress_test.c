/* A major ends however busy the program is. */
#include "stepped_heap.h"

#include "schedule/task.h"
#include "schedule/trigger.h"

/* Each push unlinks the last head, which is young. If that made work for the marker, a slow major would fall
 * behind for ever, and the heap would grow with it. */
static void push_until_the_major_ends(void) {
    enum { PUSHES_MAX = 500000 };
    void *const holder = old_object(GC_ROOT);
    void *head = NULL;
    gc_configure("auto=on");
    start_major();
    const uint64_t majors = gc_stats().majors;
    for (int pushes = 0; gc_stats().majors == majors; pushes++) {
        check(pushes < PUSHES_MAX);
        gc_enter();
        void *const pushed = gc_malloc(16, NULL, NULL);
        gc_link(pushed, NULL, pushes % 100000 ? head : NULL);
        gc_link(holder, head, pushed);
        head = pushed;
        gc_leave();
    }
}

SteppedTest(progress, marking_ends_while_small_objects_are_pushed_beside_large_ones) {
    void *const parent = young_object(GC_ROOT);
    for (int i = 0; i < 10000; i++) {
        gc_malloc(2000, parent, NULL);
    }
    gc_collect();
    push_until_the_major_ends();
}

/* New garbage has taken the place of what was freed, so the heap is as large as its base. */
SteppedTest(progress, finalized_garbage_leaves_the_base_of_the_next_major) {
    enum { REVIVED_BYTES = 3000 };
    gc_malloc(5000, GC_ROOT, NULL);
    gc_collect();
    const old_size now = old_size_of(current_heap());
    trigger_state trigger = {.base = now, .revived_bytes = REVIVED_BYTES};
    trigger_follow_shrinking(&trigger, current_heap(), (old_size){now.old_bytes + 4000, now.side_bytes});
    check(trigger.base.old_bytes == now.old_bytes - REVIVED_BYTES && trigger.revived_bytes == 0);
}

SteppedTest(progress, dropped_hold_of_a_young_node_makes_no_work) {
    start_major();
    gc_release(gc_hold(young_object(NULL), NULL));
    task_run_alone(current_heap(), (task){TASK_DECREMENTS, .budget = WORK_UNBOUNDED});
    check(!current_heap()->handles.all.first && id_stack_is_empty(&current_heap()->graph.marks.gray));
}

SteppedTest(progress, removed_link_to_a_young_node_makes_no_work) {
    void *const parent = old_object(GC_ROOT);
    start_major();
    const size_t gray = current_heap()->graph.marks.gray.length;
    cut(parent, young_object(parent));
    mutator_flush_links(current_mutator);
    check(current_heap()->graph.marks.gray.length == gray);
}

static void rearm(void *object) {
    finalizer_calls++;
    gc_set_finalizer(object, rearm);
}

SteppedTest(progress, stepping_ends_while_old_finalizers_rearm) {
    enum { OBJECTS = 2000, STEPS_MAX = 10000 };
    for (int i = 0; i < OBJECTS; i++) {
        gc_set_finalizer(young_object(NULL), rearm);
    }
    promote_all();
    gc_configure("finalizers=auto");
    gc_collect_minor();
    for (int steps = 0; gc_step(0); steps++) {
        check(steps < STEPS_MAX);
    }
    check(finalizer_calls > 0);
}
