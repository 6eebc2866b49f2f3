/* The hard limit and committed_bytes count what the kernel counts. */
#include "model/choices.h"
#include "sweep.h"

/* Adds objects to a list until one is refused, and returns how many. The list hangs on `*head`. */
static size_t fill(size_t size, void **head) {
    size_t count = 0;
    for (void *tail = *head = gc_malloc(1, GC_ROOT, NULL); (tail = written_object(size, tail)) != NULL;) {
        count++;
    }
    assert_at_least(claim_errors(GC_ERR_NO_MEMORY), 1);
    return count;
}

static void assert_committed_is_resident(void) {
    const size_t committed = gc_stats().committed_bytes;
    assert_within(gained_bytes(), committed - committed / 20 - MIB, committed + committed / 20);
}

static void fill_to_the_limit(size_t size) {
    const size_t limit = size < 200 * KIB ? 64 * MIB : size < 20 * MIB ? 256 * MIB : 640 * MIB;
    gc_set_option(GC_OPT_HARD_LIMIT, (int64_t)limit);
    void *head = NULL;
    const size_t count = fill(size, &head);
    assert_within(gained_bytes(), limit - limit / 20 - size, limit + limit / 100);
    assert_at_most(gained_at_peak(), limit + limit / 20);
    assert_committed_is_resident();
    /* A size is rounded up by at most a quarter, and a few blocks have room for only six cells. */
    assert_at_least((count + 1) * (size + 32), limit / 10 * 7);
}

Test(hard_limit, is_what_a_full_heap_has_resident_at_every_size) {
    sweep_sizes("", 16, 300 * MIB, 3.3, fill_to_the_limit);
}

static void change_to(size_t size) {
    static const size_t others[] = {48, 3000, 40000, 6 * MIB};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        void *head = NULL;
        fill(others[i], &head);
        cut(GC_ROOT, head);
        assert_at_least((fill(size, &head) + 1) * (size + 32), 32 * MIB / 10 * 6);
        cut(GC_ROOT, head);
    }
    assert_at_most(gained_at_peak(), 32 * MIB * 21 / 20);
}

Test(hard_limit, lets_memory_that_one_size_freed_serve_any_other) {
    sweep_sizes("hard_limit=32M", 16, 20 * MIB, 30, change_to);
}

static void replace_at_random(size_t most) {
    enum { SLOTS_MAX = 4096 };
    void *slots[SLOTS_MAX] = {0};
    const size_t count = 40 * MIB / most < SLOTS_MAX ? 40 * MIB / most : SLOTS_MAX;
    choices source = choices_from_seed(most);
    for (size_t turn = 0; turn < 8 * count + 40; turn++) {
        GC_SCOPE;
        void **const slot = &slots[choose_below(&source, count)];
        void *const fresh = written_object(choose_below(&source, most), NULL);
        gc_link(GC_ROOT, *slot, fresh);
        *slot = fresh;
    }
    assert_at_most(gained_at_peak(), 64 * MIB * 21 / 20);
    assert_committed_is_resident();
}

Test(hard_limit, holds_and_refuses_nothing_while_mixed_sizes_come_and_go) {
    sweep_sizes("hard_limit=64M", 12 * KIB, 16 * MIB, 4, replace_at_random);
}
