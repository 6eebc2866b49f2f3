/* Storing the result of gc_realloc into a field that still has the old address. */
#include "support/heap_test.h"

#include <string.h>

typedef struct {
    char *text;
    char *cursor;
} buffer;

typedef void (*way_to_store)(buffer *owner, char *moved);

static void by_assign(buffer *owner, char *moved) {
    gc_assign(&owner->text, moved);
}

static void by_store(buffer *owner, char *moved) {
    gc_store(owner, text, moved);
}

static void by_link(buffer *owner, char *moved) {
    assert_equal(gc_link(owner, owner->text, moved), GC_OK);
    owner->text = moved;
}

static void by_copy(buffer *owner, char *moved) {
    gc_copy((void *)&owner->text, (const void *)&moved, 1);
}

static void by_exchange(buffer *owner, char *moved) {
    const char *const before = owner->text;
    cr_assert(gc_exchange(owner, &owner->text, moved) == before);
}

static void by_compare_exchange(buffer *owner, char *moved) {
    cr_assert(gc_compare_exchange(owner, &owner->text, owner->text, moved));
}

static void by_plain_assignment(buffer *owner, char *moved) {
    owner->text = moved;
}

/* From the node's cell through bodies and runs to mappings that move, and back. */
static const size_t SIZES[] = {16,      100,     900,      2000,     3000,    9000, 50000, 300000,
                               5 * MIB, 9 * MIB, 20 * MIB, 50 * MIB, 6 * MIB, 5000, 64};

/* A link too many would keep the text in the end, and one too few would lose it on the way. */
static void resize_through_all_sizes(way_to_store store, size_t alignment, bool collects) {
    buffer *const owner = gc_calloc(1, sizeof *owner, GC_ROOT, NULL);
    gc_enter();
    owner->text = memcpy(gc_aligned_alloc(alignment, 8, owner, NULL), "stays", sizeof "stays");
    size_t moves = 0;
    for (size_t i = 0; i < sizeof SIZES / sizeof *SIZES; i++) {
        char *const moved = gc_realloc(owner->text, SIZES[i], NULL);
        moves += moved != owner->text;
        store(owner, moved);
        gc_assign(&owner->cursor, moved + 11);
        gc_scope_clear();
        if (collects) {
            gc_collect();
        }
        cr_assert(gc_owns(owner->text) && strcmp(owner->text, "stays") == 0);
    }
    assert_at_least(moves, 7);
    gc_assign(&owner->text, NULL);
    gc_scope_clear();
    gc_collect();
    assert_equal(object_count(), 2);
    gc_assign(&owner->cursor, NULL);
    gc_leave();
    gc_collect();
    assert_equal(object_count(), 1);
    cut(GC_ROOT, owner);
}

static void store_in_every_way(void) {
    static const way_to_store ways[] = {
        by_assign, by_store, by_link, by_copy, by_exchange, by_compare_exchange, by_plain_assignment};
    for (size_t way = 0; way < sizeof ways / sizeof *ways; way++) {
        resize_through_all_sizes(ways[way], 16, false);
        resize_through_all_sizes(ways[way], 16, true);
        resize_through_all_sizes(ways[way], 256, way % 2);
    }
}

EveryModeTest(moves, keep_exactly_the_links_that_the_fields_stand_for, "") {
    store_in_every_way();
}

HeapTest(moves, do_so_with_the_options_for_finding_mistakes, "stress=on,verify=on") {
    resize_through_all_sizes(by_store, 16, false);
}

HeapTest(moves, are_followed_by_a_store_that_is_buffered, "") {
    enum { OWNERS = 2000 };
    buffer **const owners = gc_calloc(OWNERS, sizeof *owners, GC_ROOT, NULL);
    for (size_t i = 0; i < OWNERS; i++) {
        owners[i] = gc_calloc(1, sizeof(buffer), owners, NULL);
    }
    make_old();
    for (size_t i = 0; i < OWNERS; i++) {
        GC_SCOPE;
        for (size_t j = 0; j < 20; j++) {
            gc_store(owners[i], text, gc_malloc(16, NULL, NULL));
        }
        gc_store(owners[i], text, gc_realloc(owners[i]->text, 2000, NULL));
        gc_store(owners[i], text, NULL);
    }
    gc_collect();
    assert_equal(object_count(), OWNERS + 1);
}

