/* Work that has piled up, or that one call makes much of, is still done a slice at a time. */
#include "call_meter.h"
#include "model/choices.h"
#include "support/slices.h"

#include <stdlib.h>

enum { MILLION = 1000000 };

/* Returns the nodes in breadth-first order. The caller frees the array. */
static void **tree_new(size_t count, size_t fan_out) {
    void **const nodes = calloc(count, sizeof *nodes);
    for (size_t i = 0; i < count; i++) {
        nodes[i] = allocate(16, i == 0 ? GC_ROOT : nodes[(i - 1) / fan_out]);
    }
    return nodes;
}

static void start_a_major(void) {
    step_to_idle();
    gc_request_major();
    gc_step(0);
    check_the_last_call();
    assert_equal(last.major_active, 1);
}

HeapTest(debts, large_values_after_millions_of_small_objects, "") {
    free((void *)tree_new(5 * MILLION, 2));
    for (size_t size = 4 * KIB; size <= 256 * KIB; size *= 4) {
        start_a_major();
        void *const store = allocate(0, NULL);
        while (last.major_active) {
            allocate(size, store);
        }
        assert_at_most(last.committed_bytes, 400 * MIB);
        gc_scope_clear();
    }
}

HeapTest(debts, weak_puts_during_a_major_leave_none_for_the_next_allocation, "") {
    void **const nodes = tree_new(5 * MILLION, 2);
    gc_weak_map *const map = gc_weak_map_new(GC_ROOT);
    start_a_major();
    for (size_t i = 0; i < MILLION / 2; i++) {
        gc_weak_map_put(map, &i, sizeof i, nodes[i]);
        check_the_last_call();
    }
    allocate(64, NULL);
    major_by_allocation();
    free((void *)nodes);
}

/* The mark stack of a wide tree is large. If it counted as allocation, the major would hurry. */
static size_t calls_in_a_major_of_a_tree(size_t fan_out) {
    void **const nodes = tree_new(3 * MILLION, fan_out);
    gc_collect();
    skip_the_last_calls();
    start_a_major();
    size_t calls = 0;
    for (; last.major_active; calls++) {
        GC_SCOPE;
        allocate(64, NULL);
    }
    cut(GC_ROOT, nodes[0]);
    free((void *)nodes);
    gc_collect();
    skip_the_last_calls();
    return calls;
}

HeapTest(debts, the_major_of_a_wide_tree_is_spread_like_any_other, "") {
    const size_t narrow = calls_in_a_major_of_a_tree(2);
    for (size_t fan_out = 30; fan_out <= 3000; fan_out *= 10) {
        assert_at_least(calls_in_a_major_of_a_tree(fan_out), narrow / 2);
    }
}

static void link_scattered_rows(void *const *rows, size_t row_count, size_t links_each) {
    enum { PARENTS_KEPT = 200, LINKS_IN_ALL = 400000 };
    choices source = choices_from_seed(links_each);
    void *parents[PARENTS_KEPT] = {0};
    for (size_t i = 0; i < LINKS_IN_ALL / links_each; i++) {
        GC_SCOPE;
        void *const parent = allocate(16, NULL);
        for (size_t link = 0; link < links_each; link++) {
            gc_link(parent, NULL, rows[choose_below(&source, row_count)]);
            check_the_last_call();
        }
        gc_link(GC_ROOT, parents[i % PARENTS_KEPT], parent);
        parents[i % PARENTS_KEPT] = parent;
    }
}

HeapTest(debts, young_parents_of_scattered_old_objects, "") {
    void **const rows = tree_new(MILLION, 2);
    for (int64_t tenure = 1; tenure <= 7; tenure += 3) {
        gc_set_option(GC_OPT_TENURE, tenure);
        for (size_t links_each = 3; links_each <= 3000; links_each *= 10) {
            link_scattered_rows(rows, MILLION, links_each);
        }
    }
    free((void *)rows);
}

typedef enum { SET, MAP, EPHEMERONS } container_kind;

