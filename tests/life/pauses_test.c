/* No call does work in proportion to the heap, whatever its shape. */
#include "call_meter.h"

enum { MILLION = 1000000 };

/* Marks the shape that the scope holds, then lets it die at once. */
static void live_through_a_major_then_die(uint64_t survivors) {
    major_by_allocation();
    gc_scope_clear();
    check_the_last_call();
    major_by_allocation();
    major_by_steps();
    major_by_steps();
    assert_equal(object_count(), survivors);
}

static void long_list(size_t length) {
    void *tail = NULL;
    for (size_t i = 0; i < length; i++) {
        tail = allocate(0, tail);
    }
}

HeapTest(pauses, a_long_list, "") {
    long_list(10 * MILLION);
    live_through_a_major_then_die(0);
}

HeapTest(pauses, a_long_list_in_incremental_mode, "mode=incremental") {
    long_list(2 * MILLION);
    live_through_a_major_then_die(0);
}

static void drop_and_free_early(void) {
    gc_scope_clear();
    while (last.objects > MILLION / 10) {
        GC_SCOPE;
        allocate(1000, NULL);
    }
    assert_equal(last.majors, 0);
}

HeapTest(pauses, a_long_list_freed_early, "major=100G") {
    long_list(10 * MILLION);
    drop_and_free_early();
}

HeapTest(pauses, a_huge_parent_that_is_changing, "") {
    enum { WIDTH = 10 * MILLION, CHANGING = 10000 };
    static void *changing[CHANGING];
    void *parent = allocate(0, NULL);
    for (size_t i = 0; i < WIDTH; i++) {
        changing[i / (WIDTH / CHANGING)] = allocate(0, parent);
    }
    gc_request_major();
    for (const uint64_t majors = last.majors; last.majors == majors;) {
        for (size_t i = 0; i < CHANGING; i++) {
            cut(parent, changing[i]);
            check_the_last_call();
            changing[i] = allocate(400, parent);
        }
    }
    assert_at_least(object_count(), WIDTH + 1);
    live_through_a_major_then_die(0);
}

/* Each element has an object of its own. With `is_cycle`, the first is the array itself. */
static void huge_array(size_t length, bool is_cycle) {
    void **const array = gc_array(void *, length);
    skip_the_last_calls(); /* max_pause does not cover making a payload */
    gc_assign(&array[0], is_cycle ? (void *)array : NULL);
    for (size_t i = 1; i < length; i++) {
        GC_SCOPE;
        gc_assign(&array[i], allocate(0, NULL));
        check_the_last_call();
    }
}

HeapTest(pauses, a_huge_array_in_a_cycle, "") {
    huge_array(3 * MILLION, true);
    live_through_a_major_then_die(0);
}

HeapTest(pauses, a_huge_array_freed_early, "major=100G") {
    huge_array(3 * MILLION, false);
    drop_and_free_early();
}

/* They all survive, and each has far more fields than a minor's other survivors have links. */
HeapTest(pauses, young_arrays_that_point_at_old_objects, "") {
    enum { OLD = 100000, WIDTH = 1000, ARRAYS = 4000 };
    static void *old[OLD];
    for (size_t i = 0; i < OLD; i++) {
        old[i] = allocate(0, NULL);
    }
    major_by_steps();
    const uint64_t minors = last.minors;
    for (size_t i = 0; i < ARRAYS; i++) {
        void **const array = gc_array(void *, WIDTH);
        check_the_last_call();
        gc_copy(array, &old[i * WIDTH % OLD], WIDTH);
        check_the_last_call();
    }
    assert_at_least(last.minors, minors + 10);
    live_through_a_major_then_die(0);
}

HeapTest(pauses, a_huge_scope, "") {
    gc_enter();
    for (size_t i = 0; i < 5 * MILLION; i++) {
        allocate(0, NULL);
    }
    live_through_a_major_then_die(0);
}

