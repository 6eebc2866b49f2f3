/* A thread's heap, scopes and roots outlast the destructors of its keys, and end after them. glibc calls
 * those in the order in which the keys were made, for as many as four rounds. */
#include "cases.h"

#include <limits.h>
#include <string.h>

#define KEY_ORDERS "key first", "heap first"

static pthread_key_t key;
static gc_heap *heap;
static int last_round;
static int rounds_run;
static void (*in_each_round)(void);

static _Thread_local void *thread_local_root;
static bool is_outer_gone;
static bool is_inner_gone;
static bool is_rooted_gone;

static void run_round(void *value) {
    fprintf(stderr, "round %d of %d\n", ++rounds_run, last_round);
    in_each_round();
    if (rounds_run < last_round) {
        require(pthread_setspecific(key, value) == 0);
    }
}

static void arm_key(void) {
    require(pthread_setspecific(key, &key) == 0);
}

/* The library may make its keys as late as the first root of a local. */
static void start(const char *order, const char *options, void (*action)(void)) {
    const bool is_key_first = strcmp(order, "key first") == 0;
    require(!is_key_first || pthread_key_create(&key, run_round) == 0);
    require(gc_init_with(options) == GC_OK);
    heap = gc_heap_current();
    void *local = NULL;
    gc_assign(&local, gc_strdup("local", NULL));
    gc_assign(&local, NULL);
    gc_scope_clear();
    require(is_key_first || pthread_key_create(&key, run_round) == 0);
    in_each_round = action;
}

static void run_thread(void *(*body)(void *), int rounds) {
    last_round = rounds;
    rounds_run = 0;
    join_thread(start_thread(body, NULL));
    require(rounds_run == rounds);
}

static void hold_three_objects(void) {
    new_watched(&is_outer_gone);
    gc_enter();
    gc_assign(&thread_local_root, new_watched(&is_rooted_gone));
    gc_scope_clear();
    new_watched(&is_inner_gone);
    arm_key();
}

static void require_all_three_held(void) {
    require(gc_heap_current() != NULL && gc_depth() == 1);
    require(gc_strdup("last words", NULL) != NULL);
    gc_collect();
    require(!is_outer_gone && !is_inner_gone && !is_rooted_gone);
}

static void require_all_three_held_then_clear_root(void) {
    require_all_three_held();
    if (rounds_run == last_round) {
        gc_assign(&thread_local_root, NULL);
    }
}

static void *hold_in_shared_heap(void *unused) {
    gc_heap_use(heap);
    hold_three_objects();
    return unused;
}

static void require_nothing_left_of_threads(void) {
    gc_collect();
    require(gc_stats().threads == 1);
    require(gc_stats().objects == 0);
}

static void outlast_in_shared_heap(const char *order, const char *options) {
    start(order, options, require_all_three_held_then_clear_root);
    for (int rounds = 1; rounds <= PTHREAD_DESTRUCTOR_ITERATIONS; rounds++) {
        run_thread(hold_in_shared_heap, rounds);
        require_nothing_left_of_threads();
    }
    exit_heap();
}

CASE(keys_see_a_shared_heap, KEY_ORDERS) {
    outlast_in_shared_heap(variant, "shared=on");
}

CASE(keys_see_a_heap_with_a_background_thread, KEY_ORDERS) {
    outlast_in_shared_heap(variant, "background=on");
}

static void *collect(void *unused) {
    gc_heap_use(heap);
    gc_collect();
    return unused;
}

static void require_held_while_another_thread_collects(void) {
    join_thread(start_thread(collect, NULL));
    require(!is_outer_gone && !is_inner_gone && !is_rooted_gone);
}

static void *hold_and_step_out(void *unused) {
    hold_in_shared_heap(unused);
    gc_heap_use(NULL);
    return unused;
}

CASE(keys_see_the_objects_of_a_heap_that_is_not_current, KEY_ORDERS) {
    start(variant, "shared=on", require_held_while_another_thread_collects);
    for (int rounds = 1; rounds <= PTHREAD_DESTRUCTOR_ITERATIONS; rounds++) {
        run_thread(hold_and_step_out, rounds);
        gc_collect();
        require(is_outer_gone && is_inner_gone && gc_stats().threads == 1);
    }
    exit_heap();
}

