/* What a thread does to old nodes under its lease, and what it must leave to the lock. */
#include "calls/call.h"
#include "collect/cycle.h"
#include "schedule/task.h"

#include "rules.h"

GC_TYPE(pair, left, right);

enum { PLACES = 512, ROUNDS = 60000 };

static bool is_typed;
static pair *parent;
static pair *child;
static pair **places;

static pair *new_pair(pair *left) {
    pair *const made = is_typed ? gc_make(pair) : gc_new(pair);
    gc_store(made, left, left);
    return made;
}

static lease_state *own_lease(void) {
    return &current_thread->mutator.lease;
}

static void publish_family(void) {
    GC_SCOPE;
    child = new_pair(NULL);
    parent = new_pair(child);
    gc_link(GC_ROOT, NULL, parent);
}

static void require_child_first(bool is_waiting) {
    (void)is_waiting;
    require(!parent || !node_is_old(node_before(parent)) || node_is_old(node_before(child)));
}

static void for_both_kinds(void (*run)(void)) {
    for (int kind = 0; kind < 2; kind++) {
        is_typed = kind == 1;
        parent = child = NULL;
        make_garbage(1000);
        run();
    }
}

static void publish_and_look(void) {
    const gc_statistics before = gc_stats();
    interleaving_hook = require_child_first;
    publish_family();
    interleaving_hook = NULL;
    require(current_thread->mutator.published.count == 0);
    require(node_is_promoted(node_before(parent)) && node_count(node_before(child)) == 1);
    const gc_statistics after = gc_stats();
    require(after.promoted_objects == before.promoted_objects + 2 && after.objects == before.objects + 2);
    require(gc_heap_current()->graph.usage.has_typed == is_typed && gc_verify() == 0);
}

/* Under AddressSanitizer each node has a note of its size, and so is left pending. */
static void unless_sanitized(void (*run)(void)) {
    if (!poison_is_watched()) {
        for_both_kinds(run);
    }
}

static void a_tree_is_promoted_as_it_is_published(void) {
    unless_sanitized(publish_and_look);
}

static void make_some_garbage(void) {
    make_garbage(1000);
}

static void start_major_beside_lease(void) {
    helper other;
    helper_start(&other, run_errands, 0);
    have_helper(make_some_garbage);
    have_helper(publish_family);
    {
        LOCK_IF_SHARED;
        gc_heap *const heap = gc_heap_current();
        task_run_alone(heap, (task){TASK_START_MAJOR, .why = CAUSE_REQUESTED});
        require(!major_is_under_way(&heap->graph.marks));
    }
    /* Nothing else asks for it. */
    const uint64_t majors = gc_stats().majors;
    for (size_t steps = 0; gc_stats().majors == majors; steps++) {
        require(steps < ROUNDS);
        have_helper(report_holds);
        gc_step(0);
    }
    require(gc_owns(parent) && gc_owns(child));
    end_errands(&other);
}

static void a_major_waits_until_leases_have_ended(void) {
    for_both_kinds(start_major_beside_lease);
}

static void a_major_waits_for_a_hold_that_its_own_hand_over_has_lost(void) {
    LOCK_IF_SHARED;
    gc_heap *const heap = gc_heap_current();
    epoch_note_unrecorded(&heap->graph.epochs);
    task_run_alone(heap, (task){TASK_START_MAJOR, .why = CAUSE_REQUESTED});
    require(!major_is_under_way(&heap->graph.marks) && epoch_is_awaited(&heap->graph.epochs));
}

/* ---- Freeing. */

static void replace_family(size_t round) {
    GC_SCOPE;
    gc_assign(&places[round % PLACES], new_pair(new_pair(new_pair(NULL))));
}

static void churn(void (*each_round)(size_t round)) {
    places = places ? places : gc_calloc(PLACES, sizeof(pair *), GC_ROOT, NULL);
    for (size_t round = 0; round < ROUNDS; round++) {
        each_round(round);
    }
}

static size_t freed_without_lock;

