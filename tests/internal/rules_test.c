/* The rules that keep the collector sound. Each test stops a major at the moment where its rule matters. */
#include "stepped_heap.h"

#include "mutator/link_cache.h"
#include "schedule/task.h"

/* 1. The link cache is flushed in order, and before anything reads links or counts. */

SteppedTest(rule_1, bad_removal_does_not_swallow_a_later_add) {
    void *const parent = old_object(GC_ROOT);
    void *const child = young_object(NULL);
    cut(parent, child);
    gc_link(parent, NULL, child);
    gc_collect_minor();
    check(claim_errors("no link") == 1);
    check(count_of(child) == 1);
}

SteppedTest(rule_1, flush_comes_before_a_minor) {
    void *const child = young_object(old_object(GC_ROOT));
    check(link_cache_length(&current_mutator->cache) == 1);
    gc_collect_minor();
    check(gc_owns(child));
}

SteppedTest(rule_1, flush_comes_before_a_clone) {
    void *const original = old_object(GC_ROOT);
    void *const child = young_object(original);
    gc_clone(original, 16);
    cut(original, child);
    gc_collect();
    check(gc_owns(child));
}

SteppedTest(rule_1, flush_comes_before_the_verifier) {
    cut(old_object(GC_ROOT), young_object(NULL));
    gc_verify();
    check(claim_errors("no link") == 1);
}

/* The cache names its parents, so none that it names may be swept. */
SteppedTest(rule_1, flush_comes_before_the_end_of_marking) {
    void *const parent = old_object(NULL);
    void *const child = old_object(GC_ROOT);
    start_major();
    gc_link(parent, NULL, child);
    finish_major();
    check(!gc_owns(parent));
    check(link_cache_length(&current_mutator->cache) == 0);
    check(count_of(child) == 1);
}

/* 2. Handles, waiting and running finalizers, and the arguments of a call are counted holds and roots. */

static void collect_in_every_way(void) {
    gc_collect_minor();
    gc_collect_minor();
    start_major();
    finish_major();
    gc_collect();
}

SteppedTest(rule_2, handle_holds) {
    void *const object = young_object(NULL);
    gc_handle *const handle = gc_hold(object, "test");
    collect_in_every_way();
    check(count_of(object) == 1);
    gc_release(handle);
    gc_collect_minor();
    check(!gc_owns(object));
}

SteppedTest(rule_2, waiting_finalizer_holds) {
    void *const object = young_object(NULL);
    void *const child = young_object(object);
    gc_set_finalizer(object, count_call);
    collect_in_every_way();
    check(count_of(object) == 1 && gc_owns(child));
    check(gc_run_finalizers(0) == 1);
}

static void collect_and_check_self(void *object) {
    collect_in_every_way();
    check(count_of(object) == 1);
}

SteppedTest(rule_2, running_finalizer_holds) {
    gc_set_finalizer(young_object(NULL), collect_and_check_self);
    gc_collect_minor();
    check(gc_run_finalizers(0) == 1);
}

static void collect(void *object) {
    (void)object;
    gc_collect();
}

SteppedTest(rule_2, what_only_a_running_finalizer_held_calls_for_a_major) {
    void *const cycle = young_object(NULL);
    gc_link(cycle, NULL, cycle);
    gc_set_finalizer(cycle, collect);
    gc_collect_minor();
    check(gc_run_finalizers(0) == 1);
    check(gc_owns(cycle) && gc_timeout() >= 0);
}

SteppedTest(rule_2, allocation_holds_its_arguments) {
    void *const parent = young_object(NULL);
    void *const target = young_object(NULL);
    gc_configure("auto=on,stress=on");
    gc_weak_ref *const ref = gc_weak_ref_new(target, parent);
    check(gc_stats().majors == 1);
    check(gc_owns(parent) && gc_weak_ref_get(ref) == target);
}

SteppedTest(rule_2, last_collection_holds_the_arguments) {
    void *const object = young_object(NULL);
    gc_configure("auto=on");
    system_fail_nth(1, false);
    check(gc_owns(gc_realloc(object, 1000, NULL)));
    check(gc_stats().minors + gc_stats().majors > 0);
}

/* 3. Promotion counts the young children, takes the right colour, and takes side records along. */

SteppedTest(rule_3, promotion_counts_young_children) {
    gc_configure("tenure=2");
    void *const plain = young_object(GC_ROOT);
    void *const wide = young_object(GC_ROOT);
    gc_collect_minor();
    void *const child = young_object(plain);
    for (int i = 0; i < 100; i++) {
        gc_link(wide, NULL, child);
    }
    gc_collect_minor();
    check(gc_is_old(plain) && gc_is_old(wide) && !gc_is_old(child));
    check(count_of(child) == 101);
}

