/* Each test hides a white object from the marker: the root, which has been scanned, gains a link to it, and
 * the only holder that the snapshot knows lets go. The barrier of that holder is all that saves it. */
#include "stepped_heap.h"

#include "mutator/link_cache.h"

static void start_major_and_hide(void *object) {
    start_major();
    gc_link(GC_ROOT, NULL, object);
    mutator_flush_links(current_mutator);
    check(is_white(object));
}

static void check_survives(const void *object) {
    finish_major();
    check(gc_owns(object));
}

static void unlink_last_of(size_t children) {
    void *const parent = young_object(GC_ROOT);
    void *child = NULL;
    for (size_t i = 0; i < children; i++) {
        child = young_object(parent);
    }
    start_major_and_hide(child);
    cut(parent, child);
    check_survives(child);
}

SteppedTest(barriers, inline_link) {
    unlink_last_of(1);
}

SteppedTest(barriers, link_in_an_array) {
    unlink_last_of(10);
}

SteppedTest(barriers, link_in_a_set) {
    unlink_last_of(100);
}

SteppedTest(barriers, link_replaced_in_an_array) {
    void *const parent = young_object(GC_ROOT);
    void *const other = young_object(parent);
    young_object(parent);
    young_object(parent);
    void *const child = young_object(parent);
    start_major_and_hide(child);
    gc_link(parent, child, other);
    gc_scope_clear();
    check_survives(child);
}

SteppedTest(barriers, handle) {
    void *const object = young_object(NULL);
    gc_handle *const handle = gc_hold(object, "test");
    start_major_and_hide(object);
    gc_release(handle);
    gc_collect_minor();
    check_survives(object);
}

SteppedTest(barriers, packed_scope) {
    gc_enter();
    void *const object = gc_keep(young_object(NULL));
    start_major_and_hide(object);
    gc_leave();
    check_survives(object);
}

/* A parked stack is not packed, so its entries are in place when marking starts. */
static gc_stack *park_in_scope(void *object) {
    gc_stack *const stack = gc_stack_new();
    gc_stack_use(stack);
    gc_enter();
    gc_keep(object);
    gc_stack_use(NULL);
    return stack;
}

SteppedTest(barriers, freed_stack) {
    void *const object = young_object(NULL);
    gc_stack *const stack = park_in_scope(object);
    start_major_and_hide(object);
    gc_stack_free(stack);
    check_survives(object);
}

SteppedTest(barriers, entry_that_an_escape_moves_above_the_watermark) {
    void *const other = young_object(GC_ROOT);
    void *const object = young_object(NULL);
    gc_stack *const stack = park_in_scope(object);
    start_major();
    gc_stack_use(stack);
    gc_escape(other);
    check_survives(object);
}

static void *waiting_object(gc_finalizer finalizer) {
    void *const object = young_object(NULL);
    gc_set_finalizer(object, finalizer);
    gc_collect_minor();
    check(gc_stats().pending_finalizers == 1);
    return object;
}

SteppedTest(barriers, cancelled_finalizer) {
    void *const object = waiting_object(count_call);
    start_major_and_hide(object);
    gc_set_finalizer(object, NULL);
    check_survives(object);
}

SteppedTest(barriers, finalizer_that_runs_during_marking) {
    void *const object = waiting_object(resurrect);
    start_major();
    check(is_white(object));
    check(gc_run_finalizers(0) == 1);
    check_survives(object);
}

/* A call may be given an object that nothing held at the snapshot, and link it. */
SteppedTest(barriers, argument_of_a_call_during_marking) {
    void *const object = old_object(NULL);
    start_major_and_hide(object);
    guard_set(&current_mutator->guards, current_mutator->graph, GUARD_ARGUMENT, node_of(object));
    guard_set(&current_mutator->guards, current_mutator->graph, GUARD_ARGUMENT, NULL);
    check_survives(object);
}

SteppedTest(barriers, removed_ephemeron) {
    gc_ephemerons *const pairs = gc_ephemerons_new(GC_ROOT);
    void *const key = young_object(pairs);
    void *const value = young_object(NULL);
    gc_ephemerons_put(pairs, key, value);
    start_major_and_hide(value);
    gc_ephemerons_put(pairs, key, NULL);
    check_survives(value);
}

/* A pinned node is safe by its flag. Its children are safe only if it is scanned. */
SteppedTest(barriers, pin) {
    void *const object = young_object(NULL);
    void *const child = old_object(object);
    start_major();
    int foreign = 0;
    check(gc_link(&foreign, NULL, object) == GC_ERR_POINTER);
    check(claim_errors("parent") == 1);
    check_survives(child);
}
