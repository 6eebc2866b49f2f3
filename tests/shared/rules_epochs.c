/* Orders of events that are too rare for the seeded scheduler to find in a short run. Each is set up step by
 * step, with a helper that does one thing at a time. */
#include "base/sync.h"
#include "calls/call.h"
#include "schedule/task.h"

#include "rules.h"
#include "support/process.h"

GC_TYPE(pair, left, right);

static thread_state *helping_thread;
static pair *slot;
static pair *parent;
static pair *child;

static void note_helping_thread(void) {
    helping_thread = current_thread;
}

static void dismiss(helper *other) {
    end_errands(other);
    slot = NULL;
}

static void close_epoch(void) {
    LOCK_IF_SHARED;
    gc_heap *const heap = gc_heap_current();
    epochs_advance(heap, false);
    require(epoch_is_closed(&heap->graph.epochs));
}

/* A checkpoint of the helper's own would go on to end the epoch. */
static void checkpoint_helper(void) {
    have_helper(note_helping_thread);
    LOCK_IF_SHARED;
    checkpoint_force(gc_heap_current(), helping_thread);
}

static void end_epoch_and_free(void) {
    while (gc_step(0)) {
    }
}

static void load_slot(void) {
    gc_enter();
    gc_load(&slot);
}

static void leave_scope(void) {
    gc_leave();
}

/* Only the scope of the helper, which lags, keeps the object when this thread takes it. */
static pair *take_from_lagging_helper(helper *other) {
    gc_enter();
    pair *const passed = gc_new(pair);
    gc_exchange(NULL, &slot, passed);
    gc_leave();
    gc_collect();
    helper_start(other, run_errands, 0);
    have_helper(load_slot);
    gc_enter();
    gc_exchange(NULL, &slot, NULL);
    gc_leave();
    close_epoch();
    return gc_keep(passed);
}

static void an_object_passes_from_a_thread_that_lags_to_one_that_does_not(void) {
    helper other;
    const pair *const passed = take_from_lagging_helper(&other);
    have_helper(leave_scope);
    checkpoint_helper();
    end_epoch_and_free();
    require(gc_owns(passed));
    dismiss(&other);
}

static void an_object_passes_from_a_thread_that_lags_and_ends(void) {
    helper other;
    const pair *const passed = take_from_lagging_helper(&other);
    dismiss(&other);
    end_epoch_and_free();
    require(gc_owns(passed));
}

static pair *passed_by_local;

/* The local lies deeper than any frame of the library's. It returns while the main thread has the next turn.
 */
static NEVER_INLINE void keep_in_deep_local(void) {
    pair *locals[2048];
    gc_enter();
    gc_assign(&locals[0], gc_load(&slot));
    gc_leave();
    (void)gc_malloc(1, NULL, NULL);
    sem_post(&to_main);
    sem_wait(&to_helper);
}

/* What any call that needs the lock begins with. */
static void collect_young(void) {
    thread_collect_and_renew(current_thread);
}

static void return_without_a_call(void) {
}

static void an_object_passes_from_a_local_whose_function_returns_while_it_lags(void) {
    gc_enter();
    passed_by_local = gc_new(pair);
    gc_exchange(NULL, &slot, passed_by_local);
    gc_leave();
    gc_collect();
    helper other;
    helper_start(&other, run_errands, 0);
    have_helper(keep_in_deep_local);
    have_helper(return_without_a_call);
    have_helper(keep_in_deep_local);
    gc_enter();
    gc_exchange(NULL, &slot, NULL);
    gc_leave();
    close_epoch();
    gc_keep(passed_by_local);
    have_helper(return_without_a_call);
    have_helper(collect_young);
    checkpoint_helper();
    end_epoch_and_free();
    require(gc_owns(passed_by_local));
    dismiss(&other);
}

static void require_child_after_epoch(void) {
    end_epoch_and_free();
    require(gc_owns(child));
}

static void an_object_passes_from_a_thread_that_lags_and_is_left_behind_by_fork(void) {
    helper other;
    child = take_from_lagging_helper(&other);
    require(succeeds_in_child(require_child_after_epoch));
    dismiss(&other);
}

static void link_child(void) {
    gc_link(parent, NULL, child);
}

static void unlink_child_and_report(void) {
    gc_enter();
    gc_link(parent, child, NULL);
    gc_leave();
    report_holds();
}

