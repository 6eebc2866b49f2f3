/* gc_store while the heap lends it a buffer for blind stores. Nothing but the moment of a report may show the
 * difference. A shared heap lends none, so there these tests show that the same stores work without it. */
#include "support/heap_test.h"

extern _Thread_local gengc_mutator *gc_mutator;

enum { STORES_MAX = 10000 };

static bool has_room(void) {
    return gc_mutator->stores.next < gc_mutator->stores.blind_end;
}

/* What gc_store does in an optimised program. */
static void store(void *owner, void *field, const void *now) {
    if (!gengc_try_store(gc_mutator, owner, SIZE_MAX, field, now)) {
        gc_store_at(owner, field, now);
    }
}

/* For a parent that needs more links than it has fields. */
static void store_link(void *parent, void *prev, void *now) {
    store(parent, (void *)&prev, now);
}

static node *old_node(void) {
    node *const made = node_new(GC_ROOT);
    make_old();
    return made;
}

/* Rewires an old node until the buffer is lent, and returns whether it is. No store waits afterwards. */
static bool rewire_until_lent(node *busy) {
    bool was_lent = false;
    for (size_t stores = 0; stores < STORES_MAX && !was_lent; stores += 32) {
        gc_enter();
        was_lent = has_room();
        for (int i = 0; i < 16; i++) {
            store(busy, &busy->next, busy);
            store(busy, &busy->next, NULL);
        }
        gc_leave();
        (void)gc_context();
    }
    return has_room();
}

static void get_buffer(node *busy) {
    cr_assert_eq(rewire_until_lent(busy), !heap_is_shared());
}

/* Only the returned child's link from `parent` holds it, and that link waits in the buffer. */
static node *store_new_child(node *parent) {
    get_buffer(parent);
    const gengc_store_entry *const before = gc_mutator->stores.next;
    gc_enter();
    node *const child = node_new(NULL);
    store(parent, &parent->other, child);
    gc_leave();
    cr_assert_eq(gc_mutator->stores.next, heap_is_shared() ? before : before + 1);
    return child;
}

HeapTest(stores, buffer_is_lent_only_while_old_parents_change, "") {
    node *const busy = old_node();
    cr_assert_not(has_room());
    get_buffer(busy);
    gc_enter();
    for (size_t i = 0; i < 1000; i++) {
        node *const young = node_new(NULL);
        store(young, &young->next, young);
    }
    gc_leave();
    cr_assert_not(has_room());
}

HeapTest(stores, options_for_finding_mistakes_lend_none, "") {
    node *const busy = old_node();
    const char *const options[] = {"verify=on", "verify=off,stress=on", "stress=off,misuse=abort",
                                   "misuse=report,shared=on"};
    get_buffer(busy);
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        cr_assert_eq(gc_configure(options[i]), GC_OK);
        cr_assert_not(has_room(), "%s", options[i]);
        cr_assert_not(rewire_until_lent(busy), "%s", options[i]);
    }
}

HeapTest(stores, every_collection_sees_a_waiting_store, "") {
    void (*const collections[])(void) = {gc_collect_minor, gc_collect, run_sliced_major};
    for (size_t i = 0; i < sizeof collections / sizeof *collections; i++) {
        const node *const child = store_new_child(old_node());
        collections[i]();
        cr_assert(alive(child));
    }
    const node *const child = store_new_child(old_node());
    make_garbage(100000, 64);
    cr_assert(alive(child));
}

HeapTest(stores, scope_of_the_store_holds_what_it_replaced, "") {
    node *const parent = old_node();
    const node *const child = store_new_child(parent);
    get_buffer(parent);
    gc_enter();
    store(parent, &parent->other, NULL);
    gc_enter();
    gc_leave();
    gc_collect();
    cr_assert(alive(child));
    gc_leave();
    gc_collect();
    cr_assert_not(alive(child));
}

HeapTest(stores, no_later_scope_holds_what_it_replaced, "") {
    for (int clears = 0; clears < 2; clears++) {
        node *const parent = old_node();
        const node *const child = store_new_child(parent);
        gc_enter();
        store(parent, &parent->other, NULL);
        if (clears) {
            gc_scope_clear();
        } else {
            gc_leave();
            gc_enter();
        }
        gc_collect();
        cr_assert_not(alive(child));
        gc_leave();
    }
}

static void remove_by_link(node *parent) {
    gc_link(parent, parent->other, NULL);
    parent->other = NULL;
}

static void remove_by_assign(node *parent) {
    gc_assign(&parent->other, NULL);
}

static void remove_by_copy(node *parent) {
    gc_copy((void *)&parent->other, NULL, 1);
}

