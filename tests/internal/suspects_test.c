/* Which suspects are dismissed without a major. */
#include "stepped_heap.h"

static bool has_suspects(void) {
    return graph_has_suspects(&current_heap()->graph);
}

/* The object keeps a count, but loses a hold. */
static void suspect(void *object) {
    gc_link(GC_ROOT, NULL, object);
    gc_collect_minor();
    cut(GC_ROOT, object);
    gc_collect_minor();
}

SteppedTest(suspects, top_of_a_small_tree_is_dismissed) {
    void *const top = old_object(GC_ROOT);
    for (int i = 0; i < 6; i++) {
        old_object(old_object(top));
    }
    gc_collect();
    suspect(top);
    check(!has_suspects());
}

SteppedTest(suspects, cycle_of_any_length_stays) {
    for (int length = 1; length <= 300; length += length < 8 ? 1 : 40) {
        void *const first = old_object(GC_ROOT);
        void *last = first;
        for (int i = 1; i < length; i++) {
            last = old_object(last);
        }
        gc_link(last, NULL, first);
        gc_collect();
        cut(GC_ROOT, first);
        gc_collect_minor();
        check(gc_owns(first) && has_suspects());
    }
}

SteppedTest(suspects, cycle_is_not_forgotten_behind_many_harmless_ones) {
    void *const leaf = old_object(GC_ROOT);
    void *const looped = old_object(GC_ROOT);
    gc_link(looped, NULL, looped);
    gc_collect();
    cut(GC_ROOT, looped);
    for (int i = 0; i < 2 * KNOWN_SUSPECTS_MAX; i++) {
        gc_link(GC_ROOT, NULL, leaf);
        cut(GC_ROOT, leaf);
    }
    gc_collect_minor();
    check(has_suspects());
}

SteppedTest(suspects, cycle_through_an_ephemeron_stays) {
    void *const key = old_object(GC_ROOT);
    void *const value = old_object(GC_ROOT);
    gc_link(value, NULL, key);
    gc_ephemerons_put(gc_ephemerons_new(GC_ROOT), key, value);
    cut(GC_ROOT, value);
    gc_collect();
    cut(GC_ROOT, key);
    gc_collect_minor();
    check(gc_owns(key) && has_suspects());
}

SteppedTest(suspects, stuck_count_stays) {
    enum { LINKS = 40000 };
    void *const popular = old_object(GC_ROOT);
    for (int i = 0; i < LINKS; i++) {
        gc_link(GC_ROOT, NULL, popular);
    }
    for (int i = 0; i < LINKS; i++) {
        cut(GC_ROOT, popular);
    }
    gc_collect();
    cut(GC_ROOT, popular);
    gc_collect_minor();
    check(gc_owns(popular) && has_suspects());
}

SteppedTest(suspects, none_is_dismissed_while_a_node_stays_young) {
    gc_configure("tenure=7");
    void *const top = old_object(GC_ROOT);
    gc_collect();
    young_object(GC_ROOT);
    suspect(top);
    check(has_suspects());
}

/* The sweep ends the last hold on `kept`, and notes no suspect for it. */
SteppedTest(suspects, none_is_dismissed_while_garbage_may_hold_it) {
    void *const kept = old_object(GC_ROOT);
    void *const dead = old_object(GC_ROOT);
    gc_link(dead, NULL, dead);
    gc_link(dead, NULL, kept);
    gc_weak_ref *const ref = gc_weak_ref_new(kept, GC_ROOT);
    gc_collect();
    cut(GC_ROOT, dead);
    start_major();
    cut(GC_ROOT, kept);
    gc_collect_minor();
    advance_to(PHASE_SWEEP);
    gc_enter();
    gc_link(gc_weak_ref_get(ref), NULL, kept);
    gc_leave();
    gc_collect_minor();
    finish_major();
    gc_collect_minor();
    check(!gc_owns(dead) && gc_owns(kept) && has_suspects());
}

SteppedTest(suspects, major_that_began_with_none_does_not_stop_dismissal) {
    void *const leaf = old_object(GC_ROOT);
    gc_collect();
    start_major();
    suspect(leaf);
    check(!has_suspects());
    finish_major();
}
