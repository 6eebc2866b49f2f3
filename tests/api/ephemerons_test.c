#include "support/heap_test.h"

EveryModeTest(ephemerons, put_replaces_and_null_removes, "") {
    gc_ephemerons *table = gc_ephemerons_new(GC_ROOT);
    node *key = node_new(GC_ROOT);
    cr_assert(gc_ephemerons_get(table, key) == NULL);
    assert_equal(gc_ephemerons_put(table, key, node_new(NULL)), GC_OK);
    node *second = node_new(NULL);
    assert_equal(gc_ephemerons_put(table, key, second), GC_OK);
    gc_scope_clear();
    gc_collect();
    assert_equal(object_count(), 3);
    assert_equal(gc_ephemerons_count(table), 1);
    cr_assert(gc_ephemerons_get(table, key) == second);
    assert_equal(gc_ephemerons_put(table, key, NULL), GC_OK);
    assert_equal(gc_ephemerons_put(table, key, NULL), GC_OK);
    assert_equal(gc_ephemerons_count(table), 0);
    gc_collect();
    cr_assert(alive(second), "the scope holds what was read");
    gc_scope_clear();
    gc_collect();
    assert_equal(object_count(), 2);
}

EveryModeTest(ephemerons, a_value_needs_both_its_key_and_the_table, "") {
    for (int table_dies = 0; table_dies < 2; table_dies++) {
        void *table = gc_ephemerons_new(GC_ROOT);
        void *key = node_new(GC_ROOT);
        node *value = list_new(NULL, 3);
        gc_ephemerons_put(table, key, value);
        gc_scope_clear();
        make_old();
        gc_collect();
        assert_equal(list_length(value), 3);
        cut(GC_ROOT, table_dies ? table : key);
        gc_collect();
        assert_equal(object_count(), 1);
        cut(GC_ROOT, table_dies ? key : table);
    }
}

EveryModeTest(ephemerons, a_value_that_links_its_key_or_table_holds_neither, "") {
    gc_ephemerons *table = gc_ephemerons_new(GC_ROOT);
    node *value = node_new(NULL);
    gc_ephemerons_put(table, node_new(value), value);
    node *itself = node_new(NULL);
    gc_ephemerons_put(table, itself, itself);
    gc_ephemerons *dying = gc_ephemerons_new(NULL);
    gc_ephemerons_put(dying, table, dying);
    gc_scope_clear();
    gc_collect();
    assert_equal(gc_ephemerons_count(table), 0);
    assert_equal(object_count(), 1);
}

EveryModeTest(ephemerons, a_value_may_be_the_next_table, "") {
    node *key = node_new(GC_ROOT);
    gc_ephemerons *table = gc_ephemerons_new(GC_ROOT);
    for (int i = 0; i < 10; i++) {
        gc_ephemerons *next = gc_ephemerons_new(NULL);
        gc_ephemerons_put(table, key, next);
        table = next;
    }
    gc_scope_clear();
    make_old();
    gc_collect();
    assert_equal(object_count(), 12);
}

/* Each of the table, the key and the value is made old in turn, in every combination. */
EveryTenureTest(ephemerons, minors_keep_a_value_whatever_the_ages, "auto=off") {
    for (unsigned old = 0; old < 8; old++) {
        gc_ephemerons *table = (old & 1) ? gc_ephemerons_new(NULL) : NULL;
        node *key = (old & 2) ? node_new(NULL) : NULL;
        node *value = (old & 4) ? list_new(NULL, 3) : NULL;
        make_old();
        table = table != NULL ? table : gc_ephemerons_new(NULL);
        key = key != NULL ? key : node_new(NULL);
        value = value != NULL ? value : list_new(NULL, 3);
        gc_ephemerons_put(table, key, value);
        gc_link(GC_ROOT, NULL, table);
        gc_link(GC_ROOT, NULL, key);
        gc_scope_clear();
        make_old();
        make_old();
        assert_equal(list_length(value), 3);
        cr_assert(gc_ephemerons_get(table, key) == value);
    }
}

EveryTenureTest(ephemerons, a_minor_removes_a_dead_young_key_from_an_old_table, "auto=off") {
    skip_if_shared("a key turns old as soon as a table names it");
    gc_ephemerons *table = gc_ephemerons_new(GC_ROOT);
    make_old();
    node *value = node_unheld();
    gc_ephemerons_put(table, node_new(value), value);
    gc_collect_minor();
    assert_equal(gc_ephemerons_count(table), 0);
    assert_equal(object_count(), 1);
}

static gc_ephemerons *properties;

static void read_own_property(void *object) {
    assert_equal(list_length(gc_ephemerons_get(properties, object)), 3);
    finalized_count++;
}

