/* The library's thread does not keep a process whose own threads have all ended. */
#include "cases.h"
#include "support/process.h"

#include <string.h>
#include <unistd.h>

#define WAYS "gc_init_with", "gc_configure", "gc_heap_new", "two heaps"

static gc_heap *make_heap(const char *way) {
    if (strcmp(way, "gc_heap_new") == 0) {
        gc_heap *const heap = gc_heap_new("background=on");
        require(heap != NULL);
        return heap;
    }
    if (strcmp(way, "gc_configure") == 0) {
        require(gc_init() == GC_OK && gc_configure("background=on") == GC_OK);
    } else {
        require(gc_init_with("background=on") == GC_OK);
    }
    require(strcmp(way, "two heaps") != 0 || gc_heap_new("background=on"));
    return gc_heap_current();
}

static void *use_heap(void *heap) {
    gc_heap_use(heap);
    bool is_gone = false;
    new_watched(&is_gone);
    gc_scope_clear();
    gc_collect();
    require(is_gone && gc_get_option(GC_OPT_BACKGROUND) == 1);
    return NULL;
}

CASE(last_thread_is_main, WAYS) {
    make_heap(variant);
    pass_at_exit();
    pthread_exit(NULL);
}

static pthread_t main_thread;

static void *outlive_main(void *heap) {
    join_thread(main_thread);
    if (heap) {
        use_heap(heap);
    }
    pass_at_exit();
    return NULL;
}

static void leave_to_a_worker(gc_heap *heap) {
    main_thread = pthread_self();
    start_thread(outlive_main, heap);
    pthread_exit(NULL);
}

CASE(last_thread_first_uses_the_heap_after_main_has_ended, WAYS) {
    leave_to_a_worker(make_heap(variant));
}

CASE(last_thread_never_uses_the_heap, WAYS) {
    make_heap(variant);
    leave_to_a_worker(NULL);
}

static void *make_heap_for_others(void *unused) {
    (void)unused;
    return make_heap("gc_heap_new");
}

CASE(last_thread_is_not_the_one_that_made_the_heap, "") {
    gc_heap *const heap = join_thread(start_thread(make_heap_for_others, NULL));
    join_thread(start_thread(use_heap, heap));
    leave_to_a_worker(heap);
}

static gc_heap *inherited;

static void end_at_once(void) {
    pthread_exit(NULL);
}

static void use_heap_and_end(void) {
    use_heap(inherited);
    pthread_exit(NULL);
}

static void *fork_twice(void *unused) {
    require(succeeds_in_child(end_at_once) && succeeds_in_child(use_heap_and_end));
    return unused;
}

CASE(last_thread_of_a_forked_child, WAYS) {
    inherited = make_heap(variant);
    fork_twice(NULL);
    join_thread(start_thread(fork_twice, NULL));
}