SteppedTest(rule_3, promotion_during_marking_is_black) {
    start_major();
    void *const object = young_object(GC_ROOT);
    gc_collect_minor();
    check(gc_is_old(object) && !is_white(object));
}

SteppedTest(rule_3, finalizer_follows_its_object) {
    void *const object = gc_malloc(16, GC_ROOT, count_call);
    gc_collect_minor();
    check(!current_heap()->finalizers.young.first);
    cut(GC_ROOT, object);
    gc_collect_minor();
    check(gc_run_finalizers(0) == 1);
}

SteppedTest(rule_3, incremental_mode_starts_with_nothing_young) {
    void *const object = young_object(NULL);
    gc_configure("mode=incremental");
    check(gc_is_old(object) && gc_stats().young_objects == 0);
}

/* 4. The watermark parts the counted entries of a stack from the rest. */

SteppedTest(rule_4, pop_lowers_the_watermark) {
    gc_enter();
    gc_malloc(16, NULL, NULL);
    gc_collect_minor();
    gc_leave();
    void *const object = gc_malloc(16, NULL, NULL);
    gc_collect_minor();
    check(count_of(object) == 1);
}

SteppedTest(rule_4, parked_stack_holds_and_costs_a_minor_nothing) {
    gc_stack_use(gc_stack_new());
    void *const object = gc_malloc(16, NULL, NULL);
    gc_stack_use(NULL);
    collect_in_every_way();
    check(count_of(object) == 1);
    const uint64_t work = gc_stats().minor_work;
    gc_collect_minor();
    check(gc_stats().minor_work == work);
}

SteppedTest(rule_4, stack_is_scanned_in_place_without_memory) {
    gc_enter();
    void *const object = gc_malloc(16, NULL, NULL);
    system_fail_nth(1, true);
    gc_collect();
    check(!current_mutator->stacks.current->frames && gc_owns(object));
    gc_leave();
    gc_collect();
    check(!gc_owns(object));
}

/* 5. A major starts with nothing young, and the dead give up their counts in the survivors alone. */

SteppedTest(rule_5, major_starts_with_nothing_young) {
    gc_configure("tenure=7");
    young_object(young_object(GC_ROOT));
    start_major();
    check(gc_stats().young_objects == 0 && gc_stats().old_objects == 2);
}

SteppedTest(rule_5, whole_major_waits_for_the_sweep) {
    old_object(GC_ROOT);
    start_major();
    advance_to(PHASE_SWEEP);
    gc_collect();
    check(gc_stats().majors == 2);
}

SteppedTest(rule_5, dead_parents_leave_the_counts_of_survivors) {
    void *const survivor = young_object(GC_ROOT);
    for (int links = 1; links <= 100; links *= 10) {
        void *const dead = young_object(NULL);
        for (int i = 0; i < links; i++) {
            gc_link(dead, NULL, survivor);
        }
    }
    promote_all();
    check(count_of(survivor) == 112);
    gc_collect();
    check(count_of(survivor) == 1);
}

/* Blocks are swept in the order in which a new heap took them, and each size has its own. */
static void *object_in_later_block(void *parent) {
    gc_enter();
    void *const object = gc_malloc(200, parent, NULL);
    gc_leave();
    return object;
}

static void reuse_cell_of_dead_child(int links) {
    young_object(GC_ROOT);
    void *const child = young_object(NULL);
    void *const dead = object_in_later_block(NULL);
    for (int i = 0; i < links; i++) {
        gc_link(dead, NULL, child);
    }
    promote_all();
    start_major();
    sweep_past(node_of(child));
    check(!gc_owns(child) && gc_owns(dead));
    gc_trim();
    void *const successor = old_object(GC_ROOT);
    check(successor == child);
    finish_major();
    check(count_of(successor) == 1);
}

SteppedTest(rule_5, dead_parent_leaves_a_reused_cell_alone) {
    reuse_cell_of_dead_child(1);
}

SteppedTest(rule_5, dead_link_set_leaves_a_reused_cell_alone) {
    reuse_cell_of_dead_child(100);
}

SteppedTest(rule_5, no_chunk_goes_during_the_sweep) {
    for (int i = 0; i < 2000; i++) {
        gc_malloc(8000, NULL, NULL);
    }
    promote_all();
    gc_scope_clear();
    task_run_alone(current_heap(), (task){TASK_DECREMENTS, .budget = WORK_UNBOUNDED});
    const address_map_state *const memory = space_map(&current_heap()->graph.space);
    const uint64_t chunks = memory->ranks_in_use[0];
    start_major();
    while (gc_stats().objects > 10) {
        check(heap_phase(current_heap()) != PHASE_IDLE);
        task_run_alone(current_heap(), (task){TASK_ADVANCE_MAJOR, .budget = 1});
    }
    gc_trim();
    check(heap_phase(current_heap()) == PHASE_SWEEP && memory->ranks_in_use[0] == chunks);
    finish_major();
    gc_trim();
    check(memory->ranks_in_use[0] != chunks);
}

