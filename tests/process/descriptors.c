/* With no descriptor free, glibc cannot say where the main thread's stack is, nor can a cgroup be read. */
#include "cases.h"
#include "locals.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

enum { DEPTH = 100 };

static rlim_t limit_descriptors(rlim_t count) {
    struct rlimit before;
    require(getrlimit(RLIMIT_NOFILE, &before) == 0);
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){count, before.rlim_max}) == 0);
    return before.rlim_cur;
}

static void require_every_local_alive(void) {
    require(objects_after_collecting() == DEPTH);
}

CASE(descriptors_run_out_for_a_while_and_roots_of_locals_end, ALL_HEAPS) {
    require(gc_init_with(variant) == GC_OK);
    const rlim_t usual = limit_descriptors(0);
    root_locals(1, NULL);
    limit_descriptors(usual);
    root_locals(DEPTH, NULL);
    require(objects_after_collecting() == 0);
    exit_heap();
}

CASE(descriptors_are_never_free_and_roots_of_locals_end, ALL_HEAPS) {
    limit_descriptors(0);
    require(gc_init_with(variant) == GC_OK);
    root_locals(DEPTH, require_every_local_alive);
    require(objects_after_collecting() == 0);
    exit_heap();
}

/* A guess at the stack must not take in other memory, even if the stack may have any size. */
CASE(descriptors_are_never_free_and_other_roots_stay, "") {
    static void *global;
    struct rlimit stack;
    require(getrlimit(RLIMIT_STACK, &stack) == 0);
    require(setrlimit(RLIMIT_STACK, &(struct rlimit){stack.rlim_max, stack.rlim_max}) == 0);
    limit_descriptors(0);
    void **const small = calloc(1, sizeof *small);
    void **const mapped = calloc(1 << 20, sizeof *mapped);
    require(small && mapped && gc_init() == GC_OK);
    gc_assign(&global, gc_new(int));
    gc_assign(small, gc_new(int));
    gc_assign(mapped, gc_new(int));
    root_locals(DEPTH, NULL);
    require(objects_after_collecting() == 3);
    exit_heap();
    free(small);
    free(mapped);
}

CASE(descriptors_run_out_and_a_percent_limit_is_refused, "soft_limit=70%", "hard_limit=70%") {
    require(gc_init() == GC_OK);
    const rlim_t usual = limit_descriptors(0);
    require(gc_configure(variant) == GC_ERR_OPTION && has_printed(strerror(EMFILE)));
    require(gc_get_option(GC_OPT_SOFT_LIMIT) == 0 && gc_get_option(GC_OPT_HARD_LIMIT) == 0);
    limit_descriptors(usual);
    require(gc_configure(variant) == GC_OK);
    require(gc_get_option(GC_OPT_SOFT_LIMIT) + gc_get_option(GC_OPT_HARD_LIMIT) > 0);
}
