/* Early freeing trusts a count of zero. These are the holds and states that a count alone does not show. */
#include "stepped_heap.h"

#include "mutator/link_cache.h"
#include "mutator/stack.h"

SteppedTest(counts, young_parent_lends_its_links) {
    gc_configure("tenure=3");
    void *const child = old_object(NULL);
    void *const parent = young_object(GC_ROOT);
    gc_link(parent, NULL, child);
    gc_collect_minor();
    check(count_of(child) == 0);
    cut(parent, child);
    gc_collect_minor();
    check(!gc_owns(child));
}

SteppedTest(counts, young_ephemeron_lends_its_value) {
    gc_configure("tenure=3");
    void *const value = old_object(NULL);
    gc_ephemerons_put(gc_ephemerons_new(GC_ROOT), young_object(GC_ROOT), value);
    gc_collect_minor();
    check(count_of(value) == 0);
}

SteppedTest(counts, candidate_that_is_linked_again_stays) {
    void *const object = old_object(NULL);
    gc_link(GC_ROOT, NULL, object);
    gc_collect_minor();
    check(gc_owns(object));
}

/* It never loses a hold while it has another, so only its time as a candidate shows that it may be dead. */
SteppedTest(counts, candidate_that_only_links_itself_is_a_suspect) {
    void *const object = old_object(GC_ROOT);
    gc_collect();
    cut(GC_ROOT, object);
    gc_link(object, NULL, object);
    gc_collect_minor();
    check(current_heap()->graph.candidates.suspects > 0);
}

/* The parent is gray, and gone before the marker reads its links. */
static void free_during_marking(int links) {
    void *const parent = old_object(GC_ROOT);
    void *child = NULL;
    for (int i = 0; i < links; i++) {
        child = young_object(parent);
    }
    void *const grandchild = old_object(child);
    start_major();
    gc_link(GC_ROOT, NULL, child);
    cut(GC_ROOT, parent);
    gc_collect_minor();
    check(!gc_owns(parent));
    finish_major();
    check(gc_owns(child) && gc_owns(grandchild));
}

SteppedTest(counts, early_freeing_during_marking_shades_inline_links) {
    free_during_marking(1);
}

SteppedTest(counts, early_freeing_during_marking_shades_an_array) {
    free_during_marking(10);
}

SteppedTest(counts, early_freeing_during_marking_shades_a_set) {
    free_during_marking(100);
}

static void drop_ephemeron_during_marking(bool drops_key) {
    gc_ephemerons *const pairs = gc_ephemerons_new(GC_ROOT);
    void *const key = young_object(GC_ROOT);
    void *const value = young_object(NULL);
    void *const dropped = drops_key ? key : (void *)pairs;
    gc_ephemerons_put(pairs, key, value);
    start_major();
    gc_link(GC_ROOT, NULL, value);
    cut(GC_ROOT, dropped);
    gc_collect_minor();
    finish_major();
    check(gc_owns(value));
    gc_collect_minor();
    check(!gc_owns(dropped));
}

SteppedTest(counts, ephemeron_key_waits_for_the_marker) {
    drop_ephemeron_during_marking(true);
}

SteppedTest(counts, ephemeron_table_waits_for_the_marker) {
    drop_ephemeron_during_marking(false);
}

/* Each is let go of before the snapshot, and released after it. */
static void check_is_no_root(void (*hold_and_let_go)(void *)) {
    void *const cycle = young_object(NULL);
    gc_link(cycle, NULL, cycle);
    hold_and_let_go(cycle);
    start_major();
    gc_collect_minor();
    finish_major();
    check(!gc_owns(cycle));
}

static void by_a_handle(void *object) {
    gc_release(gc_hold(object, NULL));
}

static void by_a_scope(void *object) {
    gc_stack *const stack = gc_stack_new();
    gc_stack_use(stack);
    for (int i = 0; i <= STACK_CAPACITY_MAX; i++) {
        gc_keep(object);
    }
    gc_stack_free(stack);
    check(current_heap()->frames.dropped.first != NULL);
}

