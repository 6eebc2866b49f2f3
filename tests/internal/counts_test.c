/* Early freeing trusts a count of zero. These are the holds and states that a count alone does not show. */
#include "stepped_heap.h"

#include "graph/link_cache.h"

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

SteppedTest(counts, early_freeing_waits_for_marking) {
    void *const parent = old_object(GC_ROOT);
    void *const child = old_object(parent);
    start_major();
    gc_link(GC_ROOT, NULL, child);
    cut(GC_ROOT, parent);
    gc_collect_minor();
    check(gc_owns(parent));
    finish_major();
    gc_collect_minor();
    check(!gc_owns(parent) && gc_owns(child));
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
