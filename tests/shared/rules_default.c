/* Which heap is the default, who joins it, and how it ends under those that have. */
#include "guest.h"
#include "support/process.h"

#include <sched.h>
#include <stdatomic.h>

static gc_heap *expected;
static guest pooled;

static void use_expected_heap(void) {
    {
        GC_SCOPE;
        require(gc_new(pair) != NULL);
    }
    require(gc_heap_current() == expected);
}

static void find_no_heap(void) {
    require(!gc_heap_current() && !gc_new(pair));
    require_error(GC_ERR_NO_HEAP);
}

static void init_shared(void) {
    require(gc_init_with("shared=on") == GC_OK);
    expected = gc_heap_current();
}

static void exit_heap(void) {
    gc_exit();
    require(!gc_heap_current());
}

static void start_and_join(void) {
    expected = gc_heap_current();
    guest_start(&pooled);
    guest_run(&pooled, use_expected_heap);
}

/* ---- Which heap. */

static void only_the_first_from_init_is_the_default(void) {
    gc_heap *const first = gc_heap_use(NULL);
    init_shared();
    expected = first;
    run_on_new_thread(use_expected_heap);
    gc_heap_free(first);
    run_on_new_thread(find_no_heap);
    exit_heap();

    gc_heap_use(gc_heap_new("shared=on"));
    run_on_new_thread(find_no_heap);
    exit_heap();
}

static void a_heap_from_init_is_the_default_once_shared(void) {
    exit_heap();
    require(gc_init() == GC_OK);
    guest_start(&pooled);
    guest_run(&pooled, find_no_heap);
    require(gc_configure("shared=on") == GC_OK);
    expected = gc_heap_current();
    guest_run(&pooled, use_expected_heap);
    guest_stop(&pooled);
}

static void the_default_outlives_its_maker(void) {
    exit_heap();
    run_on_new_thread(init_shared);
    guest_start(&pooled);
    guest_run(&pooled, use_expected_heap);
    run_on_new_thread(exit_heap);
    guest_run(&pooled, find_no_heap);
    guest_stop(&pooled);
}

/* ---- Choosing. */

static void choose_none(void) {
    require(gc_heap_use(NULL) == NULL);
    find_no_heap();
}

static void choose_none_after_joining(void) {
    gc_new(pair);
    require(gc_heap_use(NULL) == expected);
    find_no_heap();
}

static void make_own_heap(void) {
    require(gc_init() == GC_OK && gc_heap_current() != expected);
    require(gc_init() == GC_ERR_STATE);
    require_error(GC_ERR_STATE);
    gc_exit();
    find_no_heap();
}

static void a_thread_that_has_chosen_does_not_join(void) {
    start_and_join();
    run_on_new_thread(choose_none);
    run_on_new_thread(make_own_heap);
    guest_run(&pooled, make_own_heap);
    guest_stop(&pooled);

    start_and_join();
    guest_run(&pooled, choose_none_after_joining);
    exit_heap();
    guest_stop(&pooled);
}

static void switch_and_restore(void) {
    gc_heap *const other = gc_heap_new(NULL);
    require(gc_heap_use(gc_heap_use(other)) == other && gc_heap_current() == expected);
    gc_heap_free(other);
}

static void restoring_the_default_chooses_it(void) {
    start_and_join();
    guest_run(&pooled, switch_and_restore);
    gc_exit();
    require_error(GC_ERR_STATE);
    guest_stop(&pooled);
}

static void switch_in_vain(void *object) {
    (void)object;
    gc_heap_use(gc_heap_use(NULL));
}

static gc_heap *doomed;

static void free_doomed_heap(void) {
    gc_heap_free(doomed);
    require(gc_heap_current() == expected);
}

static void do_nothing(void *object) {
    (void)object;
}

static void run_a_finalizer(void) {
    gc_malloc(8, NULL, do_nothing);
    gc_scope_clear();
    gc_collect();
    gc_run_finalizers(0);
}

static void try_to_exit(void) {
    gc_exit();
    require_error(GC_ERR_STATE);
}

static void the_library_chooses_for_nobody(void) {
    start_and_join();
    gc_heap_use(doomed = gc_heap_new("shared=on"));
    gc_malloc(8, NULL, switch_in_vain);
    gc_heap_use(expected);
    guest_run(&pooled, free_doomed_heap);
    guest_run(&pooled, run_a_finalizer);
    guest_run(&pooled, try_to_exit);
    exit_heap();
    init_shared();
    guest_run(&pooled, use_expected_heap);
    guest_stop(&pooled);
}