static void by_a_dead_parent(void *object) {
    gc_link(young_object(NULL), NULL, object);
    promote_all();
}

static void by_a_dead_link_set(void *object) {
    void *const parent = young_object(NULL);
    for (int i = 0; i < 100; i++) {
        gc_link(parent, NULL, object);
    }
    promote_all();
}

SteppedTest(counts, garbage_is_never_a_root) {
    check_is_no_root(by_a_handle);
    check_is_no_root(by_a_scope);
    check_is_no_root(by_a_dead_parent);
    check_is_no_root(by_a_dead_link_set);
}

SteppedTest(counts, garbage_that_is_still_unreleased_is_no_root_either) {
    void *const objects[] = {young_object(NULL), young_object(NULL)};
    by_a_scope(objects[0]);
    by_a_handle(objects[1]);
    start_major();
    finish_major();
    check(!gc_owns(objects[0]) && !gc_owns(objects[1]));
}

/* Its child is swept already, so to free it early would lower the count of a free cell. */
SteppedTest(counts, doomed_candidate_is_left_to_the_sweep) {
    void *const child = young_object(NULL);
    void *const parent = gc_malloc(200, NULL, NULL);
    gc_link(parent, NULL, child);
    gc_scope_clear();
    promote_all();
    start_major();
    sweep_past(node_of(child));
    gc_collect_minor();
    check(!gc_owns(child) && gc_owns(parent));
    finish_major();
    check(!gc_owns(parent));
}

static void overflow_count_from(void *parent) {
    enum { LINKS = (1 << 16) + 1 };
    void *const child = young_object(NULL);
    for (int i = 0; i < LINKS; i++) {
        gc_link(parent, NULL, child);
    }
    gc_collect_minor();
    for (int i = 1; i < LINKS; i++) {
        cut(parent, child);
    }
    gc_collect_minor();
    check(node_of(child)->state >= NODE_COUNT_STUCK);
    cut(parent, child);
    gc_collect();
    check(!gc_owns(child));
}

SteppedTest(counts, count_sticks_when_links_overflow_it) {
    overflow_count_from(old_object(GC_ROOT));
}

SteppedTest(counts, count_sticks_when_a_promotion_overflows_it) {
    overflow_count_from(young_object(GC_ROOT));
}

SteppedTest(counts, stuck_count_outlasts_a_dead_link_set) {
    void *const child = young_object(GC_ROOT);
    void *const parent = young_object(NULL);
    for (int i = 0; i < 1 << 16; i++) {
        gc_link(parent, NULL, child);
    }
    promote_all();
    gc_collect();
    check(node_of(child)->state >= NODE_COUNT_STUCK);
}

SteppedTest(counts, link_that_cannot_be_recorded_pins) {
    void *const parent = young_object(GC_ROOT);
    for (int i = 0; i < INLINE_LINKS; i++) {
        young_object(parent);
    }
    void *const child = young_object(NULL);
    void *const grandchild = young_object(child);
    system_fail_nth(1, true);
    check(gc_link(parent, NULL, child) == GC_ERR_NO_MEMORY);
    check(claim_errors("kept for good") == 1);
    gc_collect();
    check(gc_owns(child) && gc_owns(grandchild));
}

SteppedTest(counts, scope_entry_that_cannot_be_recorded_pins) {
    void *const kept = young_object(NULL);
    void *const escaped = young_object(NULL);
    void *const filler = young_object(NULL);
    system_fail_nth(1, true);
    gc_keep(kept);
    for (int i = 0; i < STACK_FIRST_CAPACITY; i++) {
        gc_keep(filler);
    }
    gc_escape(escaped);
    gc_collect();
    check(gc_owns(kept) && gc_owns(escaped));
}
