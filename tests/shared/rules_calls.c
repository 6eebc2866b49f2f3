#include "memory/system.h"
#include "rules.h"

#include <stdatomic.h>
#include <string.h>

static void check_three_calls(void) {
    gc_enter();
    pair *const parent = gc_new(pair);
    pair *const first = gc_new(pair);
    pair *const second = gc_new(pair);
    require(gc_load(&parent->left) == NULL && gc_exchange(parent, &parent->left, first) == NULL);
    require(!gc_compare_exchange(parent, &parent->left, second, NULL) && parent->left == first);
    require(gc_compare_exchange(parent, &parent->left, first, second) && gc_load(&parent->left) == second);
    gc_leave(parent);
    require(objects_after_collection() == 2);

    gc_enter();
    require(gc_exchange(parent, &parent->left, NULL) == second && objects_after_collection() == 2);
    gc_leave();
    require(objects_after_collection() == 1);
}

static void check_misuse(void) {
    pair outside = {0};
    pair *const parent = gc_new(pair);
    require((gc_load)(NULL) == NULL);
    require_error(GC_ERR_POINTER);
    require((gc_exchange)(parent, NULL, parent) == NULL);
    require_error(GC_ERR_POINTER);
    require((gc_load)((char *)parent + 1) == NULL);
    require_error(GC_ERR_POINTER);
    require(gc_exchange(parent, &parent->left, &outside) == NULL && parent->left == NULL);
    require_error(GC_ERR_POINTER);
    require(!gc_compare_exchange(&outside, &parent->left, NULL, parent) && parent->left == NULL);
    require_error(GC_ERR_POINTER);
    require(gc_exchange(gc_weak_table(NULL), &parent->left, parent) == NULL && parent->left == NULL);
    require_error(GC_ERR_POINTER);
    parent->left = &outside;
    require(gc_load(&parent->left) == NULL);
    require_error(GC_ERR_POINTER);
    require(gc_exchange(parent, &parent->left, parent) == NULL && parent->left == &outside);
    require_error(GC_ERR_POINTER);
    gc_scope_clear();
    require(objects_after_collection() == 0);
}

static void the_three_calls_work_in_every_heap(void) {
    for (int round = 0; round < 2; round++) {
        check_misuse();
        check_three_calls();
        gc_exit();
        gc_init();
    }
}

static void a_missing_link_is_reported_later(void) {
    pair *const parent = gc_new(pair);
    parent->left = gc_new(pair);
    gc_exchange(parent, &parent->left, NULL);
    require(objects_after_collection() == 2);
    require_error(GC_ERR_LINK);
}

static void sharing_cannot_be_turned_off(void) {
    require(gc_configure("shared=off,minor=1M") == GC_ERR_OPTION);
    require_error(GC_ERR_OPTION);
    require(gc_get_option(GC_OPT_SHARED) == 1 && gc_get_option(GC_OPT_MINOR_BYTES) == 0);
}

static void share_now(void *object) {
    (void)object;
    require(gc_configure("shared=on") == GC_OK);
    make_garbage(10);
}

static void a_finalizer_may_turn_sharing_on(void) {
    gc_exit();
    gc_init();
    gc_enter();
    gc_calloc(1, 8, GC_ROOT, NULL);
    gc_set_finalizer(gc_new(pair), share_now);
    gc_set_finalizer(gc_new(pair), share_now);
    gc_leave();
    require(objects_after_collection() == 1 && gc_stats().threads == 1 && gc_depth() == 0);
}

static void look_at_heap(size_t index) {
    (void)index;
    require(gc_stats().threads == 2);
}

static void a_finalizer_may_do_so_at_the_end_of_a_scope(void) {
    gc_exit();
    gc_init();
    gc_enter();
    gc_set_finalizer(gc_new(pair), share_now);
    gc_leave();
    while (!gc_get_option(GC_OPT_SHARED)) {
        gc_enter();
        gc_new(pair);
        gc_leave();
    }
    crowd_run(1, look_at_heap);
}

static gc_error outcome_of_sharing;

static void try_to_share(void *object) {
    (void)object;
    outcome_of_sharing = gc_configure("background=on");
}

static void the_last_finalizers_may_not(void) {
    gc_exit();
    gc_init();
    gc_malloc(8, GC_ROOT, try_to_share);
    gc_exit();
    require(outcome_of_sharing == GC_ERR_STATE && !gc_heap_current());
    require_error(GC_ERR_STATE);
    gc_init();
}

static pair *shared_pair;

static void read_often(size_t index) {
    (void)index;
    for (size_t i = 0; i < 20000; i++) {
        GC_SCOPE;
        pair *const reply = gc_new(pair);
        gc_store(reply, left, gc_load(&shared_pair));
        require(gc_size(reply) >= sizeof *reply && gc_owns(reply->left));
    }
}

/* Under a sanitizer every allocation takes it. */
static void common_calls_rarely_take_the_lock(void) {
    gc_exchange(NULL, &shared_pair, gc_new(pair));
    crowd_run(4, read_often);
    require(gc_stats().locks < 4 * 20000 / 100 || poison_is_watched());
    gc_exchange(NULL, &shared_pair, NULL);
}

static gc_stack *moving_stack;
static pair *on_stack;

static void open_scope_on_stack(size_t index) {
    (void)index;
    gc_stack_use(moving_stack);
    gc_enter();
    on_stack = gc_new(pair);
    sem_post(&to_main);
    sem_wait(&to_helper);
    require(gc_depth() == 0 && gc_stack_use(NULL) == NULL);
}