EveryModeTest(moves, can_be_followed_by_a_store_of_something_else, "") {
    buffer *const owner = gc_calloc(1, sizeof *owner, GC_ROOT, NULL);
    owner->text = gc_malloc(16, owner, NULL);
    gc_enter();
    const char *const moved = gc_realloc(owner->text, 4000, NULL);
    gc_assign(&owner->text, NULL);
    gc_collect();
    cr_assert(gc_owns(moved));
    gc_leave();
    gc_collect();
    assert_equal(object_count(), 1);
}

EveryModeTest(moves, change_a_root_and_a_member_of_a_weak_set, "") {
    static char *global;
    struct gc_weak_table *const set = gc_weak_table(GC_ROOT);
    gc_enter();
    gc_assign(&global, gc_malloc(16, NULL, NULL));
    gc_link(set, NULL, global);
    char *const moved = gc_realloc(global, 4000, NULL);
    gc_link(set, global, moved);
    gc_assign(&global, moved);
    cr_assert(gc_weak_next(set, NULL) == moved);
    gc_link(set, moved, NULL);
    cr_assert(gc_weak_next(set, NULL) == NULL);
    gc_assign(&global, NULL);
    gc_leave();
    gc_collect();
    assert_equal(object_count(), 1);
}

static void resize_something_else(void *object) {
    buffer *const dead = object;
    gc_assign(&dead->text, gc_malloc(2000, NULL, NULL));
    gc_assign(&dead->text, gc_realloc(dead->text, 5000, NULL));
    finalized_count++;
}

EveryModeTest(moves, outlast_a_finalizer_that_runs_before_the_store, "finalizers=manual") {
    buffer *const owner = gc_calloc(1, sizeof *owner, GC_ROOT, NULL);
    owner->text = gc_malloc(2000, owner, NULL);
    gc_enter();
    gc_calloc(1, sizeof(buffer), NULL, resize_something_else);
    gc_scope_clear();
    gc_collect();
    char *const moved = gc_realloc(owner->text, 5000, NULL);
    gc_run_finalizers(0);
    assert_equal(finalized_count, 1);
    gc_assign(&owner->text, moved);
    gc_assign(&owner->text, NULL);
    gc_leave();
    gc_collect();
    assert_equal(object_count(), 1);
}

static void check_move_is_forgotten_after(void (*next_call)(void)) {
    char *const before = gc_malloc(2000, GC_ROOT, NULL);
    cr_assert(gc_realloc(before, 5000, NULL) != before);
    cr_assert(!gc_owns(before) && gc_base(before + 8) == NULL);
    assert_equal(gc_link(GC_ROOT, NULL, before), GC_ERR_POINTER);
    assert_reported(GC_ERR_POINTER, "gc_link", "stale");
    next_call();
    assert_equal(gc_link(GC_ROOT, before, NULL), GC_ERR_POINTER);
    assert_reported(GC_ERR_POINTER, "gc_link", "stale");
}

static void allocate_a_buffer(void) {
    gc_malloc(MIB, NULL, NULL);
}

HeapTest(moves, leave_an_address_that_is_no_object_and_soon_names_nothing, "") {
    check_move_is_forgotten_after(gc_collect);
    check_move_is_forgotten_after(allocate_a_buffer);
}

HeapTest(moves, withhold_no_memory_from_the_next_allocation, "hard_limit=40M") {
    for (size_t i = 0; i < 5; i++) {
        char *const shrunk = gc_realloc(gc_malloc(30 * MIB, NULL, NULL), 100, NULL);
        assert_within(gc_size(shrunk), 100, KIB);
    }
    gc_trim();
    assert_at_most(gc_stats().committed_bytes, 2 * MIB);
}

/* The first link has the heap note where the large parent is, which spares the next one a search. */
HeapTest(moves, of_a_parent_that_was_just_used_leave_no_parent_behind, "") {
    void *const before = gc_malloc(64 * KIB, GC_ROOT, NULL);
    void *const child = gc_malloc(1, GC_ROOT, NULL);
    assert_equal(gc_link(before, NULL, child), GC_OK);
    cr_assert(gc_realloc(before, 5 * MIB, NULL) != before);
    assert_equal(gc_link(before, NULL, child), GC_ERR_POINTER);
    assert_reported(GC_ERR_POINTER, "gc_link", "stale");
}