/* ---- What stops gc_exit. */

static void hold_until_told(void) {
    sem_post(&to_main);
    sem_wait(&to_helper);
}

static void hold_scope(void) {
    GC_SCOPE;
    hold_until_told();
}

static void hold_entry(void) {
    gc_new(pair);
    hold_until_told();
    gc_scope_clear();
}

static void hold_packed_entry(void) {
    gc_new(pair);
    gc_collect();
    hold_until_told();
    gc_scope_clear();
}

static void hold_local(void) {
    pair *local = NULL;
    gc_assign(&local, gc_new(pair));
    gc_scope_clear();
    hold_until_told();
    gc_assign(&local, NULL);
    gc_scope_clear();
}

static void hold_stack(void) {
    gc_stack_use(gc_stack_new());
    hold_until_told();
    gc_stack_use(NULL);
}

static void wait_on_own_stack(void *object) {
    (void)object;
    gc_stack_use(NULL);
    hold_until_told();
}

static void hold_finalizer(void) {
    gc_stack_use(gc_stack_new());
    gc_malloc(8, NULL, wait_on_own_stack);
    gc_scope_clear();
    gc_collect();
    gc_run_finalizers(0);
    gc_stack_use(NULL);
}

static void a_guest_stops_the_end_only_while_it_holds_something(void) {
    static void (*const holds[])(void) = {hold_scope, hold_entry, hold_packed_entry,
                                          hold_local, hold_stack, hold_finalizer};
    start_and_join();
    for (size_t i = 0; i < sizeof holds / sizeof *holds; i++) {
        guest_begin(&pooled, holds[i]);
        sem_wait(&to_main);
        try_to_exit();
        run_on_new_thread(use_expected_heap);
        sem_post(&to_helper);
        guest_await(&pooled);
        exit_heap();
        if (i % 2) {
            guest_run(&pooled, find_no_heap);
        }
        init_shared();
    }
    guest_stop(&pooled);
}

static gc_slot lasting_root;
static gc_handle *lasting_handle;

static void take_lasting_holds(void) {
    GC_SCOPE;
    gc_slot_set(&lasting_root, gc_new(pair));
    lasting_handle = gc_hold(gc_new(pair), NULL);
}

static void end_lasting_holds(void) {
    require(!gc_handle_get(lasting_handle));
    gc_slot_clear(&lasting_root);
    gc_release(lasting_handle);
}

static void roots_and_handles_outlast_the_default(void) {
    start_and_join();
    guest_run(&pooled, take_lasting_holds);
    exit_heap();
    guest_run(&pooled, end_lasting_holds);
    guest_stop(&pooled);
}

/* ---- Races with gc_exit. */

static atomic_bool race_is_over;
static atomic_uint rounds_done;
static FILE *sink;

static void expect_only_races(gc_error error, const char *message, void *context) {
    if (error != GC_ERR_NO_HEAP && error != GC_ERR_STATE) {
        abort_on_error(error, message, context);
    }
}

static void expect_only_no_heap(gc_error error, const char *message, void *context) {
    if (error != GC_ERR_NO_HEAP) {
        abort_on_error(error, message, context);
    }
}

static void call_holding_nothing(void) {
    static atomic_uint turn;
    while (!race_is_over) {
        switch (turn++ % 8) {
        case 0:
            gc_malloc(24, GC_ROOT, NULL);
            break;
        case 1:
            gc_collect();
            break;
        case 2:
            gc_set_context(gc_context());
            break;
        case 3:
            gc_census(sink);
            break;
        case 4:
            gc_write_profile(sink);
            break;
        case 5:
            gc_write_metrics(sink);
            break;
        case 6:
            gc_heap_free(gc_heap_new(NULL));
            break;
        default:
            gc_stats();
            break;
        }
        for (int i = 0; i < 20; i++) {
            gc_calloc(1, 24, GC_ROOT, NULL);
            gc_strdup("text", GC_ROOT);
            gc_depth();
            gc_room();
            gc_run_finalizers(0);
        }
        rounds_done++;
        sched_yield();
    }
}

/* An open scope keeps the heap, so what it holds can be written. */
static void call_in_scopes(void) {
    while (!race_is_over) {
        gc_enter();
        if (gc_depth() > 0) {
            pair *const fresh = gc_malloc(sizeof *fresh, NULL, rounds_done % 4 ? NULL : do_nothing);
            *fresh = (pair){0};
            gc_store(fresh, left, gc_new(pair));
            gc_leave();
        }
        rounds_done++;
        sched_yield();
    }
}

