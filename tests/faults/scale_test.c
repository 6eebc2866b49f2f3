/* Faults of other collectors that show only on a large heap. Memory that is never returned, sharing that is
 * lost after fork and thrashing at a limit have their tests in tests/life. */
#include "support/heap_test.h"

#include <stdlib.h>

enum { MILLION = 1000000 };

typedef enum { FORWARD, BACKWARD, SCATTERED } chain_order;

/* Each value is the next key, and the entries go in in the given order. */
static uint64_t work_for_an_ephemeron_chain(size_t length, chain_order order, void (*collect)(void)) {
    gc_ephemerons *table = gc_ephemerons_new(GC_ROOT);
    void **keys = calloc(length + 1, sizeof *keys);
    for (size_t i = 0; i <= length; i++) {
        keys[order == BACKWARD ? length - i : i] = gc_malloc(0, NULL, NULL);
    }
    for (size_t i = 0; i < length; i++) {
        const size_t positions[] = {
            [FORWARD] = i, [BACKWARD] = length - 1 - i, [SCATTERED] = i * 7919 % length};
        gc_ephemerons_put(table, keys[positions[order]], keys[positions[order] + 1]);
    }
    gc_scope_clear();
    gc_keep(keys[0]);
    free(keys);
    const uint64_t before = total_work();
    collect();
    const uint64_t work = total_work() - before;
    assert_equal(object_count(), length + 2);
    gc_scope_clear();
    gc_collect();
    assert_equal(gc_ephemerons_count(table), 0);
    cut(GC_ROOT, table);
    gc_collect();
    return work;
}

HeapTest(scale, an_ephemeron_chain_costs_linear_work_in_any_order, "auto=off") {
    for (chain_order order = FORWARD; order <= SCATTERED; order++) {
        const size_t length = order == BACKWARD ? MILLION : MILLION / 10;
        const uint64_t small = work_for_an_ephemeron_chain(length / 10, order, gc_collect);
        assert_within(work_for_an_ephemeron_chain(length, order, gc_collect), length, 12 * small);
        /* In a shared heap the keys are old, so this also ends the scope's hold on each. */
        assert_at_most(work_for_an_ephemeron_chain(100000, order, gc_collect_minor),
                       (heap_is_shared() ? 60 : 20) * 100000);
    }
}

static uint64_t minor_work_for_a_new_link(void *parent) {
    gc_collect();
    const uint64_t before = gc_stats().minor_work;
    const node *child = node_new(parent);
    gc_collect_minor();
    cr_assert(alive(child));
    return gc_stats().minor_work - before;
}

HeapTest(scale, one_new_link_in_a_huge_container_costs_a_minor_one_link, "") {
    node *parent = fan_new(GC_ROOT, 10);
    const uint64_t beside_ten = minor_work_for_a_new_link(parent);
    for (size_t i = 0; i < 5 * MILLION; i++) {
        gc_malloc(0, parent, NULL);
    }
    assert_equal(minor_work_for_a_new_link(parent), beside_ten);
    /* In a shared heap the link itself makes the child old. */
    assert_within(beside_ten, heap_is_shared() ? 0 : 1, 10);
}

static void collect_a_deep_list(void) {
    enum { LENGTH = 10 * MILLION };
    cr_assert(gc_init_with("auto=off") == GC_OK);
    void *head = gc_malloc(0, GC_ROOT, NULL);
    void *tail = head;
    for (size_t length = 1; length < LENGTH; length++) {
        tail = gc_malloc(0, tail, NULL);
    }
    gc_collect_minor();
    gc_collect();
    assert_equal(object_count(), LENGTH);
    assert_equal(gc_verify(), 0);
    gc_set_finalizer(head, count_finalized);
    cut(GC_ROOT, head);
    gc_collect();
    assert_equal(finalized_count, 1);
    gc_collect();
    assert_equal(object_count(), 0);
    gc_exit();
}

OwnHeapTest(scale, a_deep_list_needs_no_recursion) {
    run_on_small_stack(128 * KIB, collect_a_deep_list);
}

/* A cost that grew with the width would take this test far past its timeout. */
HeapTest(scale, a_wide_parent_takes_stores_at_any_position, "") {
    enum { WIDTH = 800000 };
    node **slots = gc_calloc(WIDTH, sizeof(node *), GC_ROOT, NULL);
    for (size_t i = 0; i < 3 * WIDTH; i++) {
        GC_SCOPE;
        const size_t at = i * 7919 % WIDTH;
        node *value = node_new(NULL);
        value->id = at;
        gc_link(slots, slots[at], value);
        slots[at] = value;
    }
    gc_collect();
    assert_equal(object_count(), WIDTH + 1);
    for (size_t i = 0; i < WIDTH; i++) {
        cr_assert(alive(slots[i]) && slots[i]->id == i);
    }
}