/* The second removal takes the first link, so the first removal misses its link once more. */
static void removals_overtake_their_links_twice(void) {
    parent = gc_calloc(1, sizeof *parent, GC_ROOT, NULL);
    child = gc_calloc(1, sizeof *child, GC_ROOT, NULL);
    gc_collect();
    helper other;
    helper_start(&other, run_errands, 0);
    have_helper(report_holds);
    have_helper(link_child);
    unlink_child_and_report();
    close_epoch();
    checkpoint_helper();
    have_helper(link_child);
    unlink_child_and_report();
    end_epoch_and_free();
    dismiss(&other);
    gc_link(GC_ROOT, child, NULL);
    gc_scope_clear();
    require(objects_after_collection() == 1);
}

static _Thread_local bool is_publisher;
static atomic_bool may_go_on;

static void stop_between_parent_and_child(bool is_waiting) {
    if (!is_publisher) {
        if (is_waiting) {
            may_go_on = true;
        }
    } else if (node_is_old(node_before(parent))) {
        is_publisher = false;
        sem_post(&to_main);
        while (!may_go_on) {
            sched_yield();
        }
    }
}

static void make_family(void) {
    parent = gc_new(pair);
    gc_store(parent, left, gc_new(pair));
}

/* A link to itself keeps the parent pending, and so it turns old before its child. */
static void publish_family(void) {
    gc_store(parent, right, parent);
    is_publisher = true;
    gc_link(GC_ROOT, NULL, parent);
}

static void do_nothing(void *object) {
    (void)object;
}

static void a_parent_is_used_while_its_child_is_being_published(void) {
    helper other;
    helper_start(&other, run_errands, 0);
    have_helper(make_family);
    report_holds();
    may_go_on = false;
    interleaving_hook = stop_between_parent_and_child;
    have_helper(publish_family);
    gc_set_finalizer(parent, do_nothing);
    may_go_on = true;
    sem_wait(&to_main);
    interleaving_hook = NULL;
    dismiss(&other);
    require(gc_verify() == 0);
    require(objects_after_collection() == 2 && gc_owns(parent->left));
}

static bool parent_was_finalized;

static void finalize_parent(void *object) {
    (void)object;
    parent_was_finalized = true;
}

static void mail_child_that_points_back(void) {
    GC_SCOPE;
    child = gc_new(pair);
    gc_store(child, left, parent);
    gc_exchange(NULL, &slot, child);
}

/* The trial deletion of a dead holder meets the parent, and behind it the child, whose link is in no count.
 */
static void a_pending_child_does_not_make_its_parent_look_dead(void) {
    parent = gc_calloc(1, sizeof *parent, GC_ROOT, finalize_parent);
    gc_weak_ref *const ref = gc_weak_ref_new(parent, GC_ROOT);
    gc_enter();
    gc_link(gc_calloc(1, sizeof(pair), NULL, do_nothing), NULL, parent);
    gc_leave();
    gc_configure("auto=off");
    gc_trim();
    helper other;
    helper_start(&other, run_errands, 0);
    have_helper(mail_child_that_points_back);
    gc_store(parent, left, gc_load(&slot));
    require(node_is_pending(node_before(child)) && gc_stats().backlog == 1);
    end_epoch_and_free();
    require(gc_weak_ref_get(ref) == parent && !parent_was_finalized);
    dismiss(&other);
}

static atomic_size_t pressure_calls;

static void note_pressure(size_t excess, void *context) {
    (void)excess, (void)context;
    pressure_calls++;
    sem_post(&to_main);
    sem_wait(&to_helper);
}

static void require_pressure(void) {
    pressure_calls = 0;
    sem_post(&to_helper);
    gc_collect();
    require(pressure_calls == 1);
}

/* The fork comes while the helper is in the handler. */
static void a_child_is_told_of_pressure_though_another_thread_just_was(void) {
    gc_configure("soft_limit=1M");
    gc_malloc(2 << 20, GC_ROOT, NULL);
    gc_on_pressure(note_pressure, NULL);
    helper other;
    helper_start(&other, run_errands, 0);
    have_helper(gc_collect);
    require(succeeds_in_child(require_pressure));

    sem_post(&to_helper);
    sem_wait(&to_main);
    gc_on_pressure(NULL, NULL);
    dismiss(&other);
}

