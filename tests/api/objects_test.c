#include "support/heap_test.h"

#include <string.h>

static const size_t SIZES[] = {0,    1,    15,   16,    17,    48,    100,   255,    256,    1000,
                               4095, 4096, 8193, 16384, 32769, 65536, 70000, 300000, 5 << 20};
enum { SIZE_COUNT = sizeof SIZES / sizeof *SIZES };

static bool is_filled(const unsigned char *bytes, size_t size, unsigned char value) {
    return size == 0 || (bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0);
}

EveryModeTest(objects, are_aligned_and_all_usable_bytes_are_theirs, "") {
    unsigned char *objects[3 * SIZE_COUNT];
    for (size_t i = 0; i < sizeof objects / sizeof *objects; i++) {
        objects[i] = gc_malloc(SIZES[i / 3], NULL, NULL);
        assert_equal((uintptr_t)objects[i] % 16, 0);
        assert_at_least(gc_size(objects[i]), SIZES[i / 3]);
        memset(objects[i], (int)i + 1, gc_size(objects[i]));
    }
    gc_collect_minor();
    gc_collect();
    for (size_t i = 0; i < sizeof objects / sizeof *objects; i++) {
        cr_assert(gc_owns(objects[i]));
        cr_assert(is_filled(objects[i], gc_size(objects[i]), (unsigned char)(i + 1)));
    }
    gc_scope_clear();
    gc_collect();
    assert_equal(object_count(), 0);
    assert_equal(gc_stats().bytes, 0);
}

HeapTest(objects, every_small_size_fits, "") {
    for (size_t size = 0; size < 40000; size += 1 + size / 512) {
        gc_enter();
        assert_at_least(gc_size(gc_malloc(size, NULL, NULL)), size);
        gc_leave();
    }
}

HeapTest(objects, size_zero_gives_distinct_objects, "") {
    const void *first = gc_malloc(0, NULL, NULL);
    const void *second = gc_calloc(0, 8, NULL, NULL);
    const void *third = gc_calloc(8, 0, NULL, NULL);
    cr_assert(gc_owns(first) && gc_owns(second) && gc_owns(third));
    cr_assert(first != second && second != third && first != third);
}

EveryModeTest(objects, calloc_zeroes_reused_memory, "") {
    for (size_t i = 0; i < SIZE_COUNT; i++) {
        make_garbage(3, SIZES[i]);
        gc_collect();
        cr_assert(is_filled(gc_calloc(SIZES[i], 1, NULL, NULL), SIZES[i], 0));
    }
}

HeapTest(objects, calloc_takes_a_parent_and_a_finalizer, "") {
    void *array = gc_calloc(10, 12, GC_ROOT, count_finalized);
    assert_at_least(gc_size(array), 120);
    gc_collect();
    assert_equal(finalized_count, 0);
    cut(GC_ROOT, array);
    gc_collect();
    assert_equal(finalized_count, 1);
}

HeapTest(objects, new_is_zeroed_and_held_by_the_scope, "") {
    make_garbage(100, sizeof(node));
    gc_collect();
    gc_enter();
    const node *object = gc_new(node);
    gc_collect();
    cr_assert(gc_owns(object));
    cr_assert(is_filled((const unsigned char *)object, sizeof *object, 0));
    gc_leave();
    gc_collect();
    assert_equal(object_count(), 0);
}

HeapTest(objects, strdup_copies_and_links, "") {
    node *parent = node_new(GC_ROOT);
    const char *text = gc_strdup("text", parent);
    cr_assert_str_eq(gc_strdup("", NULL), "");
    gc_scope_clear();
    gc_collect();
    cr_assert_str_eq(text, "text");
    assert_equal(object_count(), 2);
}

EveryModeTest(objects, a_parent_is_the_only_holder, "") {
    node *parent = node_new(GC_ROOT);
    node *child = node_new(parent);
    assert_equal(gc_stats().scope_entries, 0);
    gc_collect();
    cr_assert(alive(child));
    cut(parent, child);
    gc_collect();
    cr_assert(alive(parent) && !alive(child));
}

EveryModeTest(objects, a_pointer_in_a_payload_or_on_the_stack_holds_nothing, "") {
    node *parent = node_new(GC_ROOT);
    node *volatile on_stack = node_unheld();
    parent->next = on_stack;
    gc_collect();
    cr_assert(!gc_owns(on_stack));
}

HeapTest(objects, owns_takes_any_value, "auto=off") {
    int local = 0;
    cr_assert(!gc_owns(NULL) && !gc_owns(&local) && !gc_owns("literal") && !gc_owns(GC_ROOT));
    for (size_t i = 0; i < SIZE_COUNT; i++) {
        const char *object = gc_malloc(SIZES[i], NULL, NULL);
        cr_assert(gc_owns(object));
        cr_assert(!gc_owns(object + 1) && !gc_owns(object - 1));
        for (size_t offset = 16; offset < SIZES[i]; offset += 16) {
            cr_assert(!gc_owns(object + offset));
        }
    }
    for (unsigned bit = 0; bit < 64; bit++) {
        cr_assert(!gc_owns((const void *)((uintptr_t)1 << bit)));
        cr_assert(!gc_owns((const void *)(UINTPTR_MAX >> bit)));
    }
}

HeapTest(objects, owns_denies_cells_that_were_never_handed_out, "") {
    const uintptr_t only = (uintptr_t)node_new(NULL);
    gc_collect();
    for (uintptr_t address = only - 5 * MIB; address < only + 5 * MIB; address += 16) {
        assert_equal(gc_owns((const void *)address), address == only);
    }
}

EveryModeTest(objects, owns_denies_reclaimed_objects, "") {
    for (size_t i = 0; i < SIZE_COUNT; i++) {
        const void *object = gc_malloc(SIZES[i], NULL, NULL);
        gc_scope_clear();
        gc_collect();
        cr_assert(!gc_owns(object));
    }
}

/* With stress=on each of these calls collects while its argument is held by nothing else. */
EveryModeTest(objects, arguments_are_safe_for_the_length_of_a_call, "stress=on") {
    skip_if_shared("an unreachable object may go at any moment");
    node *parent = node_unheld();
    const node *child = node_new(parent);
    gc_keep(parent);
    gc_collect();
    cr_assert(alive(parent) && alive(child));

    cr_assert(alive(gc_clone(node_unheld(), 100)));
    cr_assert(alive(gc_keep(gc_realloc(node_unheld(), 1000, NULL))));

    node *target = node_unheld();
    gc_weak_ref *ref = gc_weak_ref_new(target, NULL);
    cr_assert(gc_weak_ref_get(ref) == target && alive(target));
}

EveryModeTest(objects, strdup_may_copy_from_an_object_that_nothing_holds, "stress=on") {
    skip_if_shared("an unreachable object may go at any moment");
    static const char TEXT[] = "a text of some length, held by nothing";
    for (size_t skip = 0; skip < 2; skip++) {
        gc_enter();
        const char *text = gc_strdup(TEXT, NULL);
        gc_leave();
        cr_assert_str_eq(gc_strdup(text + skip, NULL), TEXT + skip);
    }
}