/* The lease's own figure starts again at each hand-over. */
static void count_freed(bool is_waiting) {
    static size_t seen;
    if (!is_waiting && current_thread) {
        freed_without_lock += excess(own_lease()->freed.objects, seen);
        seen = own_lease()->freed.objects;
    }
}

static void end_churn(void) {
    require(gc_verify() == 0);
    gc_link(GC_ROOT, (void *)places, NULL);
    gc_scope_clear();
    places = NULL;
    require(objects_after_collection() == 0);
}

static void churn_and_count(void) {
    const uint64_t majors = gc_stats().majors;
    freed_without_lock = 0;
    interleaving_hook = count_freed;
    churn(replace_family);
    interleaving_hook = NULL;
    require(freed_without_lock > 2 * (size_t)ROUNDS || poison_is_watched());
    require(gc_stats().objects < ROUNDS / 2 && gc_stats().majors == majors);
    gc_collect_minor();
    require(gc_stats().objects == 1 + 3 * PLACES);
    end_churn();
}

static void a_thread_that_needs_cells_frees_dead_nodes_itself(void) {
    for_both_kinds(churn_and_count);
}

static pair **keepers;

/* The grandchild outlives its family, held by a link, a field or a parent that was pending. */
static void replace_family_and_keep_part(size_t round) {
    replace_family(round);
    if (round % (ROUNDS / PLACES + 1) == 0) {
        GC_SCOPE;
        pair *const kept = places[round % PLACES]->left->left;
        gc_assign(&keepers[round / (ROUNDS / PLACES + 1)], round % 4 ? kept : new_pair(kept));
    }
}

static void replace_family_and_keep_all(size_t round) {
    replace_family(round);
    if (round % (ROUNDS / PLACES + 1) == 0) {
        gc_assign(&keepers[round / (ROUNDS / PLACES + 1)], places[round % PLACES]);
        gc_link(GC_ROOT, NULL, places[round % PLACES]);
    }
}

static void a_node_with_other_holds_is_left_to_the_lock(void) {
    keepers = gc_array(pair *, PLACES);
    churn(replace_family_and_keep_all);
    require(gc_verify() == 0);
    places = NULL;
}

static size_t destroyed;

static void count_destroyed(void *object) {
    (void)object;
    destroyed++;
}

static void replace_family_with_attachments(size_t round) {
    GC_SCOPE;
    pair *const last = round % 2 ? gc_calloc(1, 2000, NULL, NULL) : new_pair(NULL);
    if (round % 1000 == 0) {
        gc_set_destructor(last, count_destroyed);
    }
    gc_assign(&places[round % PLACES], new_pair(new_pair(last)));
}

static void churn_with_attachments(void) {
    destroyed = 0;
    churn(replace_family_with_attachments);
    end_churn();
    require(destroyed == ROUNDS / 1000);
}

static void a_child_with_attachments_is_left_to_the_lock(void) {
    for_both_kinds(churn_with_attachments);
}

static void churn_with_keepers(void) {
    keepers = gc_array(pair *, PLACES);
    gc_link(GC_ROOT, NULL, (void *)keepers);
    churn(replace_family_and_keep_part);
    for (size_t i = 0; keepers[i]; i++) {
        require(gc_owns(keepers[i]) && gc_age(keepers[i]) > 0);
        require(!keepers[i]->left || (gc_owns(keepers[i]->left) && !keepers[i]->left->left));
    }
    gc_link(GC_ROOT, (void *)keepers, NULL);
    end_churn();
}

static void a_child_with_a_second_hold_outlives_its_parent(void) {
    for_both_kinds(churn_with_keepers);
}

static void require_end_of_sole(void (*use_child)(void)) {
    make_garbage(1000);
    publish_family();
    require(node_has(node_before(child), NODE_SOLE));
    use_child();
    report_holds();
    require(!node_has(node_before(child), NODE_SOLE));
}

static void link_child_to_root(void) {
    gc_link(GC_ROOT, NULL, child);
}

static void link_child_to_new_parent(void) {
    gc_link(GC_ROOT, NULL, new_pair(child));
}

static void name_child_weakly(void) {
    gc_weak_ref_new(child, NULL);
}