static void let_helper_visit(bool is_waiting) {
    if (is_waiting) {
        interleaving_hook = NULL;
        have_helper(report_holds);
    }
}

static bool has_stepped_aside;

/* A call that is held back gives up the lock like this. */
static void step_aside_in_destructor(void *object) {
    if (current_thread) {
        LOCK_IF_SHARED;
        interleaving_hook = let_helper_visit;
        threads_yield_lock(gc_heap_current(), SHORT_NAP);
        require(!interleaving_hook && gc_size(object) >= sizeof(pair));
        has_stepped_aside = true;
    }
}

static void a_destructor_keeps_its_object_while_another_thread_has_the_lock(void) {
    helper other;
    helper_start(&other, run_errands, 0);
    have_helper(report_holds);
    for (has_stepped_aside = false; !has_stepped_aside; make_garbage(10000)) {
        GC_SCOPE;
        gc_set_destructor(gc_new(pair), step_aside_in_destructor);
    }
    dismiss(&other);
}

static const thread_state *mover;
static gc_slot *source;
static bool source_is_freed;

static void collect_and_look_for_source(void) {
    gc_collect();
    source_is_freed = !gc_owns(source);
}

static void collect_between_steps(bool is_waiting) {
    (void)is_waiting;
    if (current_thread == mover && !mover->handshake.is_busy && !source_is_freed) {
        const bool is_emptied = !source->hold;
        interleaving_hook = NULL;
        have_helper(collect_and_look_for_source);
        interleaving_hook = collect_between_steps;
        require(is_emptied || !source_is_freed);
    }
}

/* `head = std::move(head->next)` */
static void a_move_empties_its_source_before_another_thread_can_free_it(void) {
    helper other;
    helper_start(&other, run_errands, 0);
    have_helper(report_holds);
    gc_slot head = {0};
    gc_enter();
    source = gc_calloc(1, sizeof *source, NULL, NULL);
    gc_slot_set(source, gc_new(pair));
    gc_slot_set(&head, source);
    gc_leave();
    mover = current_thread;
    interleaving_hook = collect_between_steps;
    gc_slot_move(&head, source, source->pointer);
    interleaving_hook = NULL;
    dismiss(&other);
    require(source_is_freed && objects_after_collection() == 1 && gc_owns(head.pointer));
    gc_slot_clear(&head);
}

/* ---- Typed objects. */

static void run_major_in_slices(void) {
    const uint64_t before = gc_stats().majors;
    gc_request_major();
    while (gc_stats().majors == before) {
        gc_step(0);
    }
}

/* A link to itself keeps it pending. */
static void publish_typed_parent(void) {
    parent = gc_make(pair);
    gc_store(parent, right, parent);
    gc_link(GC_ROOT, NULL, parent);
}

static void put_new_child_in_pending_parent(bool exchanges) {
    helper other;
    helper_start(&other, run_errands, 0);
    gc_collect();
    make_garbage(1);
    have_helper(report_holds);
    have_helper(publish_typed_parent);
    require(node_is_pending(node_before(parent)));
    gc_enter();
    child = gc_new(pair);
    if (exchanges) {
        gc_exchange(parent, &parent->left, child);
    } else {
        gc_store(parent, left, child);
    }
    gc_leave();
    report_holds();
    require(node_is_promoted(node_before(parent)));
    run_major_in_slices();
    require(gc_owns(child));
    dismiss(&other);
}

static void a_pending_typed_parent_keeps_what_another_thread_stores(void) {
    put_new_child_in_pending_parent(false);
}

static void a_pending_typed_parent_keeps_what_another_thread_exchanges(void) {
    put_new_child_in_pending_parent(true);
}

static void make_typed_family(void) {
    parent = gc_make(pair);
    child = gc_make_in(parent, left, pair);
}

static void use_parent_before_its_child_is_published(void (*use)(void)) {
    helper other;
    helper_start(&other, run_errands, 0);
    have_helper(make_typed_family);
    gc_make(pair);
    report_holds();
    may_go_on = false;
    interleaving_hook = stop_between_parent_and_child;
    have_helper(publish_family);
    use();
    require(node_is_old(node_before(child)));
    may_go_on = true;
    sem_wait(&to_main);
    interleaving_hook = NULL;
    dismiss(&other);
    gc_collect();
    require(gc_owns(child));
}

