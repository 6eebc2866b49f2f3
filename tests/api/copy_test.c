/* gc_copy. With verify=strict, every collection checks that links and pointers agree. */
#include "support/heap_test.h"

#include <string.h>

static char **vector_new(size_t length) {
    static char constant[] = "static";
    char **const vector = gc_calloc(length, sizeof *vector, NULL, NULL);
    GC_SCOPE;
    for (size_t i = 0; i < length; i++) {
        char *const shared = i > 0 ? vector[i - 1] : NULL;
        char *const fresh = gc_calloc(1, i % 50 == 4 ? 2000 : 32, NULL, NULL);
        gc_assign(&vector[i],
                  ((char *[]){fresh, constant, fresh + 17, shared, fresh, NULL, fresh + 1})[i % 7]);
    }
    return vector;
}

EveryModeTest(copy, fills_an_object_of_any_length_and_age, "auto=off,verify=strict") {
    for (size_t length = 1; length < 5000; length += 1 + length / 2) {
        for (int is_old = 0; is_old < 2; is_old++) {
            char **const copy = gc_calloc(2 * length, sizeof *copy, GC_ROOT, NULL);
            char **const original = vector_new(length);
            if (is_old) {
                make_old();
            }
            gc_copy((void *)copy, (void *)original, length);
            gc_copy((void *)(copy + length), (void *)original, length);
            cr_assert_arr_eq(copy, original, length * sizeof *copy);
            gc_assign(&copy[length / 2], NULL);
            gc_scope_clear();
            gc_collect();
            gc_copy((void *)copy, NULL, 2 * length);
            gc_scope_clear();
            gc_collect();
            assert_equal(object_count(), 1);
            cut(GC_ROOT, copy);
        }
    }
}

HeapTest(copy, over_a_young_vector_lets_its_old_values_go, "auto=off") {
    enum { LENGTH = 20 };
    char **const vector = vector_new(LENGTH);
    gc_link(GC_ROOT, NULL, (void *)vector);
    char *const empty[LENGTH] = {0};
    gc_copy((void *)vector, (const void *)empty, LENGTH);
    gc_scope_clear();
    gc_collect();
    assert_equal(object_count(), 1);
}

EveryModeTest(copy, moves_between_ranges_that_overlap, "auto=off,verify=strict") {
    enum { LENGTH = 12 };
    for (size_t to = 0; to < LENGTH; to++) {
        for (size_t from = 0; from < LENGTH; from++) {
            char **const vector = vector_new(LENGTH);
            const size_t count = LENGTH - (to > from ? to : from);
            char *expected[LENGTH];
            memcpy((void *)expected, (void *)vector, sizeof expected);
            memmove((void *)(expected + to), (void *)(expected + from), count * sizeof *expected);
            gc_copy((void *)(vector + to), (void *)(vector + from), count);
            cr_assert_arr_eq(vector, expected, sizeof expected);
            gc_collect();
            gc_scope_clear();
        }
    }
}

HeapTest(copy, has_the_scope_hold_what_it_replaces, "") {
    node *const owner = node_new(GC_ROOT);
    const node *const child = owner->next = node_new(owner);
    gc_copy((void *)owner, NULL, 2);
    gc_collect();
    cr_assert(alive(child));
}

HeapTest(copy, shifts_a_long_vector_for_the_work_of_one_link, "") {
    enum { LENGTH = 20000 };
    char **const vector = vector_new(LENGTH);
    gc_collect();
    const uint64_t before = gc_stats().upkeep_work;
    gc_copy((void *)(vector + 1), (void *)vector, LENGTH - 1);
    gc_collect_minor();
    assert_at_most(gc_stats().upkeep_work - before, 1000);
}

HeapTest(copy, refuses_a_range_that_does_not_fit, "") {
    node **const vector = gc_calloc(4, sizeof *vector, NULL, NULL);
    node *const values[5] = {node_new(NULL)};
    gc_copy((void *)vector, (const void *)values, 5);
    assert_reported(GC_ERR_POINTER, "gc_copy", "5 pointers do not fit");
    gc_copy((void *)vector, (const void *)values, SIZE_MAX / 4);
    assert_reported(GC_ERR_POINTER, "gc_copy", "room for 4");
    gc_copy(NULL, NULL, 0);
    cr_assert_null(vector[0]);
}
