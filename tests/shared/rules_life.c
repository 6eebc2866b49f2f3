#include "base/compiler.h"
#include "memory/system.h"
#include "rules.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MEBIBYTE = 1 << 20 };

static pair *slots[256];
static pair *kept;
static atomic_bool is_over;

static void hold_one_and_block(size_t index) {
    gc_heap *const heap = gc_heap_current();
    kept = gc_new(pair);
    make_garbage(100);
    gc_enter();
    gc_exchange(NULL, &slots[0], NULL);
    gc_leave();
    gc_heap_use(index == 0 ? heap : NULL);
    sem_post(&to_main);
    sem_wait(&to_helper);
}

/* The second helper has no heap current meanwhile. */
static void a_blocked_thread_holds_only_what_it_holds(void) {
    for (size_t index = 0; index < 2; index++) {
        gc_enter();
        gc_exchange(NULL, &slots[0], gc_new(pair));
        gc_leave();
        gc_collect();
        helper sleeper;
        helper_start(&sleeper, hold_one_and_block, index);
        sem_wait(&to_main);
        gc_collect();
        require(gc_stats().objects == 1 && gc_owns(kept) && gc_stats().threads == 2);
        sem_post(&to_helper);
        helper_join(&sleeper);
        require(objects_after_collection() == 0 && gc_stats().threads == 1);
    }
}

static void the_heap_stays_while_another_thread_has_it(void) {
    helper user;
    helper_start(&user, hold_one_and_block, 0);
    sem_wait(&to_main);
    gc_exit();
    require_error(GC_ERR_STATE);
    require(gc_owns(kept));
    sem_post(&to_helper);
    helper_join(&user);

    helper_start(&user, hold_one_and_block, 1);
    sem_wait(&to_main);
    gc_exit();
    sem_post(&to_helper);
    helper_join(&user);
}

static void *make_heap(void *unused) {
    (void)unused;
    gc_init_with("shared=on");
    gc_calloc(1, 8, GC_ROOT, NULL);
    gc_new(pair);
    return gc_heap_current();
}

static void the_heap_outlives_its_maker(void) {
    gc_exit();
    pthread_t maker;
    void *heap = NULL;
    require(pthread_create(&maker, NULL, make_heap, NULL) == 0 && pthread_join(maker, &heap) == 0);
    gc_heap_use(heap);
    require(objects_after_collection() == 1);
}

static void replace_slot(size_t number, size_t size) {
    GC_SCOPE;
    pair *const fresh = gc_calloc(1, size, NULL, NULL);
    require(fresh != NULL);
    gc_store(fresh, left, number % 2 ? fresh : NULL);
    gc_exchange(NULL, &slots[number % 256], fresh);
}

static void clear_slots(void) {
    GC_SCOPE;
    for (size_t i = 0; i < 256; i++) {
        gc_exchange(NULL, &slots[i], NULL);
    }
}

/* Each thread makes 24 MiB of old garbage, half of it in cycles, beside 256 KiB that lives. */
static void churn_and_watch_memory(size_t index) {
    for (size_t i = 0; i < 24000; i++) {
        replace_slot(i * 7 + index, 1000);
        require(i % 1000 != 0 || gc_stats().committed_bytes < 40 * MEBIBYTE);
    }
}

static void memory_stays_bounded(void) {
    for (int background = 0; background < 2; background++) {
        gc_set_option(GC_OPT_BACKGROUND, background);
        crowd_run(8, churn_and_watch_memory);
    }
    clear_slots();
}

static void the_hard_limit_is_for_all_threads(void) {
    gc_configure("hard_limit=6M");
    crowd_run(4, churn_and_watch_memory);
    clear_slots();
    gc_enter();
    while (gc_malloc(1000, NULL, NULL)) {
    }
    require(errno == ENOMEM && gc_stats().committed_bytes <= 6 * MEBIBYTE + MEBIBYTE / 2);
    require_error(GC_ERR_NO_MEMORY);
    gc_leave();
}