static int finalized;

static void finalize(void *object) {
    (void)object;
    finalized++;
}

static void *hold_in_own_heap(void *unused) {
    require(gc_init() == GC_OK && gc_malloc(16, GC_ROOT, finalize));
    hold_three_objects();
    return unused;
}

CASE(keys_see_the_own_heap_of_a_thread_which_is_freed_after_them, KEY_ORDERS) {
    start(variant, "", require_all_three_held);
    for (int rounds = 1; rounds <= PTHREAD_DESTRUCTOR_ITERATIONS; rounds++) {
        run_thread(hold_in_own_heap, rounds);
        require(finalized == rounds && is_outer_gone && is_inner_gone && is_rooted_gone);
    }
}

static void *only_arm_key(void *unused) {
    arm_key();
    return unused;
}

static void join_heap_in_last_round(void) {
    if (rounds_run == last_round) {
        gc_heap_use(heap);
        new_watched(&is_outer_gone);
    }
}

/* Once with a collection after the thread has ended, and once with gc_exit straight away. */
static void first_use_heap_in(int round) {
    run_thread(only_arm_key, round);
    require_nothing_left_of_threads();
    run_thread(only_arm_key, round);
    gc_exit();
    require(gc_heap_current() == NULL && is_outer_gone && gc_init_with("background=on") == GC_OK);
    heap = gc_heap_current();
}

/* No round follows the last, so nothing can end a thread that comes only then. */
CASE(keys_may_be_the_first_to_use_a_shared_heap, KEY_ORDERS) {
    start(variant, "shared=on", join_heap_in_last_round);
    for (int round = 1; round < PTHREAD_DESTRUCTOR_ITERATIONS; round++) {
        first_use_heap_in(round);
    }
}

static pthread_key_t stubborn_key;

static void set_again(void *value) {
    require(pthread_setspecific(stubborn_key, value) == 0);
}

static void *arm_both_keys(void *unused) {
    set_again(&stubborn_key);
    return only_arm_key(unused);
}

CASE(keys_may_be_the_first_while_another_never_ends, KEY_ORDERS) {
    start(variant, "shared=on", join_heap_in_last_round);
    require(pthread_key_create(&stubborn_key, set_again) == 0);
    run_thread(arm_both_keys, 1);
    require_nothing_left_of_threads();
    exit_heap();
}

static void make_own_heap(void) {
    require(gc_init() == GC_OK && gc_malloc(16, GC_ROOT, finalize));
}

CASE(keys_may_make_a_heap_which_is_freed_after_them, KEY_ORDERS) {
    start(variant, "", make_own_heap);
    run_thread(only_arm_key, 1);
    require(finalized == 1);
}

static __attribute__((noinline)) void set_thread_local_root(void) {
    GC_SCOPE;
    gc_assign(&thread_local_root, new_watched(&is_rooted_gone));
}

static void *keep_thread_local_root(void *unused) {
    gc_heap_use(heap);
    set_thread_local_root();
    gc_collect();
    require(!is_rooted_gone);
    gc_assign(&thread_local_root, NULL);
    gc_scope_clear();
    gc_collect();
    require(is_rooted_gone);
    gc_heap_use(NULL);
    return unused;
}

CASE(thread_local_roots_last_until_they_are_assigned, ALL_HEAPS) {
    heap = gc_heap_new(variant);
    keep_thread_local_root(NULL);
    join_thread(start_thread(keep_thread_local_root, NULL));
}

/* The thread-local variables of a plugin are in memory from malloc, where a root lasts until it is assigned.
 */
#ifndef GENGC_PLUGIN
CASE(thread_local_roots_end_with_their_thread, KEY_ORDERS) {
    start(variant, "shared=on", require_all_three_held);
    for (int rounds = 1; rounds <= PTHREAD_DESTRUCTOR_ITERATIONS; rounds++) {
        run_thread(hold_in_shared_heap, rounds);
        require_nothing_left_of_threads();
    }
    exit_heap();
}
#endif
