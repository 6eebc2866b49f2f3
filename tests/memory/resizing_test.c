/* gc_realloc gives back what it no longer needs, and never has two copies of a large object. */
#include "sweep.h"

#include <string.h>

static void shrink_many(size_t size) {
    const size_t count = size < 8 * KIB ? 50000 : 400 * MIB / size;
    void *tail = GC_ROOT;
    for (size_t i = 0; i < count; i++) {
        tail = gc_realloc(written_object(size, tail), 100, NULL);
        cr_assert(((char *)tail)[99] == 1);
    }
    step_until_idle();
    assert_at_most(gained_bytes(), count * 200 + 4 * MIB + size);
    gc_collect();
    step_until_idle();
    assert_at_most(gained_bytes(), count * 200 + 2 * MIB);
}

Test(shrinking, to_little_leaves_little_at_every_size) {
    sweep_sizes("", 1500, 400 * MIB, 12, shrink_many);
}

static void halve(size_t size) {
    const size_t count = 1 + 48 * MIB / size;
    void **const all = gc_calloc(count, sizeof *all, GC_ROOT, NULL);
    for (size_t i = 0; i < count; i++) {
        all[i] = written_object(size, all);
    }
    const size_t before = gained_bytes();
    for (size_t i = 0; i < count; i++) {
        all[i] = gc_realloc(all[i], size / 2, NULL);
    }
    gc_collect();
    step_until_idle();
    assert_at_most(gained_bytes(), before / 100 * 66);
}

Test(shrinking, old_objects_by_half_returns_about_half) {
    sweep_sizes("", 2000, 300 * MIB, 7, halve);
}

static void grow_to(size_t size) {
    char *object = written_object(16, GC_ROOT);
    size_t moves = 0;
    for (size_t had = 16; had < size;) {
        const size_t wanted = had + 1 + had / 64;
        const size_t capacity = gc_size(object);
        object = gc_realloc(object, wanted, NULL);
        cr_assert(object != NULL && object[0] == 1 && object[had / 2] == 1 && object[had - 1] == 1);
        moves += gc_size(object) != capacity;
        memset(object + had, 1, wanted - had);
        had = wanted;
    }
    /* An object that is too small for a mapping is copied, which leaves a few MiB of spare pages. */
    assert_at_most(gained_at_peak(), size + size / 32 + (size < 4 * MIB ? 3 * size + 3 * MIB : 12 * MIB));
    assert_at_most(moves, 6 * (64 - (size_t)__builtin_clzll(size)));
}

Test(growing, in_small_steps_moves_seldom_and_needs_no_second_copy) {
    sweep_sizes("", 100, 600 * MIB, 9, grow_to);
}

static void grow_under_the_limit(size_t size) {
    gc_set_option(GC_OPT_HARD_LIMIT, (int64_t)(size + size / 8 + 4 * MIB));
    char *const object = written_object(size / 4 * 3, GC_ROOT);
    gc_malloc(5 * MIB / 2, GC_ROOT, NULL);
    const size_t faults = page_faults();
    const char *const grown = gc_realloc(object, size, NULL);
    cr_assert(grown != NULL && grown[size / 4 * 3 - 1] == 1);
    assert_at_most(page_faults() - faults, 50);
}

Test(growing, a_large_object_touches_no_page_and_fits_a_limit_that_two_copies_would_not) {
    sweep_sizes("", 8 * MIB, 520 * MIB, 4, grow_under_the_limit);
}