static void replace_child(void) {
    gc_store(parent, left, NULL);
}

static void copy_children(void) {
    gc_copy(gc_make(pair), parent, 2);
}

static void a_field_is_replaced_while_its_child_is_being_published(void) {
    use_parent_before_its_child_is_published(replace_child);
}

static void a_field_is_copied_while_its_child_is_being_published(void) {
    use_parent_before_its_child_is_published(copy_children);
}

/* The parent lies at the end of a chain, so the marker reads its field after the removal. */
static void marking_waits_for_a_removal_that_is_still_in_a_log(void) {
    enum { CHAIN_LENGTH = 200 };
    gc_enter();
    make_typed_family();
    pair *first = parent;
    for (size_t i = 0; i < CHAIN_LENGTH; i++) {
        pair *const before = gc_new(pair);
        gc_store(before, left, first);
        first = before;
    }
    gc_link(GC_ROOT, NULL, first);
    gc_leave();
    gc_collect();
    require(gc_configure("auto=off,stepsize=0,max_pause=50us") == GC_OK);
    helper other;
    helper_start(&other, run_errands, 0);
    for (gc_request_major(); !gc_stats().major_active;) {
        gc_step(0);
    }
    have_helper(report_holds);
    have_helper(replace_child);
    require(!node_is_marked(node_before(child)));
    while (gc_stats().major_active) {
        gc_step(0);
    }
    require(gc_owns(child));
    dismiss(&other);
}

static pair *global;

static void assign_new_child(void) {
    GC_SCOPE;
    gc_assign(&global, child = gc_new(pair));
}

static void clear_global(void) {
    gc_assign(&global, NULL);
}

static void start_major_and_mark_nothing(void) {
    LOCK_IF_SHARED;
    gc_heap *const heap = gc_heap_current();
    epochs_stop_all(heap, THEN_GO_ON);
    task_run_alone(heap, (task){TASK_START_MAJOR, .why = CAUSE_REQUESTED});
}

static void marking_waits_for_a_global_whose_change_is_still_in_a_log(void) {
    require(gc_configure("auto=off") == GC_OK);
    helper other;
    helper_start(&other, run_errands, 0);
    have_helper(assign_new_child);
    start_major_and_mark_nothing();
    have_helper(report_holds);
    have_helper(clear_global);
    while (gc_stats().major_active) {
        gc_step(0);
    }
    require(gc_owns(child));
    dismiss(&other);
}

static bool has_seen_store;

static void require_store_before_idling(bool is_waiting) {
    (void)is_waiting;
    if (!has_seen_store && parent->left == NULL) {
        require(current_thread && current_thread->handshake.is_busy);
        has_seen_store = true;
    }
}

/* Another thread may publish the parent, and count its children, as soon as this one is not busy. */
static void a_declared_field_is_written_while_its_thread_is_busy(void) {
    make_typed_family();
    interleaving_hook = require_store_before_idling;
    replace_child();
    interleaving_hook = NULL;
    require(has_seen_store);
}

enum { WEAK_GARBAGE = 500 };
static gc_weak_ref **weak_garbage;
static size_t weak_reads;

static void read_next_garbage(void) {
    GC_SCOPE;
    gc_weak_ref_get(weak_garbage[weak_reads++]);
}

/* Each read gives the marker new fields. The garbage is on cycles, so that only a major finds it. */
static void marking_ends_though_a_thread_keeps_reading_typed_garbage(void) {
    weak_garbage = gc_array(gc_weak_ref *, WEAK_GARBAGE);
    gc_enter();
    for (size_t i = 0; i < WEAK_GARBAGE; i++) {
        pair *const garbage = gc_make(pair);
        gc_store(garbage, left, garbage);
        gc_assign(&weak_garbage[i], gc_weak_ref_new(garbage, NULL));
    }
    gc_collect();
    gc_configure("auto=off");
    gc_leave();
    end_epoch_and_free();
    helper other;
    helper_start(&other, run_errands, 0);
    const uint64_t before = gc_stats().majors;
    gc_request_major();
    for (weak_reads = 0; gc_stats().majors == before; gc_step(0)) {
        require(weak_reads < WEAK_GARBAGE);
        have_helper(read_next_garbage);
    }
    dismiss(&other);
}

