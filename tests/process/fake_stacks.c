/* In a program that is built with AddressSanitizer, locals lie in fake frames outside the thread's stack. */
#include "cases.h"
#include "locals.h"

#include <sanitizer/asan_interface.h>

enum { DEPTH = 100 };

const char *__asan_default_options(void) {
    return "detect_stack_use_after_return=1:detect_leaks=0";
}

static gc_heap *heap;

static __attribute__((noinline)) void start(const char *options) {
    char local = 0;
    require(__asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), &local, NULL, NULL) != NULL);
    require(gc_init_with(options) == GC_OK);
    heap = gc_heap_current();
}

static void require_every_local_alive(void) {
    require(objects_after_collecting() == DEPTH);
}

CASE(roots_of_returned_locals_end, ALL_HEAPS) {
    start(variant);
    for (int call = 0; call < 5000; call++) {
        root_locals(1 + call % 3, NULL);
    }
    require(objects_after_collecting() == 0);
    exit_heap();
}

CASE(roots_of_living_locals_stay, ALL_HEAPS) {
    start(variant);
    root_locals(DEPTH, require_every_local_alive);
    require(objects_after_collecting() == 0);
    exit_heap();
}

static void call_others_that_return(void) {
    for (int call = 0; call < 5000; call++) {
        root_locals(2, NULL);
    }
    require_every_local_alive();
}

CASE(roots_of_living_locals_stay_among_returned_ones, ALL_HEAPS) {
    start(variant);
    root_locals(DEPTH, call_others_that_return);
    exit_heap();
}

static void *collect(void *unused) {
    gc_heap_use(heap);
    root_locals(1, NULL);
    require_every_local_alive();
    return unused;
}

static void collect_on_another_thread(void) {
    join_thread(start_thread(collect, NULL));
}

static void *root_and_end(void *unused) {
    gc_heap_use(heap);
    root_locals(DEPTH, collect_on_another_thread);
    return unused;
}

/* A thread's fake stack is unmapped when it ends. */
CASE(roots_of_another_thread_stay_until_it_ends, SHARED_HEAPS) {
    start(variant);
    for (int thread = 0; thread < 3; thread++) {
        join_thread(start_thread(root_and_end, NULL));
        require(objects_after_collecting() == 0);
    }
    exit_heap();
}
