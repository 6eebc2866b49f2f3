#include "support/heap_test.h"

#include <stdlib.h>

EveryModeTest(links, replace_one_child_with_another, "") {
    node *parent = node_new(GC_ROOT);
    node *prev = node_new(parent);
    node *now = node_new(NULL);
    assert_equal(gc_link(parent, prev, now), GC_OK);
    gc_scope_clear();
    gc_collect();
    cr_assert(!alive(prev) && alive(now));
}

EveryModeTest(links, the_scope_holds_prev, "") {
    node *parent = node_new(GC_ROOT);
    for (int old = 0; old < 2; old++) {
        node *child = list_new(parent, 3);
        if (old) {
            make_old();
        }
        gc_enter();
        gc_link(parent, child, NULL);
        make_old();
        gc_collect();
        assert_equal(list_length(child), 3);
        gc_leave();
        gc_collect();
        assert_equal(object_count(), 1);
    }
}

EveryModeTest(links, nulls_are_skipped_and_equal_ends_change_nothing, "") {
    node *parent = node_new(GC_ROOT);
    node *linked = node_new(parent);
    node *unlinked = node_new(NULL);
    assert_equal(gc_link(parent, NULL, NULL), GC_OK);
    assert_equal(gc_link(parent, linked, linked), GC_OK);
    assert_equal(gc_link(parent, unlinked, unlinked), GC_OK);
    gc_scope_clear();
    gc_collect();
    cr_assert(alive(linked) && !alive(unlinked));
    cut(parent, linked);
    gc_collect();
    cr_assert(!alive(linked));
}

EveryModeTest(links, a_null_parent_and_gc_root_are_the_same_root, "") {
    node *first = node_new(GC_ROOT);
    node *second = node_new(NULL);
    gc_link(NULL, NULL, second);
    gc_scope_clear();
    gc_collect();
    cr_assert(alive(first) && alive(second));
    cut(NULL, first);
    cut(GC_ROOT, second);
    gc_collect();
    assert_equal(object_count(), 0);
}

EveryModeTest(links, are_counted, "") {
    node *parent = node_new(GC_ROOT);
    for (size_t count = 1; count < 600; count += 1 + count / 3) {
        node *child = node_new(parent);
        for (size_t i = 1; i < count; i++) {
            gc_link(parent, NULL, child);
        }
        make_old();
        for (size_t i = 1; i < count; i++) {
            cut(parent, child);
        }
        make_old();
        gc_collect();
        cr_assert(alive(child));
        cut(parent, child);
        gc_collect();
        cr_assert(!alive(child));
    }
}

EveryModeTest(links, a_child_lives_while_any_parent_does, "") {
    node *first = node_new(GC_ROOT);
    node *second = node_new(GC_ROOT);
    node *child = node_new(first);
    gc_link(second, NULL, child);
    cut(GC_ROOT, first);
    gc_collect();
    cr_assert(alive(child));
    cut(GC_ROOT, second);
    gc_collect();
    assert_equal(object_count(), 0);
}

EveryModeTest(links, cycles_and_self_links_die, "") {
    for (size_t length = 1; length < 5; length++) {
        node *ring = ring_new(GC_ROOT, length);
        gc_collect();
        assert_equal(list_length(ring), length);
        cut(GC_ROOT, ring);
        gc_collect();
        assert_equal(object_count(), 0);
    }
}

static void remove_every_other_child_then_the_rest(size_t width, bool old_parent) {
    node *parent = node_new(GC_ROOT);
    if (old_parent) {
        make_old();
    }
    node **children = calloc(width, sizeof(node *));
    for (size_t i = 0; i < width; i++) {
        children[i] = node_new(parent);
    }
    for (size_t i = 0; i < width; i += 2) {
        cut(parent, children[i]);
    }
    gc_collect();
    for (size_t i = 0; i < width; i++) {
        assert_equal(alive(children[i]), i % 2);
    }
    for (size_t i = 1; i < width; i += 2) {
        cut(parent, children[i]);
    }
    gc_collect();
    assert_equal(object_count(), 1);
    cut(GC_ROOT, parent);
    gc_collect();
    free(children);
}

EveryModeTest(links, parents_of_any_width_keep_exactly_their_children, "") {
    for (size_t width = 1; width < 20000; width += 1 + (width < 40 ? 0 : width)) {
        remove_every_other_child_then_the_rest(width, false);
        remove_every_other_child_then_the_rest(width, true);
    }
}

EveryModeTest(links, join_objects_of_any_size, "") {
    void *parent = GC_ROOT;
    void *head = NULL;
    for (size_t i = 0; i < 20; i++) {
        parent = gc_malloc(i % 3 == 0 ? 0 : i * 40000, parent, NULL);
        head = head == NULL ? parent : head;
    }
    make_old();
    gc_collect();
    assert_equal(object_count(), 20);
    cut(GC_ROOT, head);
    gc_collect();
    assert_equal(object_count(), 0);
}