/* 6. The sweep frees only old white nodes, and a node that turns old meanwhile takes its block's colour. */

SteppedTest(rule_6, sweep_passes_young_nodes_by) {
    old_object(GC_ROOT);
    start_major();
    void *const object = young_object(GC_ROOT);
    finish_major();
    check(gc_owns(object) && !gc_is_old(object));
}

SteppedTest(rule_6, colour_follows_the_block) {
    void *const first = young_object(GC_ROOT);
    object_in_later_block(GC_ROOT);
    start_major();
    sweep_past(node_of(first));
    void *const behind = young_object(GC_ROOT);
    void *const ahead = object_in_later_block(GC_ROOT);
    gc_collect_minor();
    check(is_white(behind) && !is_white(ahead));
    finish_major();
    check(gc_owns(behind) && gc_owns(ahead));
}

SteppedTest(rule_6, new_block_counts_as_swept) {
    void *const first = young_object(GC_ROOT);
    start_major();
    sweep_past(node_of(first));
    void *const object = object_in_later_block(GC_ROOT);
    check(!cell_is_unswept(&current_heap()->graph.space, node_of(object)));
}

SteppedTest(rule_6, promotion_after_the_sweep_is_white) {
    old_object(GC_ROOT);
    start_major();
    advance_to(PHASE_TIDY);
    check(is_white(old_object(GC_ROOT)));
}

/* 7. Each phase ends before the next begins. */

SteppedTest(rule_7, phases_come_in_order) {
    gc_ephemerons *const pairs = gc_ephemerons_new(GC_ROOT);
    void *const outer = young_object(NULL);
    void *const inner = young_object(outer);
    void *const value = young_object(NULL);
    void *const dead_key = young_object(NULL);
    gc_weak_ref *const ref = gc_weak_ref_new(inner, GC_ROOT);
    gc_ephemerons_put(pairs, inner, value);
    gc_ephemerons_put(pairs, dead_key, young_object(NULL));
    gc_set_finalizer(inner, count_call);
    gc_set_finalizer(outer, count_call);
    promote_all();
    start_major();

    advance_to(PHASE_CLEAR_VALUES);
    check(current_heap()->finalizers.waiting == 0);
    advance_to(PHASE_FIND_FINALIZABLE);
    check(!gc_weak_ref_get(ref) && is_white(outer) && is_white(inner));
    advance_to(PHASE_REVIVE);
    check(current_heap()->finalizers.waiting == 2 && gc_ephemerons_count(pairs) == 2);
    advance_to(PHASE_CLEAR_KEYS);
    check(!is_white(outer) && !is_white(inner) && !is_white(value) && gc_run_finalizers(0) == 0);
    advance_to(PHASE_SWEEP);
    check(gc_ephemerons_count(pairs) == 1 && gc_ephemerons_get(pairs, inner) == value);
    check(gc_run_finalizers(0) == 2);
}

SteppedTest(rule_7, minor_clears_weak_values_before_it_revives) {
    void *const object = young_object(NULL);
    gc_weak_ref *const ref = gc_weak_ref_new(young_object(object), GC_ROOT);
    gc_set_finalizer(object, count_call);
    gc_collect_minor();
    check(gc_stats().pending_finalizers == 1 && !gc_weak_ref_get(ref));
}

SteppedTest(rule_7, early_freeing_clears_weak_values_before_it_queues) {
    void *const object = old_object(NULL);
    gc_weak_ref *const ref = gc_weak_ref_new(object, GC_ROOT);
    gc_set_finalizer(object, count_call);
    gc_collect_minor();
    check(gc_stats().pending_finalizers == 1 && !gc_weak_ref_get(ref));
}

/* 8. Weak values are cleared in dead containers too. */

SteppedTest(rule_8, resurrected_container_has_no_dead_values) {
    void *const owner = young_object(NULL);
    gc_weak_map *const map = gc_weak_map_new(owner);
    gc_weak_map_put(map, "dead", 4, young_object(NULL));
    gc_weak_map_put(map, "revived", 7, young_object(owner));
    gc_set_finalizer(owner, resurrect);
    promote_all();
    gc_collect();
    check(gc_run_finalizers(0) == 1);
    check(gc_weak_map_count(map) == 0);
}