static void point_parent_at_itself(void) {
    gc_store(parent, left, parent);
}

/* The trial deletion of a dead holder meets the parent, whose new field is in no count. */
static void a_store_that_is_still_in_a_log_does_not_make_a_cycle_look_dead(void) {
    gc_enter();
    publish_typed_parent();
    gc_weak_ref *const ref = gc_weak_ref_new(parent, GC_ROOT);
    gc_link(gc_calloc(1, sizeof(pair), NULL, do_nothing), NULL, parent);
    gc_leave();
    gc_configure("auto=off");
    gc_trim();
    helper other;
    helper_start(&other, run_errands, 0);
    have_helper(report_holds);
    have_helper(point_parent_at_itself);
    end_epoch_and_free();
    require(gc_weak_ref_get(ref) == parent);
    dismiss(&other);
}

enum { MEDIUM_BYTES = 3000 };

/* The hold that was counted on the object ends on the heir. */
static void a_field_is_replaced_after_the_address_in_it_has_gone_to_an_heir(void) {
    gc_enter();
    publish_typed_parent();
    gc_malloc_in(parent, left, MEDIUM_BYTES);
    gc_collect();
    pair *const moved = gc_realloc(parent->left, (size_t)2 * MEDIUM_BYTES, NULL);
    gc_malloc(1 << 20, NULL, NULL);
    gc_store(parent, left, moved);
    gc_leave();
    end_epoch_and_free();
    require(gc_verify() == 0 && objects_after_collection() == 2 && gc_owns(moved));
}

/* The graph has not heard of the young parent, which is all that points to the old address. */
static void an_heir_outlasts_the_epoch_in_which_a_young_field_leads_to_it(void) {
    gc_enter();
    parent = gc_make(pair);
    gc_malloc_in(parent, left, MEDIUM_BYTES);
    pair *const moved = gc_realloc(parent->left, (size_t)2 * MEDIUM_BYTES, NULL);
    gc_malloc(MEDIUM_PAYLOAD_MAX + 1, NULL, NULL);
    const space_state *const space = &gc_heap_current()->graph.space;
    const node *const heir = field_child(space, parent->left);
    require(heir && node_is_heir(space, heir) && node_is_counted(heir));
    run_major_in_slices();
    require(field_child(space, parent->left) == heir);
    gc_store(parent, left, moved);
    gc_leave();
    require(objects_after_collection() == 0);
}

const rule epoch_rules[] = {RULE(a_move_empties_its_source_before_another_thread_can_free_it),
                            RULE(a_destructor_keeps_its_object_while_another_thread_has_the_lock),
                            RULE(an_object_passes_from_a_thread_that_lags_to_one_that_does_not),
                            RULE(an_object_passes_from_a_thread_that_lags_and_ends),
                            RULE(an_object_passes_from_a_local_whose_function_returns_while_it_lags),
                            RULE(an_object_passes_from_a_thread_that_lags_and_is_left_behind_by_fork),
                            RULE(a_pending_child_does_not_make_its_parent_look_dead),
                            RULE(a_child_is_told_of_pressure_though_another_thread_just_was),
                            RULE(removals_overtake_their_links_twice),
                            RULE(a_parent_is_used_while_its_child_is_being_published),
                            RULE(a_pending_typed_parent_keeps_what_another_thread_stores),
                            RULE(a_pending_typed_parent_keeps_what_another_thread_exchanges),
                            RULE(a_field_is_replaced_while_its_child_is_being_published),
                            RULE(a_field_is_copied_while_its_child_is_being_published),
                            RULE(marking_waits_for_a_removal_that_is_still_in_a_log),
                            RULE(marking_waits_for_a_global_whose_change_is_still_in_a_log),
                            RULE(marking_ends_though_a_thread_keeps_reading_typed_garbage),
                            RULE(a_store_that_is_still_in_a_log_does_not_make_a_cycle_look_dead),
                            RULE(a_field_is_replaced_after_the_address_in_it_has_gone_to_an_heir),
                            RULE(an_heir_outlasts_the_epoch_in_which_a_young_field_leads_to_it),
                            RULE(a_declared_field_is_written_while_its_thread_is_busy),
                            {0}};
