/* The verifier reports each kind of damage. Every test repairs it afterwards. */
#include "stepped_heap.h"

#include "weak/finalizer.h"

#include <string.h>

static void check_reports(const char *problem) {
    check(gc_verify() > 0);
    cr_assert_gt(claim_errors(problem), 0, "no report of: %s", problem);
}

static void check_flip_is_reported(void *word, uint32_t bits, const char *problem) {
    check(gc_verify() == 0);
    uint32_t sound = 0;
    memcpy(&sound, word, sizeof sound);
    const uint32_t damaged = sound ^ bits;
    memcpy(word, &damaged, sizeof damaged);
    check_reports(problem);
    memcpy(word, &sound, sizeof sound);
}

SteppedTest(verifier, wrong_count) {
    node *const subject = node_of(old_object(GC_ROOT));
    check_flip_is_reported(&subject->state, NODE_COUNT_ONE, "count differs");
    check_flip_is_reported(&subject->state, 2 * NODE_COUNT_ONE, "count differs");
}

SteppedTest(verifier, wrong_flags) {
    node *const old = node_of(old_object(GC_ROOT));
    node *const young = node_of(young_object(GC_ROOT));
    check_flip_is_reported(&old->state, NODE_PLAIN, "is plain");
    check_flip_is_reported(&old->state, NODE_OLD, "no minor will sweep");
    check_flip_is_reported(&young->state, NODE_REMEMBERED, "remembered set is wrong");
    check_flip_is_reported(&young->state, NODE_OLD, "old generation is miscounted");
}

SteppedTest(verifier, wrong_links) {
    void *const parent = old_object(GC_ROOT);
    old_object(parent);
    cell_id *const link = &node_of(parent)->links[0];
    check_flip_is_reported(link, link->bits, "count differs");
    check_flip_is_reported(link, BLOCK_GRANULES / 2, "leads to no node");
}

SteppedTest(verifier, wrong_totals) {
    gc_heap *const heap = current_heap();
    gc_keep(old_object(GC_ROOT));
    check_flip_is_reported(&heap->graph.usage.objects, 2, "heap is miscounted");
    check_flip_is_reported(&heap->mutator.stacks.entries_elsewhere, 1, "number of scope entries");
    check_flip_is_reported(&heap->mutator.stacks.current->scopes.depth, 1, "depth is wrong");
    check_flip_is_reported(&heap->finalizers.waiting, 1, "number of waiting finalizers");
}

SteppedTest(verifier, side_record_that_its_node_denies) {
    void *const object = gc_malloc(16, GC_ROOT, count_call);
    gc_weak_ref_new(object, GC_ROOT);
    check_flip_is_reported(&node_of(object)->state, NODE_FINALIZER, "finalizer is not its object's");
    check_flip_is_reported(&node_of(object)->state, NODE_WEAK_VALUE, "watch is not its target's");
}

static void check_wrong_mark_is_reported(const node *subject, const char *problem) {
    *mark_word(subject) ^= mark_bit(subject);
    check_reports(problem);
    *mark_word(subject) ^= mark_bit(subject);
}

SteppedTest(verifier, wrong_marks) {
    old_object(GC_ROOT);
    const node *const subject = node_of(gc_malloc(200, GC_ROOT, NULL));
    check_wrong_mark_is_reported(subject, "outlived its major");
    start_major();
    advance_to(PHASE_SWEEP);
    check_wrong_mark_is_reported(subject, "about to be swept");
}
