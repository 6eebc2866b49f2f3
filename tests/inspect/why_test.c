#include "capture.h"

#include <string.h>

#define LABELS "labels=on,auto=off"

EveryModeTest(why, gives_a_shortest_chain, LABELS) {
    node *const target = named("target", named("far", named("detour", GC_ROOT)));
    node *const near = named("near", GC_ROOT);
    make_old();
    gc_link(near, NULL, target);
    assert_says(why(target), "target 0x", "held by the root", "-> near", "old", "-> target");
    assert_equal(occurrences(why(target), "->"), 2);
    cut(near, target);
    assert_says(why(target), "-> detour", "-> far", "-> target");
}

EveryModeTest(why, names_the_scope_even_when_it_is_packed, LABELS) {
    const node *const outermost = node_new(NULL);
    gc_enter();
    const node *const early = node_new(NULL);
    gc_enter();
    for (int i = 0; i < 3000; i++) {
        node_new(NULL);
    }
    gc_enter();
    const node *const late = node_new(NULL);
    assert_says(why(outermost), "scope at depth 0:");
    assert_says(why(early), "scope at depth 1:");
    assert_says(why(late), "scope at depth 3:");
    gc_unwind(0);
    assert_says(why(early), "is unreachable: ");
}

EveryModeTest(why, names_a_parked_stack, LABELS) {
    gc_stack *const stack = gc_stack_new();
    gc_stack_use(stack);
    gc_enter();
    const node *const held = node_new(NULL);
    gc_stack_use(NULL);
    char expected[64];
    snprintf(expected, sizeof expected, "depth 1 of the stack %p", (void *)stack);
    assert_says(why(held), expected);
    gc_stack_free(stack);
    assert_says(why(held), "is unreachable: ");
}

EveryModeTest(why, names_a_handle_until_it_is_released_from_elsewhere, LABELS) {
    node *const held = node_unheld();
    gc_handle *const handle = gc_hold(held, "timer\n7");
    assert_says(why(held), "the handle \"timer\\x0a7\"");
    gc_heap *const heap = gc_heap_use(NULL);
    gc_release(handle);
    gc_heap_use(heap);
    assert_says(why(held), "is unreachable: ");
}

static void explain_itself(void *object) {
    assert_says(why(object), "finalizer that is running");
    finalized_count++;
}

EveryModeTest(why, follows_an_object_through_its_finalizer, LABELS ",finalizers=manual") {
    node *const owner = named("owner", GC_ROOT);
    const node *const part = named("part", owner);
    gc_set_finalizer(owner, explain_itself);
    cut(GC_ROOT, owner);
    assert_says(why(part), "unreachable, but kept for a finalizer", "-> owner", "-> part");
    gc_collect();
    assert_says(why(part), "held by a finalizer that waits", "-> owner", "-> part");
    gc_run_finalizers(0);
    assert_equal(finalized_count, 1);
    assert_says(why(part), "is unreachable: ");
}

EveryModeTest(why, blames_freezing_only_when_nothing_else_holds, LABELS) {
    node *const parent = named("parent", GC_ROOT);
    const node *const child = named("child", parent);
    gc_freeze();
    assert_says(why(child), "the root", "-> parent", "-> child");
    cut(GC_ROOT, parent);
    assert_says(why(child), "gc_freeze");
}

EveryModeTest(why, weak_references_hold_nothing, LABELS) {
    node *const target = node_unheld();
    gc_link(gc_weak_table(GC_ROOT), NULL, target);
    gc_weak_ref_new(target, GC_ROOT);
    gc_weak_map_put(gc_weak_map_new(GC_ROOT), "k", 1, target);
    gc_scope_clear();
    assert_says(why(target), "is unreachable: ");
}

EveryModeTest(why, an_ephemeron_needs_its_key_and_its_table, LABELS) {
    node *const holder = named("holder", node_new(GC_ROOT));
    gc_ephemerons *const table = gc_ephemerons_new(GC_ROOT);
    node *const key = named("key", holder);
    node *const value = node_unheld();
    gc_ephemerons_put(table, key, value);
    gc_scope_clear();
    assert_says(why(value), "-> holder", "-> key", "its value in ephemeron table");
    cut(holder, key);
    assert_says(why(value), "is unreachable: ");
    gc_link(GC_ROOT, NULL, key);
    cut(GC_ROOT, table);
    assert_says(why(value), "is unreachable: ");
    gc_link(named("deeper", holder), NULL, table);
    assert_says(why(value), "-> deeper", "-> ephemeron table", "the value of the key key");
}

HeapTest(why, shortens_only_a_long_chain, LABELS) {
    node *last = node_new(GC_ROOT);
    for (size_t length = 2; length <= 1000; length++) {
        last = node_new(last);
        if (length == 101) {
            assert_equal(occurrences(why(last), "->"), 101);
        }
    }
    gc_label(last, "last");
    assert_says(why(last), "... 900 more objects", "-> last");
    assert_equal(occurrences(why(last), "->"), 100);
}

HeapTest(why, shows_the_address_that_the_program_has_now, LABELS) {
    void *const moved = gc_realloc(named("moved", GC_ROOT), 100000, NULL);
    gc_set_external(moved, 77);
    char expected[64];
    snprintf(expected, sizeof expected, "-> moved %p", moved);
    assert_says(why(moved), expected, "and 77 external");
}
