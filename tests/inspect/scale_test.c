/* Shapes on which a walk that recursed would overflow its stack, and a quadratic one would not end. */
#include "capture.h"

enum { LENGTH = 100000 };

static void inspect_a_long_list(void) {
    gc_heap *const heap = gc_heap_new("");
    gc_heap_use(heap);
    const node *last = list_new(GC_ROOT, LENGTH);
    while (last->next) {
        last = last->next;
    }
    assert_says(why(last), "... 99900 more objects");
    assert_equal(row_of(census(), "(total)").objects, LENGTH);
    assert_equal(occurrences(snapshot(GC_SNAPSHOT_DOT), "->"), LENGTH);
    gc_heap_free(heap);
}

Test(inspect_scale, a_long_list_on_a_small_stack) {
    run_on_small_stack(256 * KIB, inspect_a_long_list);
}

HeapTest(inspect_scale, a_chain_of_ephemerons_with_distinct_labels, "labels=on") {
    gc_ephemerons *const table = gc_ephemerons_new(GC_ROOT);
    node *key = node_new(GC_ROOT);
    for (int i = 0; i < LENGTH; i++) {
        char label[16];
        snprintf(label, sizeof label, "%06d", i);
        node *const value = named(label, NULL);
        gc_ephemerons_put(table, key, value);
        key = value;
        gc_scope_clear();
    }
    assert_says(why(key), "more objects", "-> 099999");
    assert_equal(occurrences(census(), "\n"), LENGTH + 4 + 5);
}

HeapTest(inspect_scale, many_holders_of_one_long_list, "") {
    node *const list = list_new(GC_ROOT, LENGTH);
    for (int i = 0; i < LENGTH; i++) {
        gc_store(node_new(GC_ROOT), next, list);
    }
    assert_equal(row_of(census(), "(several holders)").objects, LENGTH);
    assert_equal(row_of(census(), "(99980 smaller holders)").objects, LENGTH - 20);
}