static void remove_by_exchange(node *parent) {
    gc_exchange(parent, &parent->other, NULL);
}

HeapTest(stores, any_call_may_remove_a_link_that_still_waits, "") {
    void (*const removals[])(node *) = {remove_by_link, remove_by_assign, remove_by_copy, remove_by_exchange};
    for (size_t i = 0; i < sizeof removals / sizeof *removals; i++) {
        node *const parent = old_node();
        const node *const child = store_new_child(parent);
        gc_enter();
        removals[i](parent);
        gc_leave();
        gc_collect();
        cr_assert_not(alive(child), "removal %zu", i);
        assert_no_errors();
    }
}

HeapTest(stores, removal_from_a_young_parent_comes_after_its_waiting_stores, "") {
    void (*const removals[])(node *) = {remove_by_link, remove_by_assign, remove_by_copy, remove_by_exchange};
    node *const busy = old_node();
    for (size_t i = 0; i < sizeof removals / sizeof *removals; i++) {
        get_buffer(busy);
        gc_enter();
        node *const parent = node_new(NULL);
        node *const child = parent->next = node_new(parent);
        store(parent, &parent->next, NULL);
        store(parent, &parent->other, child);
        removals[i](parent);
        gc_leave(parent);
        gc_collect();
        cr_assert_not(alive(child), "removal %zu", i);
        assert_no_errors();
    }
}

HeapTest(stores, object_may_move_or_be_cloned_while_its_store_waits, "") {
    node *const busy = old_node();
    for (int clones = 0; clones < 2; clones++) {
        get_buffer(busy);
        gc_enter();
        (void)gc_realloc(gc_malloc(sizeof(node), NULL, NULL), 500, NULL);
        node *const parent = node_new(NULL);
        node *const child = node_new(NULL);
        store(parent, &parent->next, child);
        gc_link(GC_ROOT, NULL, clones ? gc_clone(parent, 500) : gc_realloc(parent, 500, NULL));
        gc_leave();
        gc_collect();
        cr_assert(alive(child));
    }
}

HeapTest(stores, bad_value_is_reported_later_and_treated_the_same, "") {
    skip_if_shared("no buffer is lent");
    node *const parent = old_node();
    const node *const replaced = store_new_child(parent);
    gc_enter();
    node *const target = node_new(NULL);
    store(parent, &parent->other, (node *)(void *)&target->other);
    gc_leave();
    assert_no_errors();
    gc_collect();
    assert_reported(GC_ERR_POINTER, "gc_link", "now");
    cr_assert_not(alive(replaced));
    cr_assert(alive(target));
}

HeapTest(stores, stale_value_is_reported_by_a_later_call, "") {
    node *const parent = old_node();
    const node *const replaced = store_new_child(parent);
    node *const stale = node_unheld();
    gc_collect_minor();
    gc_enter();
    store(parent, &parent->other, stale);
    gc_leave();
    gc_collect();
    assert_reported(GC_ERR_POINTER, "gc_link", "stale");
    cr_assert_not(alive(replaced));
}

typedef struct {
    node *undeclared;
    node *declared;
} half_declared;
GC_TYPE(half_declared, declared);

HeapTest(stores, blind_store_holds_only_through_a_declared_field, "") {
    node *const busy = old_node();
    for (int is_old = 0; is_old < 2; is_old++) {
        get_buffer(busy);
        gc_enter();
        half_declared *const owner = gc_make(half_declared);
        gc_link(GC_ROOT, NULL, owner);
        if (is_old) {
            make_old();
            get_buffer(busy);
        }
        node *const children[] = {node_new(NULL), node_new(NULL)};
        cr_assert_eq(has_room(), !heap_is_shared());
        store(owner, (void *)&owner->undeclared, children[0]);
        store(owner, (void *)&owner->declared, children[1]);
        gc_leave();
        gc_collect_minor();
        gc_collect();
        cr_assert_not(alive(children[0]));
        cr_assert(alive(children[1]));
        get_buffer(busy);
        gc_enter();
        store(owner, (void *)&owner->declared, NULL);
        gc_collect();
        cr_assert(alive(children[1]));
        gc_leave();
        gc_collect_minor();
        step_until_idle();
        assert_equal(gc_verify(), 0);
        gc_collect();
        cr_assert_not(alive(children[1]));
    }
}

static node *adopter;

static void adopt(void *object) {
    cr_assert_not(has_room());
    cr_assert_not(rewire_until_lent(adopter));
    store(adopter, &adopter->other, object);
}