/* At any time the lock's holder may then lower the count for a trial, or clear a flag. */
static void give_child_other_ties(void) {
    require_end_of_sole(link_child_to_root);
    require_end_of_sole(link_child_to_new_parent);
    require_end_of_sole(name_child_weakly);
}

static void a_node_with_a_second_hold_or_a_weak_entry_is_not_sole(void) {
    unless_sanitized(give_child_other_ties);
}

static bool shows_dead_cycle_at(const pair *suspect) {
    LOCK_IF_SHARED;
    gc_heap *const heap = gc_heap_current();
    suspects_forget(&heap->graph.candidates);
    suspect_note_node(&heap->graph.candidates, node_before(suspect));
    return suspects_show_dead_cycle(heap);
}

static void search_from_both_ends(void) {
    publish_family();
    gc_store(child, left, parent);
    gc_link(GC_ROOT, parent, NULL);
    gc_scope_clear();
    gc_collect_minor();
    require(shows_dead_cycle_at(parent) && !shows_dead_cycle_at(child));
}

static void no_search_starts_at_a_sole_node(void) {
    unless_sanitized(search_from_both_ends);
}

/* False if the lease gets none, as under a sanitizer. */
static bool churn_until_lease_has_holds(void) {
    churn(replace_family);
    for (size_t round = 0; round < ROUNDS && !lease_has_holds(own_lease()); round++) {
        replace_family(round);
    }
    require(lease_has_holds(own_lease()) || poison_is_watched());
    return lease_has_holds(own_lease());
}

static void a_thread_frees_nothing_once_a_field_is_loose(void) {
    is_typed = true;
    if (churn_until_lease_has_holds()) {
        graph_note_loose_field(&gc_heap_current()->graph);
        lease_want_cells(own_lease(), MIB);
        require(lease_free(own_lease(), &current_thread->mutator.nursery, WORK_UNBOUNDED) == 0);
    }
    end_churn();
}

static void a_lost_hold_ends_the_reserve(void) {
    if (churn_until_lease_has_holds()) {
        LOCK_IF_SHARED;
        epoch_state *const epochs = &gc_heap_current()->graph.epochs;
        epoch_reserve_ended(epochs, true);
        epoch_note_unrecorded(epochs);
        require(!epochs->is_reserved);
    }
    end_churn();
}

static void spare_time_frees_what_a_lease_has_left(void) {
    if (churn_until_lease_has_holds()) {
        while (gc_step(0)) {
        }
        require(!lease_has_holds(own_lease()) && gc_stats().old_objects <= 1 + 3 * PLACES);
    }
    end_churn();
}

static void churn_for_main(void) {
    churn_until_lease_has_holds();
}

static void a_thread_that_stops_making_calls_loses_its_holds(void) {
    helper other;
    helper_start(&other, run_errands, 0);
    have_helper(churn_for_main);
    gc_trim();
    gc_collect_minor();
    require(gc_heap_current()->graph.epochs.leases == 1 && gc_stats().objects == 1 + 3 * PLACES);
    end_errands(&other);
    end_churn();
}

const rule lease_rules[] = {RULE(a_tree_is_promoted_as_it_is_published),
                            RULE(a_major_waits_until_leases_have_ended),
                            RULE(a_thread_that_needs_cells_frees_dead_nodes_itself),
                            RULE(a_child_with_a_second_hold_outlives_its_parent),
                            RULE(a_node_with_a_second_hold_or_a_weak_entry_is_not_sole),
                            RULE(a_node_with_other_holds_is_left_to_the_lock),
                            RULE(a_child_with_attachments_is_left_to_the_lock),
                            RULE(a_major_waits_for_a_hold_that_its_own_hand_over_has_lost),
                            RULE(a_lost_hold_ends_the_reserve),
                            RULE(no_search_starts_at_a_sole_node),
                            RULE(a_thread_frees_nothing_once_a_field_is_loose),
                            RULE(spare_time_frees_what_a_lease_has_left),
                            RULE(a_thread_that_stops_making_calls_loses_its_holds),
                            {0}};
