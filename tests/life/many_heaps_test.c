/* What heaps cost when there are many of them. */
#include "support/heap_test.h"

#include <pthread.h>

static void use_everything(void) {
    gc_weak_map_put(gc_weak_map_new(GC_ROOT), "k", 1, fan_new(GC_ROOT, 40));
    gc_ephemerons_put(gc_ephemerons_new(GC_ROOT), node_new(gc_weak_table(GC_ROOT)), node_new(NULL));
    gc_set_external(gc_realloc(gc_malloc(8, NULL, count_finalized), 100000, NULL), 1);
    gc_release(gc_hold(gc_label(node_new(NULL), "label"), "handle"));
    gc_stack_use(gc_stack_new());
    gc_collect();
}

static void make_and_free_a_heap(void) {
    gc_heap_use(gc_heap_new("labels=on"));
    use_everything();
    gc_handle *handle = gc_hold(node_new(NULL), "outlives its heap");
    gc_exit();
    gc_release(handle);
}

static void *end_without_exit(void *unused) {
    gc_init();
    use_everything();
    return unused;
}

static void run_a_thread(void) {
    pthread_t thread;
    cr_assert(pthread_create(&thread, NULL, end_without_exit, NULL) == 0);
    cr_assert(pthread_join(thread, NULL) == 0);
}

static void assert_leaks_nothing(size_t rounds, test_body round) {
    watch_errors();
    for (size_t i = 0; i < 100; i++) {
        round();
    }
    const size_t resident = resident_bytes();
    const size_t address_space = address_space_bytes();
    for (size_t i = 0; i < rounds; i++) {
        round();
    }
    assert_at_most(resident_bytes(), resident + 512 * KIB);
    assert_at_most(address_space_bytes(), address_space + 64 * MIB);
    assert_no_errors();
}

Test(many_heaps, made_and_freed_leak_nothing) {
    assert_leaks_nothing(10000, make_and_free_a_heap);
    assert_equal(finalized_count, 10100);
}

Test(many_heaps, left_by_threads_that_end_leak_nothing) {
    assert_leaks_nothing(2000, run_a_thread);
}

static size_t resident_bytes_a_heap(size_t count, test_body use) {
    static gc_heap *heaps[10000];
    const size_t before = resident_bytes();
    for (size_t i = 0; i < count; i++) {
        heaps[i] = gc_heap_new(NULL);
        cr_assert(heaps[i] != NULL);
        gc_heap_use(heaps[i]);
        use();
    }
    const size_t each = (resident_bytes() - before) / count;
    for (size_t i = 0; i < count; i++) {
        gc_heap_free(heaps[i]);
    }
    return each;
}

static void hold_a_little(void) {
    list_new(GC_ROOT, 10);
    gc_strdup("text", GC_ROOT);
    gc_collect();
}

static void work_then_trim(void) {
    make_garbage(10000, 200);
    hold_a_little();
    gc_trim();
}

Test(many_heaps, ten_thousand_idle_ones_are_small) {
    assert_at_most(resident_bytes_a_heap(10000, hold_a_little), 256 * KIB);
}

Test(many_heaps, one_that_has_worked_is_small_again_after_trim) {
    assert_at_most(resident_bytes_a_heap(100, work_then_trim), 256 * KIB);
}