EveryModeTest(links, store_links_and_assigns, "") {
    node *owner = node_new(GC_ROOT);
    gc_store(owner, next, node_new(NULL));
    const node *first = owner->next;
    gc_store(owner, next, node_new(NULL));
    gc_store(owner, next, owner->next);
    gc_scope_clear();
    gc_collect();
    cr_assert(!alive(first) && alive(owner->next));
    gc_store(owner, next, NULL);
    gc_scope_clear();
    gc_collect();
    cr_assert(owner->next == NULL);
    assert_equal(object_count(), 1);
}

typedef struct {
    node *slots[2];
} pair;

static unsigned evaluation_order;

static void *evaluate(unsigned digit, void *value) {
    evaluation_order = evaluation_order * 10 + digit;
    return value;
}

HeapTest(links, store_evaluates_each_argument_once_and_the_value_first, "") {
    pair *owner = gc_new(pair);
    node *value = node_new(NULL);
    size_t index = 0;
    gc_store((pair *)evaluate(2, owner), slots[index++], evaluate(1, value));
    assert_equal(evaluation_order, 12);
    assert_equal(index, 1);
    cr_assert(owner->slots[0] == value && owner->slots[1] == NULL);
}

static node *store_and_make_another(node *owner) {
    gc_store(owner, next, node_new(NULL));
    return node_new(NULL);
}

HeapTest(links, store_sees_a_field_that_its_value_changed, "") {
    node *owner = node_new(GC_ROOT);
    gc_store(owner, next, store_and_make_another(owner));
    gc_scope_clear();
    gc_collect();
    assert_equal(object_count(), 2);
    cr_assert(alive(owner->next));
}

EverySliceTest(links, a_child_may_move_between_parents_during_a_major, "") {
    node *first = node_new(GC_ROOT);
    node *last = list_new(GC_ROOT, 12);
    while (last->next != NULL) {
        last = last->next;
    }
    node *to_first = list_new(last, 3);
    node *to_last = list_new(first, 3);
    interrupt_major();
    gc_link(first, to_last, to_first);
    gc_link(last, to_first, to_last);
    gc_scope_clear();
    finish_major();
    assert_equal(list_length(to_first), 3);
    assert_equal(list_length(to_last), 3);
    assert_equal(object_count(), 19);
}

EverySliceTest(links, a_wide_parent_may_change_while_it_is_marked, "") {
    enum { WIDTH = 80 };
    node *parent = node_new(GC_ROOT);
    node *children[WIDTH];
    for (size_t i = 0; i < WIDTH; i++) {
        children[i] = node_new(parent);
    }
    interrupt_major();
    for (size_t i = 0; i < WIDTH; i += 2) {
        cut(parent, children[i]);
        children[i] = node_new(parent);
        node_new(parent);
    }
    finish_major();
    for (size_t i = 0; i < WIDTH; i++) {
        cr_assert(alive(children[i]));
    }
    gc_collect();
    assert_equal(object_count(), 1 + WIDTH + WIDTH / 2);
}

EveryModeTest(links, replacing_a_child_with_itself_holds_nothing, "") {
    node *const parent = node_new(GC_ROOT);
    for (int turn = 0; turn < 2; turn++) {
        node *const child = node_new(parent);
        assert_equal(gc_link(parent, child, child), GC_OK);
        assert_equal(gc_stats().scope_entries, 0);
        cut(parent, child);
        gc_collect();
        assert_equal(object_count(), 1);
    }
}

EveryModeTest(links, storing_what_is_no_object_is_reported_and_drops_the_old_link, "") {
    typedef struct {
        const char *name;
    } person;
    person *const owner = gc_calloc(1, sizeof *owner, GC_ROOT, NULL);
    for (int turn = 0; turn < 2; turn++) {
        gc_enter();
        owner->name = gc_strdup("on the heap", owner);
        gc_store(owner, name, "a literal");
        assert_reported(GC_ERR_POINTER, "gc_link", "not an object");
        cr_assert_str_eq(owner->name, "a literal");
        gc_leave();
        gc_collect();
        assert_equal(object_count(), 1);
    }
}

/* A young parent keeps up to hundreds of links in an array, which becomes a set at the first other change. */
EveryModeTest(links, of_a_parent_that_was_filled_while_young_all_count, "") {
    enum { MOST = 700 };
    static void *children[MOST];
    for (size_t count = 2; count < MOST; count += 1 + count / 4) {
        for (int collections = 0; collections < 3; collections++) {
            void *const parent = gc_malloc(count % 2 ? 16 : 20000, GC_ROOT, NULL);
            for (size_t i = 0; i < count; i++) {
                children[i] = gc_malloc(16, parent, NULL);
            }
            for (int done = 0; done < collections; done++) {
                (done == 0 ? gc_collect_minor : gc_collect)();
            }
            /* A shared heap may also count a cell that a fast path took and then left. */
            if (collections > 0 || !heap_is_shared()) {
                assert_equal(gc_stats().objects, count + 1);
            }
            for (size_t i = 0; i < count; i += 2) {
                cut(parent, children[i]);
            }
            gc_malloc(16, parent, NULL);
            gc_collect();
            assert_equal(gc_stats().objects, count / 2 + 2);
            cut(GC_ROOT, parent);
            gc_collect();
        }
    }
}