static void replace_a_few(size_t index) {
    for (size_t i = 0; i < 20; i++) {
        replace_slot(index + i, 1000);
    }
}

static void short_threads_leave_no_pile(void) {
    for (size_t i = 0; i < 300; i++) {
        crowd_run(2, replace_a_few);
    }
    require(gc_stats().objects < 6000);
    clear_slots();
}

static void churn_until_over(size_t index) {
    gc_new(pair);
    for (size_t i = index; !is_over; i++) {
        replace_slot(i, sizeof(pair));
    }
}

static void use_heap_as_child(void) {
    require(gc_stats().threads == 1 && gc_owns(kept));
    clear_slots();
    require(objects_after_collection() == 1 && gc_verify() == 0);
    gc_exit();
    _exit(gc_heap_current() != NULL);
}

/* The sanitizers' own allocators do not survive a fork among threads, and qemu lets no child start one. */
static void a_child_keeps_the_heap(void) {
    if (UNDER_THREAD_SANITIZER || poison_is_watched()) {
        return;
    }
#ifndef __aarch64__
    gc_configure("background=on");
#endif
    kept = gc_new(pair);
    helper others[3];
    for (size_t i = 0; i < 3; i++) {
        helper_start(&others[i], churn_until_over, i);
    }
    for (size_t i = 0; i < 10; i++) {
        const pid_t child = fork();
        if (child == 0) {
            use_heap_as_child();
        }
        int status = -1;
        require(waitpid(child, &status, 0) == child && status == 0);
    }
    is_over = true;
    for (size_t i = 0; i < 3; i++) {
        helper_join(&others[i]);
    }
    clear_slots();
}

static void inspection_runs_beside_other_threads(void) {
    is_over = false;
    helper other;
    helper_start(&other, churn_until_over, 0);
    FILE *const sink = fopen("/dev/null", "w");
    for (size_t i = 0; i < 20; i++) {
        require(gc_verify() == 0 && gc_census(sink) == GC_OK && gc_why(gc_new(pair), sink) == GC_OK);
        require(gc_write_metrics(sink) == GC_OK);
        (i % 8 ? gc_collect_minor : gc_freeze)();
        gc_trim();
        usleep(500);
    }
    (void)fclose(sink);
    is_over = true;
    helper_join(&other);
    clear_slots();
}

static pair *half_stored;
static pair *linked_child;

static void link_child(void) {
    linked_child = gc_calloc(1, sizeof(pair), half_stored, NULL);
}

static void link_child_by_hand(void) {
    gc_link(half_stored, NULL, linked_child);
}

static void link_elsewhere(void) {
    gc_assign(&gc_new(pair)->left, linked_child);
}

static void verify_awaits_the_store_that_goes_with_a_link(void) {
    require(gc_configure("verify=surplus,auto=off") == GC_OK);
    half_stored = gc_new(pair);
    helper other;
    helper_start(&other, run_errands, 0);
    have_helper(link_child);
    require(gc_verify() == 0);
    half_stored->left = linked_child;
    have_helper(link_child_by_hand);
    require(gc_verify() == 0);

    have_helper(link_elsewhere);
    require(gc_verify() == 1);
    require_error(GC_ERR_VERIFY);
    half_stored->right = linked_child;
    end_errands(&other);
}

const rule life_rules[] = {RULE(a_blocked_thread_holds_only_what_it_holds),
                           RULE(the_heap_stays_while_another_thread_has_it),
                           RULE(the_heap_outlives_its_maker),
                           RULE(memory_stays_bounded),
                           RULE(the_hard_limit_is_for_all_threads),
                           RULE(short_threads_leave_no_pile),
                           RULE(a_child_keeps_the_heap),
                           RULE(inspection_runs_beside_other_threads),
                           RULE(verify_awaits_the_store_that_goes_with_a_link),
                           {0}};
