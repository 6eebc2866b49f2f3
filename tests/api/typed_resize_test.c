/* gc_realloc and gc_clone of typed objects, and of the objects that declared fields hold. */
#include "support/heap_test.h"
#include "support/typed.h"

#include <sys/mman.h>

#include <string.h>

static size_t vector_bytes(size_t count) {
    return sizeof(vector) + count * sizeof(void *);
}

static size_t capacity_of(const vector *all) {
    return (gc_size(all) - sizeof *all) / sizeof(void *);
}

static void assert_objects(size_t objects) {
    assert_equal(gc_verify(), 0);
    gc_collect();
    assert_equal(object_count(), objects);
    assert_equal(gc_verify(), 0);
}

/* It has a child in each of up to 200 places, the last included. Returns how many are below `counted`. */
static size_t fill(vector *all, size_t counted) {
    const size_t count = capacity_of(all);
    size_t children = 0;
    gc_enter();
    for (size_t i = count; i > 0; i -= i > count / 200 ? count / 200 + 1 : i) {
        gc_store(all, items[i - 1], node_new(NULL));
        children += i <= counted;
    }
    gc_leave();
    return children;
}

static void resize(size_t before, size_t after, bool is_old, bool clones) {
    vector *const original = gc_make_with_tail(vector, before);
    original->length = 77;
    (void)gc_malloc_in(original, name, 4);
    const size_t kept = fill(original, after);
    const size_t copied = after < capacity_of(original) ? after : capacity_of(original);
    make_garbage(4, vector_bytes(after) + 9);
    if (is_old) {
        make_old();
    }
    vector *const result = clones ? gc_clone(original, vector_bytes(after) + 3)
                                  : gc_realloc(original, vector_bytes(after) + 3, NULL);
    gc_scope_reset(result);
    cr_assert(result->length == 77 && capacity_of(result) >= after);
    for (size_t i = copied; i < capacity_of(result); i++) {
        cr_assert_null(result->items[i], "%zu, from %zu to %zu", i, before, after);
    }
    assert_objects(2 + kept);
    gc_copy((void *)result->items, NULL, capacity_of(result));
    gc_scope_reset(result);
    assert_objects(2 + fill(result, SIZE_MAX));
    gc_scope_clear();
    assert_objects(0);
}

static void resize_every_way(void) {
    const size_t counts[] = {0, 3, 40, 120, 700, 3000};
    for (size_t i = 0; i < 6 * 6 * 4; i++) {
        resize(counts[i / 24], counts[i / 4 % 6], i % 2, i / 2 % 2);
    }
}

EveryModeTest(typed_resize, adds_zeros_and_drops_what_is_cut_off, "") {
    resize_every_way();
}

HeapTest(typed_resize, the_same_under_verify, "verify=on") {
    resize_every_way();
}

HeapTest(typed_resize, mapping_of_its_own, "") {
    resize(600000, 2000000, true, false);
    resize(2000000, 600000, true, false);
}

HeapTest(typed_resize, fixed_part_is_the_least, "") {
    session *const fixed = gc_make(session);
    (void)gc_malloc_in(fixed, tokens[3], 1);
    cr_assert_null(gc_realloc(fixed, sizeof *fixed - 1, NULL));
    assert_reported(GC_ERR_OPTION, "gc_realloc", "fixed part of the type session");
    cr_assert_null(gc_clone(gc_make(vector), 8));
    assert_reported(GC_ERR_OPTION, "gc_clone", "which has 16");
    session *const longer = gc_realloc(fixed, 3000, NULL);
    memset(longer + 1, 0xff, 3000 - sizeof *longer);
    const session *const copy = gc_clone(longer, 2000);
    assert_equal(((const unsigned char *)copy)[1999], 0xff);
    gc_scope_reset(copy);
    assert_objects(2);
}

static const size_t buffer_sizes[] = {16,      900,      2000,    8000, 40000, 300000,
                                      5 << 20, 40 << 20, 6 << 20, 3000, 16};

static void grow_in_field(bool is_old, bool stores) {
    session *const owner = gc_make(session);
    *(char *)gc_malloc_in(owner, data, 1) = 'x';
    for (size_t i = 0; i < sizeof buffer_sizes / sizeof *buffer_sizes; i++) {
        if (is_old) {
            make_old();
        }
        gc_enter();
        if (stores) {
            gc_store(owner, data, gc_realloc(owner->data, buffer_sizes[i], NULL));
        } else {
            gc_assign(&owner->data, gc_realloc(owner->data, buffer_sizes[i], NULL));
        }
        (void)gc_malloc(buffer_sizes[i], NULL, NULL);
        gc_leave();
        assert_equal(*(const char *)owner->data, 'x');
    }
    assert_objects(2);
    gc_scope_clear();
    /* No count was in doubt, so this takes no major. */
    gc_collect_minor();
    if (!heap_is_shared() && gc_get_option(GC_OPT_EARLY_FREE)) {
        assert_equal(object_count(), 0);
    }
    assert_objects(0);
}

EveryModeTest(typed_resize, result_may_be_stored_in_the_field, "") {
    for (int i = 0; i < 4; i++) {
        grow_in_field(i % 2, i / 2);
    }
}

static void collect_all(void *object) {
    (void)object;
    gc_collect();
}

/* A finalizer may collect between the move and the store, when only the old address holds the object. */
EveryModeTest(typed_resize, collector_may_read_the_old_address, "finalizers=manual") {
    for (size_t i = 0; i < 7; i++) {
        session *const owner = gc_make(session);
        gc_enter();
        (void)gc_malloc(8, NULL, collect_all);
        gc_leave();
        gc_collect();
        (void)gc_malloc_in(owner, data, buffer_sizes[i]);
        void *const moved = gc_realloc(owner->data, 8 * buffer_sizes[i] + 2000, NULL);
        assert_equal(gc_run_finalizers(0), 1);
        cr_assert(gc_owns(moved));
        gc_assign(&owner->data, moved);
        assert_objects(2);
        gc_scope_clear();
    }
}

