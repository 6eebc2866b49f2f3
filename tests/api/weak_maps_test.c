#include "support/heap_test.h"

#include <string.h>

HeapTest(weak_maps, put_replaces_and_null_removes, "") {
    gc_weak_map *map = gc_weak_map_new(NULL);
    node *first = node_new(NULL);
    node *second = node_new(GC_ROOT);
    cr_assert(gc_weak_map_get(map, "k", 1) == NULL);
    assert_equal(gc_weak_map_put(map, "k", 1, first), GC_OK);
    assert_equal(gc_weak_map_put(map, "k", 1, second), GC_OK);
    assert_equal(gc_weak_map_count(map), 1);
    cr_assert(gc_weak_map_get(map, "k", 1) == second);
    assert_equal(gc_weak_map_put(map, "k", 1, NULL), GC_OK);
    assert_equal(gc_weak_map_put(map, "absent", 6, NULL), GC_OK);
    cr_assert(gc_weak_map_get(map, "k", 1) == NULL);
    assert_equal(gc_weak_map_count(map), 0);
}

EveryModeTest(weak_maps, the_death_of_a_replaced_value_leaves_the_entry, "") {
    gc_weak_map *map = gc_weak_map_new(GC_ROOT);
    node *kept = node_new(GC_ROOT);
    gc_weak_map_put(map, "k", 1, node_new(NULL));
    gc_scope_clear();
    gc_weak_map_put(map, "k", 1, kept);
    gc_collect_minor();
    gc_collect();
    cr_assert(gc_weak_map_get(map, "k", 1) == kept);
}

HeapTest(weak_maps, keys_are_copied_byte_strings, "") {
    gc_weak_map *map = gc_weak_map_new(NULL);
    static const size_t LENGTHS[] = {0, 1, 2, 7, 8, 9, 100, 100000};
    static char key[100000];
    node *values[8];
    for (size_t i = 0; i < 8; i++) {
        gc_weak_map_put(map, key, LENGTHS[i], values[i] = node_new(NULL));
    }
    memset(key, 'x', sizeof key);
    cr_assert(gc_weak_map_get(map, key, 8) == NULL);
    memset(key, 0, sizeof key);
    for (size_t i = 0; i < 8; i++) {
        cr_assert(gc_weak_map_get(map, key, LENGTHS[i]) == values[i]);
    }
    cr_assert(gc_weak_map_get(map, NULL, 0) == values[0]);
}

EveryModeTest(weak_maps, lose_exactly_the_dead_values, "") {
    enum { COUNT = 6000 };
    gc_weak_map *map = gc_weak_map_new(GC_ROOT);
    for (size_t i = 0; i < COUNT; i++) {
        node *value = node_new(i % 3 == 0 ? GC_ROOT : NULL);
        value->id = i;
        gc_weak_map_put(map, &i, sizeof i, value);
    }
    gc_scope_clear();
    gc_collect();
    assert_equal(gc_weak_map_count(map), COUNT / 3);
    for (size_t i = 0; i < COUNT; i++) {
        const node *value = gc_weak_map_get(map, &i, sizeof i);
        cr_assert(i % 3 == 0 ? alive(value) && value->id == i : value == NULL);
    }
}

EveryModeTest(weak_maps, one_value_may_be_under_many_keys_and_in_many_maps, "") {
    gc_weak_map *maps[] = {gc_weak_map_new(GC_ROOT), gc_weak_map_new(GC_ROOT), gc_weak_map_new(NULL)};
    node *value = node_new(GC_ROOT);
    for (size_t i = 0; i < 300; i++) {
        gc_weak_map_put(maps[i % 3], &i, sizeof i, value);
    }
    gc_scope_clear();
    gc_collect();
    assert_equal(gc_weak_map_count(maps[0]) + gc_weak_map_count(maps[1]), 200);
    cut(GC_ROOT, value);
    gc_collect();
    assert_equal(gc_weak_map_count(maps[0]) + gc_weak_map_count(maps[1]), 0);
}

EveryModeTest(weak_maps, the_scope_holds_what_a_read_returns, "auto=off") {
    gc_weak_map *map = gc_weak_map_new(GC_ROOT);
    gc_weak_map_put(map, "a", 1, node_new(NULL));
    gc_scope_clear();
    uint64_t iter = 0;
    const node *by_next = gc_weak_map_next(map, &iter, NULL, NULL);
    gc_enter();
    gc_weak_map_put(map, "b", 1, node_new(NULL));
    gc_leave();
    const node *by_get = gc_weak_map_get(map, "b", 1);
    gc_collect();
    cr_assert(alive(by_next) && alive(by_get));
}

EveryModeTest(weak_maps, iteration_yields_each_entry_that_stays_once, "") {
    enum { STAYING = 500 };
    gc_weak_map *map = gc_weak_map_new(GC_ROOT);
    unsigned seen[STAYING] = {0};
    size_t next_key = 0;
    for (; next_key < 2 * STAYING; next_key++) {
        node *value = node_new(GC_ROOT);
        value->id = next_key;
        gc_weak_map_put(map, &next_key, sizeof next_key, value);
    }
    uint64_t iter = 0;
    const void *key = NULL;
    size_t length = 0;
    size_t steps = 0;
    for (const node *value = NULL; (value = gc_weak_map_next(map, &iter, &key, &length)) != NULL; steps++) {
        cr_assert(length == sizeof value->id && memcmp(key, &value->id, length) == 0);
        if (value->id < STAYING) {
            seen[value->id]++;
        }
        const size_t leaving = STAYING + steps;
        gc_weak_map_put(map, &leaving, sizeof leaving, NULL);
        for (int i = 0; steps < 300 && i < 20; i++, next_key++) {
            node *added = node_new(NULL);
            added->id = next_key;
            gc_weak_map_put(map, &next_key, sizeof next_key, added);
        }
        if (steps % 200 == 199) {
            gc_scope_clear();
            gc_collect();
        }
    }
    for (size_t i = 0; i < STAYING; i++) {
        assert_equal(seen[i], 1);
    }
}

EveryModeTest(weak_maps, dead_entries_and_dead_maps_give_their_memory_back, "") {
    gc_weak_map *map = gc_weak_map_new(GC_ROOT);
    size_t key[64] = {0};
    for (; key[0] < 100000; key[0]++) {
        GC_SCOPE;
        gc_weak_map_put(key[0] % 2 == 0 ? map : gc_weak_map_new(NULL), key, sizeof key, node_new(NULL));
    }
    gc_collect();
    gc_trim();
    assert_at_most(gc_stats().committed_bytes, 8 * MIB);
}

EverySliceTest(weak_maps, a_put_during_a_major_outlives_the_old_value, "") {
    gc_weak_map *map = gc_weak_map_new(GC_ROOT);
    for (size_t i = 0; i < 8; i++) {
        gc_weak_map_put(map, &i, sizeof i, ring_new(NULL, 2));
    }
    make_old();
    gc_scope_clear();
    interrupt_major();
    const node *values[8];
    for (size_t i = 0; i < 8; i++) {
        if (i % 2 == 0) {
            gc_weak_map_put(map, &i, sizeof i, ring_new(GC_ROOT, 2));
        }
        values[i] = gc_weak_map_get(map, &i, sizeof i);
    }
    finish_major();
    for (size_t i = 0; i < 8; i++) {
        cr_assert(gc_weak_map_get(map, &i, sizeof i) == values[i]);
        cr_assert(values[i] == NULL ? i % 2 == 1 : list_length(values[i]) == 2);
    }
}
