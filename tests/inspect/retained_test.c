/* The second table of gc_census: what each holder retains. */
#include "capture.h"

#include <stdlib.h>

static census_row retained_by(const char *format, const void *first, const void *second) {
    char holder[200];
    snprintf(holder, sizeof holder, format, first, second);
    return row_of(census(), holder);
}

static node *chain_of(const char *label, size_t length) {
    return gc_label(list_new(NULL, length), label);
}

EveryModeTest(retained, names_each_root_label_and_scope_largest_first, "labels=on,auto=off") {
    static node *global;
    gc_enter();
    node *const cache = chain_of("cache", 50);
    gc_link(GC_ROOT, NULL, cache);
    gc_link(GC_ROOT, NULL, cache);
    gc_set_external(cache, 7000);
    gc_assign(&global, chain_of("config", 30));
    gc_handle *const timers[] = {gc_hold(chain_of("a", 20), "timer"), gc_hold(chain_of("b", 20), "timer")};
    gc_handle *const socket = gc_hold(chain_of("c", 10), "a socket with a long label");
    node *const common = chain_of("common", 7);
    gc_store(cache, other, common);
    gc_store(global, other, common);
    gc_leave();
    chain_of("outer", 2);
    gc_enter();
    chain_of("inner", 5);

    assert_says(census(), "(total)", "retained only by", "-> cache", "\"timer\"", "-> config", "a socket",
                "depth 1", "depth 0", "(several holders)");
    const census_row of_cache = retained_by("the root -> cache %p", cache, NULL);
    assert_equal(of_cache.objects, 50);
    assert_equal(of_cache.bytes, 50 * gc_size(cache));
    assert_equal(of_cache.external, 7000);
    assert_equal(retained_by("the field at %p, outside the heap, which gc_assign made a root -> config %p",
                             (void *)&global, global)
                     .objects,
                 30);
    assert_equal(row_of(census(), "the handle \"timer\"").objects, 40);
    assert_equal(row_of(census(), "the handle \"a socket with a long label\"").objects, 10);
    assert_equal(row_of(census(), "the scope at depth 1").objects, 5);
    assert_equal(row_of(census(), "the scope at depth 0").objects, 2);
    assert_equal(row_of(census(), "(several holders)").objects, 7);

    gc_release(timers[0]);
    assert_equal(row_of(census(), "the handle \"timer\"").objects, 20);
    gc_release(timers[1]);
    gc_release(socket);
    gc_assign(&global, NULL);
    gc_leave();
    assert_equal(retained_by("the root -> cache %p", cache, NULL).objects, 57);
}

EveryModeTest(retained, counts_the_value_of_an_ephemeron_with_its_key_and_no_weak_entry, "auto=off") {
    gc_enter();
    node *const key = node_new(NULL);
    gc_handle *const handle = gc_hold(key, "key");
    gc_ephemerons_put(gc_ephemerons_new(GC_ROOT), key, list_new(NULL, 9));
    gc_weak_ref_new(key, GC_ROOT);
    gc_leave();
    assert_equal(row_of(census(), "the handle \"key\"").objects, 10);
    gc_release(handle);
}

EveryModeTest(retained, counts_what_is_frozen_with_any_other_holder, "auto=off") {
    gc_enter();
    node *const cache = node_new(NULL);
    gc_handle *const handle = gc_hold(cache, "cache");
    list_new(NULL, 3);
    gc_freeze();
    gc_store(cache, next, list_new(NULL, 9));
    gc_leave();
    assert_equal(row_of(census(), "the handle \"cache\"").objects, 10);
    assert_equal(
        row_of(census(), "the heap, for good (gc_freeze, or a link that could not be recorded)").objects, 3);
    assert_equal(row_of(census(), "(several holders)").objects, 0);
    gc_release(handle);
}

EveryModeTest(retained, is_what_dies_when_the_holder_lets_go, "auto=off") {
    enum { NODES = 120, HOLDERS = 8 };
    unsigned seed = 1;
    for (int graph = 0; graph < 20; graph++) {
        gc_enter();
        node *nodes[NODES];
        for (size_t i = 0; i < NODES; i++) {
            nodes[i] = node_new(NULL);
        }
        for (size_t i = 0; i < NODES + NODES / 2; i++) {
            node *const parent = nodes[rand_r(&seed) % NODES];
            gc_link(parent, NULL, nodes[rand_r(&seed) % NODES]);
        }
        gc_handle *handles[HOLDERS];
        for (int i = 0; i < HOLDERS; i++) {
            handles[i] = gc_hold(nodes[rand_r(&seed) % NODES], (char[]){(char)('a' + i), '\0'});
        }
        gc_leave();
        gc_collect();
        for (int i = 0; i < HOLDERS; i++) {
            const size_t retained =
                retained_by("the handle \"%s\"", (char[]){(char)('a' + i), '\0'}, NULL).objects;
            const uint64_t before = object_count();
            gc_release(handles[i]);
            gc_collect();
            assert_equal(before - object_count(), retained);
        }
    }
}