/* The program cannot know that the dead cycle still has the old address. Had another object come to lie
 * there, the cycle's end would take that one's count. */
static void move_under_garbage(size_t size, bool is_garbage_old) {
    session *const owner = gc_make(session);
    session **const others = gc_array(session *, 8);
    (void)gc_malloc_in(owner, data, size);
    gc_enter();
    session *const cycle = gc_make(session);
    gc_store(cycle, next, cycle);
    make_old();
    session *const garbage = gc_make_in(cycle, data, session);
    gc_store(garbage, data, owner->data);
    if (is_garbage_old) {
        make_old();
    }
    gc_leave();
    const void *const left = owner->data;
    gc_assign(&owner->data, gc_realloc(owner->data, 5 * size, NULL));
    gc_collect_minor();
    cr_assert(owner->data == left || (!gc_owns(left) && !gc_base(left)));
    gc_enter();
    for (size_t i = 0; i < 8; i++) {
        gc_assign(&others[i], gc_make(session));
        cr_assert_neq(gc_malloc_in(others[i], data, size), left);
    }
    gc_leave();
    gc_collect();
    gc_collect_minor();
    assert_objects(3 + 16);
    gc_scope_clear();
    assert_objects(0);
}

HeapTest(typed_resize, garbage_may_keep_the_old_address, "auto=off") {
    for (size_t i = 2; i < 7; i++) {
        move_under_garbage(buffer_sizes[i], true);
        move_under_garbage(buffer_sizes[i], false);
    }
}

/* As many counted fields lose the old address as had it at the move, and yet garbage still has it. */
HeapTest(typed_resize, field_that_was_young_at_the_move_stands_in_for_no_garbage, "auto=off") {
    enum { SIZE = 2000 };
    gc_enter();
    session *const cycle = gc_make(session);
    gc_store(cycle, next, cycle);
    (void)gc_malloc_in(cycle, data, SIZE);
    make_old();
    session *const owner = gc_make(session);
    gc_store(owner, data, cycle->data);
    gc_leave(owner);
    const void *const left = owner->data;
    gc_enter();
    (void)gc_realloc(owner->data, 5 * (size_t)SIZE, NULL);
    gc_leave();
    make_old();
    gc_enter();
    gc_store(owner, data, NULL);
    gc_leave();
    gc_enter();
    (void)gc_realloc(gc_malloc(8, NULL, NULL), 500, NULL);
    gc_leave();
    gc_collect_minor();
    for (size_t i = 0; i < 8; i++) {
        cr_assert_neq(gc_malloc(SIZE, NULL, NULL), left);
    }
    assert_objects(1 + 8);
}

HeapTest(typed_resize, verify_names_a_field_that_was_left_stale, "verify=on") {
    session *const owner = gc_make(session);
    gc_store(owner, tokens[2], gc_malloc_in(owner, data, 2000));
    make_old();
    gc_assign(&owner->data, gc_realloc(owner->data, 9000, NULL));
    gc_collect();
    assert_reported(GC_ERR_VERIFY, "verify", "stale field: session.tokens[2]");
    gc_store(owner, tokens[2], NULL);
    gc_scope_reset(owner);
    assert_objects(2);
}

/* The end of a large buffer is the start of pages that a later object may get. */
static void point_past_the_end_then_make_a_neighbour(size_t size) {
    session *const keeper = gc_make(session);
    gc_enter();
    session *const cursor = gc_make(session);
    char *const buffer = gc_malloc_in(cursor, data, size);
    gc_store(cursor, tokens[0], buffer + gc_size(buffer));
    make_old();
    char *const neighbour = gc_malloc_in(keeper, data, size);
    make_old();
    gc_leave();
    gc_collect_minor();
    gc_collect_minor();
    cr_assert(gc_owns(neighbour));
    assert_objects(2);
}

/* The kernel gives the addresses of the buffer to one of the next mappings. */
HeapTest(typed_resize, pointer_to_memory_that_was_freed_takes_no_count_from_its_successor, "") {
    enum { BUFFER_MIB = 256, CURSORS = BUFFER_MIB / 2, SUCCESSORS = 8 };
    void **const keeper = gc_array(void *, SUCCESSORS);
    char *const buffer = mmap(NULL, BUFFER_MIB * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(buffer, MAP_FAILED);
    gc_enter();
    for (size_t i = 0; i < CURSORS; i++) {
        session *const cursor = gc_make(session);
        gc_store(cursor, data, buffer + 2 * MIB * i + 64 * KIB);
    }
    make_old();
    cr_assert_eq(munmap(buffer, BUFFER_MIB * MIB), 0);
    for (size_t i = 0; i < SUCCESSORS; i++) {
        gc_enter();
        gc_assign(&keeper[i], gc_malloc(2 * MIB, NULL, NULL));
        gc_leave();
    }
    make_old();
    gc_leave();
    gc_collect_minor();
    gc_collect_minor();
    for (size_t i = 0; i < SUCCESSORS; i++) {
        cr_assert(gc_owns(keeper[i]));
    }
    gc_collect();
    assert_objects(1 + SUCCESSORS);
}

/* Objects of this size lie side by side in a run of pages. */
HeapTest(typed_resize, pointer_past_the_end_takes_no_count_from_a_neighbour, "") {
    point_past_the_end_then_make_a_neighbour(32 * KIB);
}

HeapTest(typed_resize, pointer_past_the_end_of_a_huge_object_takes_no_count, "") {
    point_past_the_end_then_make_a_neighbour(MIB);
}