static void a_stack_moves_between_threads(void) {
    moving_stack = gc_stack_new();
    helper first;
    helper_start(&first, open_scope_on_stack, 0);
    sem_wait(&to_main);
    gc_stack_use(moving_stack);
    sem_post(&to_helper);
    helper_join(&first);
    require(gc_depth() == 1 && objects_after_collection() == 1 && gc_owns(on_stack));
    gc_leave();
    require(objects_after_collection() == 0);
}

static void link_children(size_t index) {
    (void)index;
    gc_enter();
    gc_store(shared_pair, left, NULL);
    gc_store(shared_pair, right, gc_new(pair));
    gc_leave();
    sem_post(&to_main);
    sem_wait(&to_helper);
}

static void a_clone_has_the_links_that_another_thread_made(void) {
    gc_enter();
    shared_pair = gc_new(pair);
    gc_collect();
    gc_enter();
    gc_store(shared_pair, left, gc_new(pair));
    gc_leave();
    helper linker;
    helper_start(&linker, link_children, 0);
    sem_wait(&to_main);
    pair *const copy = gc_clone(shared_pair, sizeof *copy);
    gc_leave(copy);
    require(objects_after_collection() == 2 && gc_owns(copy->right));
    sem_post(&to_helper);
    helper_join(&linker);
    shared_pair = NULL;
}

/* The parent is published with its links in one array, and the change is logged before the hand-over. */
static void a_wide_parent_changes_right_after_publication(void) {
    gc_enter();
    void *const wide = gc_malloc(1, NULL, NULL);
    for (size_t i = 0; i < 62 + 2; i++) {
        gc_malloc(1, wide, NULL);
    }
    gc_link(NULL, NULL, wide);
    gc_malloc(1, wide, NULL);
    gc_leave();
    require(objects_after_collection() == 66);
}

static atomic_int running;
static size_t ended; /* only finalizers and destructors write it, and they take turns */

static void count_alone(void *object) {
    (void)object;
    require(running++ == 0);
    ended++;
    running--;
}

static void make_finalizable(size_t index) {
    for (size_t i = 0; i < 5000; i++) {
        GC_SCOPE;
        (index % 2 ? gc_set_finalizer : gc_set_destructor)(gc_new(pair), count_alone);
    }
}

static void finalizers_run_one_at_a_time(void) {
    crowd_run(6, make_finalizable);
    require(objects_after_collection() == 0 && ended == 6 * 5000);
}

static void block(void *object) {
    (void)object;
    sem_post(&to_main);
    sem_wait(&to_helper);
}

static void run_blocking_finalizer(size_t index) {
    (void)index;
    gc_enter();
    gc_malloc(1, NULL, block);
    gc_leave();
    gc_collect();
}

static void no_call_waits_for_a_finalizer(void) {
    ended = 0;
    helper runner;
    helper_start(&runner, run_blocking_finalizer, 0);
    sem_wait(&to_main);
    make_finalizable(1);
    gc_collect();
    require(gc_run_finalizers(0) == 0 && gc_stats().pending_finalizers == 5000);
    sem_post(&to_helper);
    helper_join(&runner);
    require(ended == 5000);
}

static pair **result_place;

static void store_result(size_t index) {
    (void)index;
    gc_assign(result_place, gc_new(pair));
}

static void a_thread_may_assign_anothers_local(void) {
    gc_enter();
    pair *result = NULL;
    gc_assign(&result, gc_new(pair));
    gc_leave();
    result_place = &result;
    crowd_run(1, store_result);
    result_place = NULL;
    require(objects_after_collection() == 1 && gc_owns(result));
}

static pair *resized_owner;
static pair *resized;

static void allocate_and_assign(size_t index) {
    (void)index;
    for (size_t i = 0; i < 100; i++) {
        require(gc_malloc(20000, NULL, NULL) != resized_owner->left);
    }
    gc_assign(&resized_owner->left, resized);
}

static void a_thread_may_assign_what_another_has_resized(void) {
    resized_owner = gc_new(pair);
    resized_owner->left = gc_malloc(20000, resized_owner, NULL);
    resized = gc_realloc(resized_owner->left, 5 << 20, NULL);
    crowd_run(1, allocate_and_assign);
    gc_enter();
    gc_assign(&resized_owner->left, NULL);
    gc_leave();
    require(objects_after_collection() == 1);
}

static void shrink_and_wait(size_t index) {
    (void)index;
    gc_realloc(gc_malloc(40 << 20, GC_ROOT, NULL), 100, NULL);
    sem_post(&to_main);
    sem_wait(&to_helper);
}

static void an_idle_thread_does_not_keep_what_its_object_has_lost(void) {
    gc_configure("hard_limit=64M");
    helper other;
    helper_start(&other, shrink_and_wait, 0);
    sem_wait(&to_main);
    require(gc_malloc(40 << 20, NULL, NULL) != NULL);
    sem_post(&to_helper);
    helper_join(&other);
}

const rule call_rules[] = {RULE(an_idle_thread_does_not_keep_what_its_object_has_lost),
                           RULE(the_three_calls_work_in_every_heap),
                           RULE(a_missing_link_is_reported_later),
                           RULE(sharing_cannot_be_turned_off),
                           RULE(a_finalizer_may_turn_sharing_on),
                           RULE(a_finalizer_may_do_so_at_the_end_of_a_scope),
                           RULE(the_last_finalizers_may_not),
                           RULE(common_calls_rarely_take_the_lock),
                           RULE(a_stack_moves_between_threads),
                           RULE(a_clone_has_the_links_that_another_thread_made),
                           RULE(a_wide_parent_changes_right_after_publication),
                           RULE(finalizers_run_one_at_a_time),
                           RULE(no_call_waits_for_a_finalizer),
                           RULE(a_thread_may_assign_anothers_local),
                           RULE(a_thread_may_assign_what_another_has_resized),
                           {0}};