HeapTest(pauses, a_huge_scope_that_ends_while_it_is_marked, "") {
    gc_enter();
    for (size_t i = 0; i < 2 * MILLION; i++) {
        allocate(0, NULL);
    }
    step_to_idle();
    gc_request_major();
    gc_step(0);
    check_the_last_call();
    gc_leave();
    check_the_last_call();
    live_through_a_major_then_die(0);
}

HeapTest(pauses, a_scope_filled_without_allocating, "") {
    node *list = list_new(GC_ROOT, MILLION);
    skip_the_last_calls();
    for (node *item = list; item != NULL; item = item->next) {
        gc_keep(item);
        check_the_last_call();
    }
    cut(GC_ROOT, list);
    live_through_a_major_then_die(0);
}

HeapTest(pauses, a_huge_object, "") {
    gc_calloc(1, GIB, NULL, NULL);
    skip_the_last_calls();
    live_through_a_major_then_die(0);
    assert_at_most(last.committed_bytes, 16 * MIB);
}

HeapTest(pauses, many_parked_stacks, "") {
    for (size_t i = 0; i < 100000; i++) {
        gc_stack_use(gc_stack_new());
        for (int depth = 0; depth < 3; depth++) {
            gc_enter();
            allocate(0, NULL);
        }
    }
    gc_stack_use(NULL);
    live_through_a_major_then_die(300000);
}

HeapTest(pauses, a_million_finalizable_objects_die_at_once, "") {
    for (size_t i = 0; i < MILLION; i++) {
        gc_set_finalizer(allocate(0, NULL), count_finalized);
        check_the_last_call();
    }
    live_through_a_major_then_die(0);
    assert_equal(finalized_count, MILLION);
}

static void a_million_weak_entries_die_at_once(void *container, void (*put)(void *, void *)) {
    void *tail = NULL;
    for (size_t i = 0; i < MILLION; i++) {
        put(container, tail = allocate(0, tail));
        check_the_last_call();
    }
    live_through_a_major_then_die(container == NULL ? 0 : 1);
}

static void put_in_set(void *set, void *object) {
    gc_link(set, NULL, object);
}

static void put_in_ref(void *unused, void *object) {
    (void)unused;
    gc_weak_ref_new(object, NULL);
}

static void put_in_map(void *map, void *object) {
    gc_weak_map_put(map, &object, sizeof object, object);
}

static void put_in_ephemerons(void *table, void *object) {
    gc_ephemerons_put(table, object, allocate(0, NULL));
}

HeapTest(pauses, a_million_weak_set_members_die_at_once, "") {
    a_million_weak_entries_die_at_once(gc_weak_table(GC_ROOT), put_in_set);
}

HeapTest(pauses, a_million_weak_refs_die_at_once, "") {
    a_million_weak_entries_die_at_once(NULL, put_in_ref);
}

HeapTest(pauses, a_million_weak_values_die_at_once, "") {
    a_million_weak_entries_die_at_once(gc_weak_map_new(GC_ROOT), put_in_map);
}

HeapTest(pauses, a_million_ephemerons_die_at_once, "") {
    a_million_weak_entries_die_at_once(gc_ephemerons_new(GC_ROOT), put_in_ephemerons);
}

HeapTest(pauses, one_target_of_a_million_weak_entries_dies, "") {
    gc_weak_map *map = gc_weak_map_new(GC_ROOT);
    void *target = allocate(0, NULL);
    major_by_steps();
    for (size_t i = 0; i < MILLION; i++) {
        gc_weak_map_put(map, &i, sizeof i, target);
        check_the_last_call();
    }
    live_through_a_major_then_die(1);
    assert_equal(gc_weak_map_count(map), 0);
}

HeapTest(pauses, a_weak_map_of_a_million_entries_dies, "") {
    gc_weak_map *map = gc_weak_map_new(NULL);
    void *tail = GC_ROOT;
    for (size_t i = 0; i < MILLION; i++) {
        put_in_map(map, tail = allocate(0, tail));
        check_the_last_call();
    }
    live_through_a_major_then_die(MILLION);
}