HeapTest(stores, finalizer_gets_no_buffer, "finalizers=manual") {
    adopter = old_node();
    node *const dead = node_new(NULL);
    gc_set_finalizer(dead, adopt);
    gc_scope_clear();
    gc_collect();
    get_buffer(adopter);
    assert_equal(gc_run_finalizers(0), 1);
    gc_collect();
    cr_assert(alive(dead));
}

HeapTest(stores, store_stays_with_its_heap, "") {
    const node *const child = store_new_child(old_node());
    gc_heap *const other = gc_heap_new(NULL);
    gc_heap *const own = gc_heap_use(other);
    cr_assert_not(has_room());
    gc_collect();
    gc_heap_use(own);
    gc_heap_free(other);
    gc_collect();
    cr_assert(alive(child));
}

/* Each of these has a long array of links, which its first change would turn into a set. */
HeapTest(stores, one_batch_changes_many_wide_parents, "") {
    enum { PARENTS = 100, CHILDREN = 500 };
    node *const busy = old_node();
    node *parents[PARENTS];
    for (size_t i = 0; i < PARENTS; i++) {
        gc_collect_minor();
        parents[i] = fan_new(GC_ROOT, CHILDREN);
    }
    gc_collect();
    const uint64_t objects = object_count();
    for (int round = 0; round < 40; round++) {
        get_buffer(busy);
        gc_enter();
        for (size_t i = 0; i < PARENTS; i++) {
            store_link(parents[i], round < 20 ? NULL : busy, round < 20 ? busy : NULL);
        }
        gc_leave();
        assert_equal(gc_verify(), 0);
    }
    gc_collect();
    assert_equal(object_count(), objects);
}

/* The marker puts wide parents aside while the list keeps it busy. The first store of a batch makes a set, so
 * the second parent's array shrinks in place. */
static void shrink_during_marking(size_t children, size_t kept, size_t slices) {
    gc_enter();
    node *const busy = old_node();
    node *const top = node_new(NULL);
    list_new(top, 40000);
    gc_collect_minor();
    node *const parents[] = {node_new(top), node_new(top)};
    node *all[2][100];
    for (size_t i = 0; i < 2 * children; i++) {
        all[i % 2][i / 2] = node_new(parents[i % 2]);
    }
    gc_collect();
    gc_request_major();
    for (size_t i = 0; i < slices; i++) {
        gc_step(0);
    }
    get_buffer(busy);
    store_link(parents[0], all[0][0], NULL);
    for (size_t i = kept; i < children; i++) {
        store_link(parents[1], all[1][i], NULL);
    }
    step_until_idle();
    for (size_t i = 0; i < kept; i++) {
        cr_assert(alive(all[1][i]), "%zu of %zu children, after %zu slices", kept, children, slices);
    }
    gc_leave();
}

HeapTest(stores, wide_parent_may_shrink_while_it_waits_for_the_marker, "auto=off") {
    for (size_t slices = 1; slices <= 4; slices++) {
        for (size_t kept = 3; kept < 40; kept += 6) {
            shrink_during_marking(40 + kept, kept, slices);
        }
    }
}

/* Each parent's array is full, so that one more link would turn it into a set. */
HeapTest(stores, one_batch_makes_at_most_one_set, "auto=off") {
    skip_if_shared("no buffer is lent");
    enum { PARENTS = 18, LINKS = 1022 };
    node *const busy = old_node();
    void **const original = gc_calloc(LINKS, sizeof(void *), GC_ROOT, NULL);
    for (size_t i = 0; i < LINKS; i++) {
        original[i] = gc_malloc(1000, original, NULL);
    }
    gc_collect();
    gc_enter();
    void *parents[PARENTS];
    for (size_t i = 0; i < PARENTS; i++) {
        parents[i] = gc_calloc(LINKS, sizeof(void *), NULL, NULL);
        gc_copy(parents[i], (const void *)original, LINKS);
    }
    get_buffer(busy);
    const uint64_t before = gc_stats().upkeep_work;
    for (size_t i = 0; i < 3 * (size_t)PARENTS; i++) {
        store_link(parents[i / 3], NULL, busy);
    }
    assert_at_most(gc_stats().upkeep_work - before, 40000);
    gc_leave();
}

/* gc_context applies the stores before the buffer is full, so none of them comes to pay the collector. */
HeapTest(stores, buffer_is_taken_back_once_work_is_owed, "") {
    skip_if_shared("no buffer is lent");
    node *const wide = fan_new(GC_ROOT, 100);
    node *next = list_new(GC_ROOT, 200000);
    node *const busy = old_node();
    get_buffer(busy);
    for (size_t stores = 1; next && has_room(); next = next->next, stores++) {
        store_link(wide, NULL, next);
        if (stores % 16 == 0) {
            (void)gc_context();
        }
    }
    cr_assert_not_null(next);
}