static void call_once(void) {
    gc_stats();
    rounds_done++;
}

static void call_on_new_threads(void) {
    while (!race_is_over) {
        run_on_new_thread(call_once);
    }
}

static void race_with_exit(void (*calls)(void)) {
    enum { GUESTS = 3, HEAPS = 150 };
    guest guests[GUESTS + 1];
    race_is_over = false;
    sink = fopen("/dev/null", "w");
    for (size_t i = 0; i <= GUESTS; i++) {
        guest_start(&guests[i]);
        guest_begin(&guests[i], i < GUESTS ? calls : call_on_new_threads);
    }
    for (unsigned i = 0; i < HEAPS; i++) {
        for (const unsigned before = rounds_done; rounds_done - before < i % 16;) {
            sched_yield();
        }
        while (gc_heap_current()) {
            gc_exit();
            sched_yield();
        }
        require(gc_init_with(i % 3 ? "shared=on" : "background=on") == GC_OK);
    }
    race_is_over = true;
    for (size_t i = 0; i <= GUESTS; i++) {
        guest_await(&guests[i]);
        guest_stop(&guests[i]);
    }
    require(fclose(sink) == 0);
}

static void calls_that_hold_nothing_never_stop_the_end(void) {
    gc_on_error(expect_only_no_heap, NULL);
    race_with_exit(call_holding_nothing);
}

static void an_open_scope_keeps_the_heap_in_a_race(void) {
    gc_on_error(expect_only_races, NULL);
    race_with_exit(call_in_scopes);
}

/* ---- The process around it. */

static void use_on_two_threads_and_exit(void) {
    use_expected_heap();
/* Neither ThreadSanitizer nor qemu lets the child of a fork among threads start one. */
#if !defined(__SANITIZE_THREAD__) && !defined(__aarch64__)
    run_on_new_thread(use_expected_heap);
#endif
    exit_heap();
}

static void fork_and_exit(void) {
    require(succeeds_in_child(use_on_two_threads_and_exit));
}

static void a_child_keeps_the_default(void) {
    start_and_join();
    run_on_new_thread(fork_and_exit);
    guest_run(&pooled, fork_and_exit);
    guest_begin(&pooled, hold_scope);
    sem_wait(&to_main);
    fork_and_exit();
    sem_post(&to_helper);
    guest_await(&pooled);
    guest_stop(&pooled);
}

static pthread_key_t key;

static void allocate_at_end(void *value) {
    (void)value;
    require(gc_new(pair) && gc_heap_current() == expected);
}

static void set_key(void) {
    pthread_setspecific(key, &key);
}

static void the_destructor_of_a_key_joins(void) {
    expected = gc_heap_current();
    require(pthread_key_create(&key, allocate_at_end) == 0);
    run_on_new_thread(set_key);
    require(objects_after_collection() == 0 && gc_stats().threads == 1);
    pthread_key_delete(key);
}

static pthread_t main_thread;
static atomic_bool has_tried;

static void try_to_join(const gc_collection *what, void *context) {
    (void)what;
    (void)context;
    if (!pthread_equal(pthread_self(), main_thread) && !has_tried) {
        require(gc_get_option(GC_OPT_SHARED) == -1);
        has_tried = true;
    }
}

static bool library_thread_has_tried(void) {
    gc_request_major();
    return has_tried;
}

static void the_library_thread_does_not_join(void) {
    main_thread = pthread_self();
    gc_on_error(expect_only_no_heap, NULL);
    gc_on_collection(try_to_join, NULL);
    gc_configure("background=on");
    wait_until(library_thread_has_tried);
}

const rule default_rules[] = {RULE(only_the_first_from_init_is_the_default),
                              RULE(a_heap_from_init_is_the_default_once_shared),
                              RULE(the_default_outlives_its_maker),
                              RULE(a_thread_that_has_chosen_does_not_join),
                              RULE(restoring_the_default_chooses_it),
                              RULE(the_library_chooses_for_nobody),
                              RULE(a_guest_stops_the_end_only_while_it_holds_something),
                              RULE(roots_and_handles_outlast_the_default),
                              RULE(calls_that_hold_nothing_never_stop_the_end),
                              RULE(an_open_scope_keeps_the_heap_in_a_race),
                              RULE(a_child_keeps_the_default),
                              RULE(the_destructor_of_a_key_joins),
                              RULE(the_library_thread_does_not_join),
                              {0}};
