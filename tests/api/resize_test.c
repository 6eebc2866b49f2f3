/* gc_realloc and gc_clone. */
#include "support/heap_test.h"

#include <errno.h>
#include <string.h>

/* Crosses every boundary between small and large objects, in both directions. */
static const size_t SIZES[] = {40, 500, 33, 9000, 200000, 64, 3 << 20, 6 << 20, 100000, sizeof(node)};
enum { SIZE_COUNT = sizeof SIZES / sizeof *SIZES };

EveryModeTest(realloc, keeps_the_bytes_that_fit, "") {
    unsigned char *bytes = gc_malloc(0, NULL, NULL);
    size_t filled = 0;
    for (size_t i = 0; i < SIZE_COUNT; i++) {
        bytes = gc_realloc(bytes, SIZES[i], NULL);
        assert_equal((uintptr_t)bytes % 16, 0);
        assert_at_least(gc_size(bytes), SIZES[i]);
        for (size_t at = 0; at < filled && at < SIZES[i]; at += 7) {
            assert_equal(bytes[at], (at + i) % 251);
        }
        filled = SIZES[i];
        for (size_t at = 0; at < filled; at += 7) {
            bytes[at] = (unsigned char)((at + i + 1) % 251);
        }
        gc_collect();
        assert_equal(object_count(), 1);
        assert_equal(gc_stats().bytes, gc_size(bytes));
    }
}

HeapTest(realloc, of_null_is_malloc, "") {
    node *parent = node_new(GC_ROOT);
    void *linked = gc_realloc(NULL, 10, parent);
    const void *scoped = gc_realloc(NULL, 10, NULL);
    gc_collect();
    cr_assert(gc_owns(scoped));
    gc_scope_clear();
    gc_collect();
    cr_assert(gc_owns(linked) && !gc_owns(scoped));
    cut(parent, linked);
}

HeapTest(realloc, ignores_the_parent_of_an_existing_object, "") {
    gc_realloc(node_new(NULL), 5000, GC_ROOT);
    gc_scope_clear();
    gc_collect();
    assert_equal(object_count(), 0);
}

HeapTest(realloc, to_size_zero_frees_nothing, "") {
    node *object = node_new(GC_ROOT);
    const node *child = node_new(object);
    const void *empty = gc_realloc(object, 0, NULL);
    gc_collect();
    cr_assert(gc_owns(empty) && alive(child));
}

EveryModeTest(realloc, names_the_object_only_by_its_new_address, "") {
    node *before = node_new(NULL);
    for (size_t i = 0; i < SIZE_COUNT; i++) {
        node *after = gc_realloc(before, SIZES[i], NULL);
        cr_assert(alive(after));
        cr_assert(after == before || !gc_owns(before));
        before = after;
    }
}

EveryModeTest(realloc, carries_links_in_both_directions, "") {
    node *parents[] = {node_new(GC_ROOT), fan_new(GC_ROOT, 100), GC_ROOT};
    make_old();
    node *object = fan_new(parents[0], 5);
    gc_link(parents[1], NULL, object);
    gc_link(parents[2], NULL, object);
    gc_link(object, NULL, object);
    for (size_t i = 0; i < SIZE_COUNT; i++) {
        object = gc_realloc(object, SIZES[i], NULL);
        cut(parents[i % 3], object);
        gc_link(parents[i % 3], NULL, object);
        cut(object, object->next);
        object->next = node_new(object);
        gc_collect_minor();
        cr_assert(alive(object) && alive(object->next));
    }
    for (size_t i = 0; i < 3; i++) {
        gc_collect();
        assert_equal(object_count(), 102 + 6);
        cut(parents[i], object);
    }
    gc_collect();
    assert_equal(object_count(), 102);
}

EveryModeTest(realloc, carries_scope_entries_handles_and_weak_entries, "") {
    struct gc_weak_table *set = gc_weak_table(GC_ROOT);
    gc_weak_map *map = gc_weak_map_new(GC_ROOT);
    gc_ephemerons *table = gc_ephemerons_new(GC_ROOT);
    node *key = node_new(GC_ROOT);
    node *object = node_new(NULL);
    gc_weak_ref *ref = gc_weak_ref_new(object, GC_ROOT);
    gc_handle *handle = gc_hold(object, NULL);
    gc_link(set, NULL, object);
    gc_weak_map_put(map, "k", 1, object);
    gc_ephemerons_put(table, key, object);
    gc_ephemerons_put(table, object, key);
    for (size_t i = 0; i < SIZE_COUNT; i++) {
        GC_SCOPE;
        object = gc_realloc(object, SIZES[i], NULL);
        gc_collect_minor();
        cr_assert(gc_handle_get(handle) == object && gc_weak_ref_get(ref) == object);
        cr_assert(gc_weak_next(set, NULL) == object && gc_weak_map_get(map, "k", 1) == object);
        cr_assert(gc_ephemerons_get(table, key) == object && gc_ephemerons_get(table, object) == key);
    }
    gc_release(handle);
    gc_ephemerons_put(table, key, NULL);
    gc_collect();
    cr_assert(alive(object));
    gc_scope_clear();
    gc_collect();
    cr_assert(gc_weak_ref_get(ref) == NULL && gc_weak_next(set, NULL) == NULL);
    assert_equal(gc_weak_map_count(map) + gc_ephemerons_count(table), 0);
}

HeapTest(realloc, carries_the_age, "auto=off,tenure=4") {
    skip_if_shared("tenure acts as 1");
    node *object = node_new(NULL);
    for (unsigned age = 0; age <= 4; age++) {
        object = gc_realloc(object, (size_t)100 << age, NULL);
        assert_equal(gc_age(object), age);
        assert_equal(gc_is_old(object), age == 4);
        gc_collect_minor();
    }
}