static void set_member(container_kind kind, void *container, void *member, bool is_in) {
    if (kind == SET) {
        gc_link(container, is_in ? NULL : member, is_in ? member : NULL);
    } else if (kind == MAP) {
        gc_weak_map_put(container, (const void *)&member, sizeof member, is_in ? member : NULL);
    } else {
        gc_ephemerons_put(container, member, is_in ? member : NULL);
    }
    check_the_last_call();
}

static void read_all(container_kind kind, void *container, size_t expected) {
    GC_SCOPE;
    uint64_t cursor = 0;
    size_t count = 0;
    int place = 0;
    while (kind == SET   ? gc_weak_next(container, &place)
           : kind == MAP ? gc_weak_map_next(container, &cursor, NULL, NULL)
                         : gc_ephemerons_next(container, &cursor, NULL)) {
        check_the_last_call();
        count++;
    }
    check_the_last_call();
    assert_equal(count, expected);
}

/* Visitors are put in and taken out again while the major marks, all over the container's table. */
static void iterate_while_a_million_members_die(container_kind kind, void *container) {
    enum { VISITORS = 20000, PROBES = 4000 };
    void **const visitors = tree_new(VISITORS, 2);
    set_member(kind, container, allocate(0, GC_ROOT), true);
    void *const owner = allocate(0, GC_ROOT);
    gc_link(owner, NULL, owner);
    for (size_t i = 0; i < MILLION; i++) {
        set_member(kind, container, allocate(0, owner), true);
    }
    gc_weak_ref *probes[PROBES];
    for (size_t i = 0; i < PROBES; i++) {
        probes[i] = gc_weak_ref_new(allocate(0, owner), GC_ROOT);
    }
    step_to_idle();
    cut(GC_ROOT, owner);
    gc_set_option(GC_OPT_AUTO, 0);
    start_a_major();
    for (size_t i = 0; i < VISITORS; i++) {
        set_member(kind, container, visitors[i], true);
        set_member(kind, container, visitors[i], false);
    }
    /* A read during marking saves what it reads, so each of these shows only once whether marking has ended.
     */
    for (size_t i = 0; gc_weak_ref_get(probes[i]) != NULL; i++) {
        assert_at_most(i, PROBES - 2);
        gc_step(0);
        check_the_last_call();
    }
    while (last.major_active) {
        read_all(kind, container, 1);
        gc_step(0);
        check_the_last_call();
    }
    assert_at_most(object_count(), VISITORS + 2 * PROBES);
    free((void *)visitors);
}

HeapTest(debts, iterating_a_weak_set_whose_members_die, "") {
    iterate_while_a_million_members_die(SET, gc_weak_table(GC_ROOT));
}

HeapTest(debts, iterating_a_weak_map_whose_values_die, "") {
    iterate_while_a_million_members_die(MAP, gc_weak_map_new(GC_ROOT));
}

HeapTest(debts, iterating_ephemerons_whose_keys_die, "") {
    iterate_while_a_million_members_die(EPHEMERONS, gc_ephemerons_new(GC_ROOT));
}

static uint64_t work_to_build_an_ephemeron_chain(size_t length) {
    const uint64_t before = work_of(&last);
    gc_enter();
    gc_ephemerons *const table = gc_ephemerons_new(NULL);
    void *key = allocate(16, NULL);
    for (size_t i = 0; i < length; i++) {
        gc_enter();
        void *const next = allocate(16, NULL);
        gc_ephemerons_put(table, key, next);
        check_the_last_call();
        gc_leave();
        check_the_last_call();
        key = next;
    }
    const uint64_t work = work_of(&last) - before;
    gc_leave();
    gc_collect();
    skip_the_last_calls();
    return work;
}

/* Each major comes half as late again as the last, so the work for each entry varies by up to that much. */
HeapTest(debts, building_an_ephemeron_chain_is_linear, "major=50%") {
    const uint64_t small = work_to_build_an_ephemeron_chain(MILLION / 10);
    assert_at_most(work_to_build_an_ephemeron_chain(MILLION), 15 * small);
}
