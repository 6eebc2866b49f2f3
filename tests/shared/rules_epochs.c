/* Orders of events that are too rare for the seeded scheduler to find in a short run. Each is set up step by
 * step, with a helper that does one thing at a time. */
#include "api/current.h"
#include "base/interleave.h"
#include "schedule/epochs.h"
#include "schedule/state.h"

#include "rules.h"

static void (*errand)(void);
static member_state *helping_member;
static pair *slot;
static pair *parent;
static pair *child;

static void run_errands(size_t index) {
    (void)index;
    helping_member = current_member;
    for (sem_wait(&to_helper); errand; sem_wait(&to_helper)) {
        errand();
        sem_post(&to_main);
    }
}

static void have_helper(void (*next)(void)) {
    errand = next;
    sem_post(&to_helper);
    sem_wait(&to_main);
}

static void dismiss(helper *other) {
    errand = NULL;
    sem_post(&to_helper);
    helper_join(other);
}

static void close_epoch(void) {
    LOCK_IF_SHARED;
    gc_heap *const heap = gc_heap_current();
    pause_begin(&heap->scheduler->pause);
    epochs_advance(heap, false);
    pause_end(&heap->scheduler->pause);
    require(epoch_is_closed(&heap->graph.epochs));
}

/* A checkpoint of the helper's own would go on to end the epoch. */
static void checkpoint_helper(void) {
    LOCK_IF_SHARED;
    checkpoint_force(gc_heap_current(), helping_member);
}

static void end_epoch_and_free(void) {
    while (gc_step(0)) {
    }
}

static void report_holds(void) {
    (void)gc_stats();
}

static void load_slot(void) {
    gc_enter();
    gc_load(&slot);
}

static void leave_scope(void) {
    gc_leave();
}

static void an_object_passes_from_a_thread_that_lags_to_one_that_does_not(void) {
    gc_enter();
    pair *const passed = gc_new(pair);
    gc_exchange(NULL, &slot, passed);
    gc_leave();
    gc_collect();
    helper other;
    helper_start(&other, run_errands, 0);
    have_helper(load_slot);
    gc_enter();
    gc_exchange(NULL, &slot, NULL);
    gc_leave();
    close_epoch();
    gc_keep(passed);
    have_helper(leave_scope);
    checkpoint_helper();
    end_epoch_and_free();
    require(gc_owns(passed));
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

static void publish_family(void) {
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
    interleaving_hook = stop_between_parent_and_child;
    have_helper(publish_family);
    gc_set_finalizer(parent, do_nothing);
    may_go_on = true;
    sem_wait(&to_main);
    interleaving_hook = NULL;
    dismiss(&other);
    require(objects_after_collection() == 2 && gc_owns(parent->left));
}

const rule epoch_rules[] = {RULE(an_object_passes_from_a_thread_that_lags_to_one_that_does_not),
                            RULE(removals_overtake_their_links_twice),
                            RULE(a_parent_is_used_while_its_child_is_being_published),
                            {0}};