/* 9. A weak read shades while marking lasts, and brings back nothing white after it. */

SteppedTest(rule_9, read_during_marking_shades) {
    void *const target = old_object(NULL);
    gc_weak_ref *const ref = gc_weak_ref_new(target, GC_ROOT);
    start_major();
    check(is_white(target) && gc_weak_ref_get(ref) == target);
    finish_major();
    check(gc_owns(target));
}

SteppedTest(rule_9, read_or_removal_after_marking_brings_nothing_back) {
    struct gc_weak_table *const members = gc_weak_table(GC_ROOT);
    void *const first = young_object(members);
    void *const second = young_object(members);
    young_object(members);
    promote_all();
    start_major();
    advance_to(PHASE_CLEAR_VALUES);
    check(current_heap()->weak.by_target[WATCH_VALUE].count == 2);
    check(!gc_weak_next(members, NULL));
    gc_link(members, first, NULL);
    gc_link(members, second, NULL);
    finish_major();
    check(gc_stats().objects == 1);
}

SteppedTest(rule_9, iteration_after_marking_skips_dead_keys) {
    gc_ephemerons *const pairs = gc_ephemerons_new(GC_ROOT);
    gc_ephemerons_put(pairs, young_object(NULL), young_object(NULL));
    gc_ephemerons_put(pairs, young_object(NULL), young_object(NULL));
    promote_all();
    start_major();
    advance_to(PHASE_CLEAR_KEYS);
    check(gc_ephemerons_count(pairs) == 1 && !gc_ephemerons_next(pairs, NULL, NULL));
}

/* 10. To a minor, old keys and tables are alive. */

SteppedTest(rule_10, minor_keeps_the_values_of_old_keys_and_tables) {
    gc_configure("early_free=off");
    gc_ephemerons *const old_pairs = gc_ephemerons_new(young_object(NULL));
    void *const old_key = old_object(NULL);
    gc_ephemerons_put(old_pairs, old_key, young_object(NULL));
    gc_ephemerons_put(old_pairs, young_object(young_object(GC_ROOT)), young_object(NULL));
    gc_ephemerons_put(gc_ephemerons_new(young_object(GC_ROOT)), old_key, young_object(NULL));
    gc_ephemerons_put(old_pairs, young_object(GC_ROOT), young_object(NULL));
    const uint64_t objects = gc_stats().objects;
    gc_collect_minor();
    check(gc_stats().objects == objects);
}

SteppedTest(rule_10, table_promoted_early_keeps_its_young_entries) {
    void *const key = old_object(GC_ROOT);
    void *const value = young_object(NULL);
    gc_ephemerons *const pairs = gc_ephemerons_new(GC_ROOT);
    gc_ephemerons_put(pairs, key, value);
    while (!gc_is_old(pairs)) {
        gc_ephemerons_put(pairs, young_object(NULL), key);
    }
    gc_collect_minor();
    check(gc_owns(value));
}

/* 11. A frozen node that changes is a root of every later major. */

static void check_outlives_majors(const void *object) {
    gc_collect();
    gc_collect();
    check(gc_owns(object));
}

SteppedTest(rule_11, frozen_parent_keeps_a_new_child) {
    void *const parent = young_object(young_object(GC_ROOT));
    gc_freeze();
    check_outlives_majors(young_object(parent));
}

SteppedTest(rule_11, large_frozen_parent_keeps_a_new_child) {
    void *const parent = gc_malloc(100000, GC_ROOT, NULL);
    gc_freeze();
    check_outlives_majors(young_object(parent));
}

SteppedTest(rule_11, frozen_table_keeps_a_new_value) {
    gc_ephemerons *const pairs = gc_ephemerons_new(GC_ROOT);
    void *const key = young_object(GC_ROOT);
    gc_freeze();
    void *const value = young_object(NULL);
    gc_ephemerons_put(pairs, key, value);
    check_outlives_majors(value);
}

/* The living key stamps the table's page, so the iteration does come to the dead one. */
SteppedTest(rule_9, iteration_passes_over_a_key_that_marking_has_not_reached) {
    gc_ephemerons *const pairs = gc_ephemerons_new(GC_ROOT);
    void *const living = young_object(GC_ROOT);
    gc_set_finalizer(living, count_call);
    gc_ephemerons_put(pairs, living, young_object(NULL));
    gc_ephemerons_put(pairs, young_object(NULL), young_object(NULL));
    promote_all();
    start_major();
    advance_to(PHASE_FIND_FINALIZABLE);
    uint64_t position = 0;
    void *key = NULL;
    check(gc_ephemerons_next(pairs, &position, &key) && key == living);
    check(!gc_ephemerons_next(pairs, &position, &key));
    finish_major();
}
