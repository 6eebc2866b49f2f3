/* What glibc and musl answer differently: how large the main stack is, and which files are loaded. */
#include "cases.h"
#include "locals.h"

#include <string.h>

static __attribute__((noinline)) void root_locals_far_down(void) {
    volatile char gap[2 << 20];
    gap[0] = 0;
    root_locals(100, NULL);
    require(gap[0] == 0);
}

CASE(roots_of_locals_end_where_the_main_stack_had_not_yet_grown, ALL_HEAPS) {
    require(gc_init_with(variant) == GC_OK);
    root_locals(1, NULL);
    root_locals_far_down();
    require(objects_after_collecting() == 0);
    exit_heap();
}

static __attribute__((noinline)) void inner_allocator(void) {
    require(gc_malloc(100000, GC_ROOT, NULL) != NULL);
}

static __attribute__((noinline)) void outer_allocator(void) {
    inner_allocator();
    require(gc_stats().objects == 1);
}

CASE(a_profile_names_the_callers, "sample=1") {
    require(gc_init_with(variant) == GC_OK);
    outer_allocator();
    char *profile = NULL;
    size_t length = 0;
    FILE *const out = open_memstream(&profile, &length);
    require(out && gc_write_profile(out) == GC_OK && fclose(out) == 0);
    require(memmem(profile, length, "inner_allocator", strlen("inner_allocator")) != NULL);
    require(memmem(profile, length, "outer_allocator", strlen("outer_allocator")) != NULL);
    free(profile);
    exit_heap();
}