static void *finalized_address;

static void note_address(void *object) {
    finalized_address = object;
    finalized_count++;
}

EveryModeTest(realloc, carries_the_finalizer_and_external_bytes, "") {
    void *object = gc_malloc(8, NULL, note_address);
    gc_set_external(object, 1000);
    for (size_t i = 0; i < SIZE_COUNT; i++) {
        object = gc_realloc(object, SIZES[i], NULL);
        gc_collect();
    }
    assert_equal(finalized_count, 0);
    assert_equal(gc_stats().external_bytes, 1000);
    gc_scope_clear();
    gc_collect();
    gc_collect();
    assert_equal(finalized_count, 1);
    cr_assert(finalized_address == object);
    assert_equal(gc_stats().external_bytes + gc_stats().bytes, 0);
}

HeapTest(realloc, changes_nothing_when_it_fails, "hard_limit=32M") {
    node *object = list_new(GC_ROOT, 2);
    const size_t size = gc_size(object);
    const size_t too_much[] = {64 * MIB, SIZE_MAX / 2, SIZE_MAX};
    for (size_t i = 0; i < 3; i++) {
        errno = 0;
        cr_assert(gc_realloc(object, too_much[i], NULL) == NULL && errno == ENOMEM);
        assert_reported(GC_ERR_NO_MEMORY, "gc_realloc", "");
    }
    gc_collect();
    assert_equal(gc_size(object), size);
    assert_equal(list_length(object), 2);
}

EveryModeTest(realloc, doubling_leaves_no_more_than_a_constant_factor_behind, "") {
    char *buffer = gc_malloc(1, NULL, NULL);
    for (size_t size = 2; size <= 32 * MIB; size *= 2) {
        buffer = gc_realloc(buffer, size, NULL);
        buffer[size - 1] = 1;
        assert_at_most(gc_stats().committed_bytes, 3 * size + 8 * MIB);
    }
}

HeapTest(realloc, a_buffer_that_swings_in_size_does_not_grow_the_heap, "") {
    void *buffer = gc_malloc(1, NULL, NULL);
    for (size_t i = 0; i < 50000; i++) {
        buffer = gc_realloc(buffer, i % 2 == 0 ? 4000 : 100, NULL);
    }
    assert_at_most(gc_stats().committed_bytes, 16 * MIB);
}

EverySliceTest(realloc, may_move_objects_during_a_major, "") {
    enum { LENGTH = 8 };
    node *head = list_new(GC_ROOT, LENGTH);
    interrupt_major();
    for (node **at = &head; *at != NULL; at = &(*at)->next) {
        *at = gc_realloc(*at, (*at)->id % 2 == 0 ? 300 : 100000, NULL);
    }
    finish_major();
    assert_equal(list_length(head), LENGTH);
    run_sliced_major();
    assert_equal(list_length(head), LENGTH);
    cut(GC_ROOT, head);
    gc_collect();
    assert_equal(object_count() + gc_stats().bytes, 0);
}

EveryModeTest(clone, copies_the_bytes_that_fit_and_is_held_by_the_scope, "") {
    char *original = gc_strdup("0123456789012345678901234567890123456789", GC_ROOT);
    const char *shorter = gc_clone(original, 4);
    const char *longer = gc_clone(original, 100000);
    gc_collect();
    cr_assert(memcmp(shorter, "0123", 4) == 0);
    cr_assert_str_eq(longer, original);
    assert_at_least(gc_size(longer), 100000);
    gc_scope_clear();
    gc_collect();
    assert_equal(object_count(), 1);
}

HeapTest(realloc, leaves_its_old_address_to_the_next_object, "auto=off") {
    void *const first = gc_malloc(20000, GC_ROOT, NULL);
    gc_link(first, NULL, node_new(NULL));
    void *const moved = gc_realloc(first, 6000000, NULL);
    void *const second = gc_malloc(20000, GC_ROOT, NULL);
    const node *const child = node_new(second);
    cut(GC_ROOT, moved);
    gc_scope_clear();
    gc_collect();
    cr_assert(alive(child));
    assert_equal(object_count(), 2);
}

EveryModeTest(clone, has_links_of_its_own_to_the_same_children, "") {
    for (size_t width = 1; width < 5000; width = width * 2 + 1) {
        node *original = fan_new(GC_ROOT, width);
        node *twice = original->next;
        gc_link(original, NULL, twice);
        node *copy = gc_clone(original, sizeof *copy);
        cut(GC_ROOT, original);
        make_old();
        cut(copy, twice);
        gc_collect();
        assert_equal(object_count(), 1 + width);
        cut(copy, twice);
        gc_collect();
        assert_equal(object_count(), width);
        gc_scope_clear();
    }
}

EveryModeTest(clone, has_the_same_finalizer, "") {
    gc_clone(gc_malloc(8, GC_ROOT, count_finalized), 8);
    gc_scope_clear();
    gc_collect();
    assert_equal(finalized_count, 1);
}

EveryTenureTest(clone, does_not_inherit_the_age, "auto=off") {
    skip_if_background("the library's thread may run a minor at any moment");
    node *original = list_new(GC_ROOT, 2);
    make_old();
    const node *copy = gc_clone(original, sizeof *copy);
    assert_equal(gc_age(copy), 0);
    cr_assert(!gc_is_old(copy));
}

EverySliceTest(clone, keeps_the_children_of_an_original_that_dies_during_a_major, "") {
    node *original = list_new(GC_ROOT, 12);
    interrupt_major();
    const node *copy = gc_clone(original, sizeof *copy);
    cut(original, original->next);
    cut(GC_ROOT, original);
    finish_major();
    make_old();
    assert_equal(list_length(copy), 12);
}