EveryModeTest(ephemerons, a_key_stays_until_its_object_is_reclaimed, "") {
    stop_background_freeing("it looks at the object after its finalizer");
    /* In a shared heap the key is old at once, so a minor finds it only by early freeing. */
    const bool minor_finds_it = gc_get_option(GC_OPT_MODE) == GC_GENERATIONAL &&
                                (!heap_is_shared() || gc_get_option(GC_OPT_EARLY_FREE));
    properties = gc_ephemerons_new(GC_ROOT);
    for (size_t round = 1; round <= 2; round++) {
        gc_ephemerons_put(properties, gc_malloc(8, NULL, read_own_property), list_new(NULL, 3));
        gc_scope_clear();
        if (round == 1 && minor_finds_it) {
            gc_collect_minor();
        } else {
            gc_collect();
        }
        assert_equal(finalized_count, round);
        assert_equal(gc_ephemerons_count(properties), 1);
        gc_collect();
        assert_equal(gc_ephemerons_count(properties), 0);
    }
}

EveryModeTest(ephemerons, the_scope_holds_the_key_and_value_that_iteration_returns, "") {
    stop_background_freeing("the entry is read while it is unreachable");
    gc_ephemerons *table = gc_ephemerons_new(GC_ROOT);
    gc_ephemerons_put(table, node_new(NULL), node_new(NULL));
    gc_scope_clear();
    uint64_t iter = 0;
    void *key = NULL;
    const node *value = gc_ephemerons_next(table, &iter, &key);
    cr_assert(gc_ephemerons_next(table, &iter, NULL) == NULL);
    cut(GC_ROOT, table);
    gc_collect();
    cr_assert(alive(key) && alive(value));
}

EveryModeTest(ephemerons, iteration_yields_each_entry_that_stays_once, "") {
    enum { STAYING = 500 };
    gc_ephemerons *table = gc_ephemerons_new(GC_ROOT);
    node *keys[2 * STAYING];
    unsigned seen[STAYING] = {0};
    for (size_t i = 0; i < 2 * STAYING; i++) {
        keys[i] = node_new(GC_ROOT);
        keys[i]->next = node_new(NULL);
        keys[i]->id = i + 1;
        gc_ephemerons_put(table, keys[i], keys[i]->next);
    }
    uint64_t iter = 0;
    void *found = NULL;
    size_t steps = 0;
    for (const node *value = NULL; (value = gc_ephemerons_next(table, &iter, &found)) != NULL; steps++) {
        node *key = found;
        cr_assert(key->next == value);
        if (key->id >= 1 && key->id <= STAYING) {
            seen[key->id - 1]++;
            gc_realloc(key, 200, NULL);
        }
        gc_ephemerons_put(table, keys[STAYING + steps % STAYING], NULL);
        for (int i = 0; steps < 300 && i < 20; i++) {
            node *added = list_new(NULL, 2);
            gc_ephemerons_put(table, added, added->next);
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

EverySliceTest(ephemerons, may_change_during_a_major, "") {
    gc_ephemerons *table = gc_ephemerons_new(GC_ROOT);
    node *keys = list_new(GC_ROOT, 6);
    for (node *key = keys->next; key != NULL; key = key->next) {
        gc_ephemerons_put(table, key, list_new(NULL, 2));
    }
    gc_scope_clear();
    interrupt_major();
    for (node *key = keys; key->next != NULL; key = key->next) {
        gc_ephemerons_put(table, key, gc_ephemerons_get(table, key->next));
        gc_ephemerons_put(table, key->next, list_new(NULL, 2));
    }
    gc_scope_clear();
    finish_major();
    for (node *key = keys; key != NULL; key = key->next) {
        assert_equal(list_length(gc_ephemerons_get(table, key)), 2);
    }
}

EverySliceTest(ephemerons, iteration_during_a_major_yields_only_sound_entries, "") {
    gc_ephemerons *table = gc_ephemerons_new(GC_ROOT);
    for (int i = 0; i < 5; i++) {
        gc_ephemerons_put(table, ring_new(NULL, 2), list_new(NULL, 2));
    }
    make_old();
    gc_scope_clear();
    interrupt_major();
    void *keys[6];
    const node *values[6];
    size_t count = 0;
    uint64_t iter = 0;
    while ((values[count] = gc_ephemerons_next(table, &iter, &keys[count])) != NULL) {
        assert_at_most(++count, 5);
    }
    finish_major();
    for (size_t i = 0; i < count; i++) {
        assert_equal(list_length(keys[i]) + list_length(values[i]), 4);
        cr_assert(gc_ephemerons_get(table, keys[i]) == values[i]);
    }
}
