/* Cases that manualgc gets wrong. Its long list and its wide parent are in scale_test.c. */
#include "support/heap_test.h"

HeapTest(manualgc, leave_with_a_plain_zero_at_the_end, "auto=off") {
    gc_enter();
    node *first = node_new(NULL);
    node *second = node_new(NULL);
    node_new(NULL);
    gc_leave(first, second, 0);
    gc_collect();
    cr_assert(alive(first) && alive(second));
    assert_equal(object_count(), 2);
}

/* A shared heap could free a node that nothing holds. */
static node *node_to_keep(void) {
    return heap_is_shared() ? node_new(NULL) : node_unheld();
}

EveryModeTest(manualgc, collect_inside_nested_scopes, "auto=off") {
    for (int holding = 0; holding < 2; holding++) {
        gc_enter();
        make_garbage(1, 8);
        gc_keep(holding ? node_to_keep() : NULL);
        gc_enter();
        gc_keep(holding ? node_to_keep() : NULL);
        gc_collect();
        assert_equal(object_count(), 2 * holding);
        gc_leave(0);
        gc_leave(0);
        gc_collect();
        assert_equal(object_count() + gc_depth(), 0);
    }
}

HeapTest(manualgc, realloc_with_two_parents_a_root_link_and_a_weak_entry, "auto=off") {
    struct gc_weak_table *set = gc_weak_table(GC_ROOT);
    void *parents[] = {node_new(GC_ROOT), node_new(GC_ROOT), NULL};
    node *before = node_new(set);
    for (size_t i = 0; i < 3; i++) {
        gc_link(parents[i], NULL, before);
    }
    node *after = gc_realloc(before, MIB, parents[0]);
    for (size_t i = 0; i < 3; i++) {
        gc_collect();
        cr_assert(alive(after) && gc_weak_next(set, NULL) == after);
        gc_link(parents[i], after, NULL);
        gc_scope_clear();
    }
    gc_collect();
    cr_assert(gc_weak_next(set, NULL) == NULL);
}

HeapTest(manualgc, clone_with_no_children_or_to_a_larger_size, "auto=off") {
    cr_assert(alive(gc_clone(node_new(NULL), sizeof(node))));
    cr_assert(alive(gc_clone(node_new(NULL), 16 * MIB)));
    gc_collect();
    assert_equal(object_count(), 4);
}

HeapTest(manualgc, clone_with_links_pending_in_the_cache, "auto=off") {
    node *original = list_new(GC_ROOT, 2);
    const node *replaced = original->next;
    gc_collect();
    gc_store(original, next, node_new(NULL));
    gc_link(GC_ROOT, original, gc_clone(original, sizeof *original));
    const node *added = original->next;
    gc_scope_clear();
    gc_collect();
    cr_assert(alive(added) && !alive(replaced));
    assert_equal(object_count(), 2);
}

HeapTest(manualgc, a_missing_link_or_a_bad_pointer_does_no_later_harm, "auto=off") {
    node *parent = list_new(GC_ROOT, 3);
    gc_link(parent, parent->next->next, NULL);
    gc_collect();
    assert_equal(claim_errors(GC_ERR_LINK), 1);
    gc_link(parent, NULL, &parent);
    gc_link(parent, NULL, &parent->next->id);
    assert_equal(claim_errors(GC_ERR_POINTER), 2);
    gc_scope_clear();
    gc_collect();
    assert_equal(list_length(parent), 3);
    cut(GC_ROOT, parent);
    gc_collect();
    assert_equal(object_count(), 0);
}

static void read_allocate_and_resurrect(void *object) {
    node *self = object;
    make_garbage(100, sizeof(node));
    assert_equal(list_length(self), 3);
    self->other = list_new(self, 3);
    gc_link(NULL, NULL, self);
}

HeapTest(manualgc, a_finalizer_reads_its_children_allocates_and_resurrects, "auto=off") {
    node *object = list_new(NULL, 3);
    gc_set_finalizer(object, read_allocate_and_resurrect);
    gc_scope_clear();
    gc_collect();
    gc_collect();
    assert_equal(list_length(object) + list_length(object->other), 6);
}

static void change_a_weak_table_during_iteration(size_t staying) {
    enum { MOST = 2000 };
    static node *leaving[MOST];
    struct gc_weak_table *set = gc_weak_table(GC_ROOT);
    node *holder = node_new(GC_ROOT);
    for (size_t i = 0; i < staying; i++) {
        gc_link(set, NULL, leaving[i] = node_new(GC_ROOT));
        gc_link(set, NULL, holder->next = node_new(holder));
        holder->next->other = holder;
        node_new(set);
    }
    int iter = 0;
    size_t steps = 0;
    for (node *member = NULL; (member = gc_weak_next(set, &iter)) != NULL; steps++) {
        if (member->other == holder) {
            assert_equal(member->id++, 0);
            holder->id++;
            gc_link(set, NULL, gc_realloc(member, 500, NULL));
        }
        gc_link(set, leaving[steps * 7 % staying], NULL);
        for (int i = 0; steps < staying && i < 10; i++) {
            node_new(set);
        }
        if (steps % (staying / 3 + 1) == 0) {
            gc_scope_clear();
            gc_collect();
        }
    }
    assert_equal(holder->id, staying);
}

EveryModeTest(manualgc, a_weak_table_changes_during_iteration, "auto=off") {
    change_a_weak_table_during_iteration(2);
    change_a_weak_table_during_iteration(20);
    change_a_weak_table_during_iteration(2000);
}
