/* gc_base, and aligned objects. */
#include "support/heap_test.h"

#include <errno.h>
#include <stdalign.h>
#include <string.h>

/* Inline, in a body, a run and a mapping, and the ends of each. */
static const size_t SIZES[] = {0,     1,     16,    100,     1008,    1024,    1025,   8192,
                               10240, 10241, 65536, 1000000, 4128768, 4128769, 9 * MIB};
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name of a new variable. */
#define EACH_SIZE(size) for (const size_t *size = SIZES; size < SIZES + sizeof SIZES / sizeof *SIZES; size++)

static void assert_contains_only_its_bytes(const char *object) {
    const size_t size = gc_size(object);
    cr_assert(gc_base(object) == object && gc_base(object - 1) != object, "size %zu", size);
    for (size_t offset = 1; offset < size; offset += 1 + offset / 3) {
        cr_assert(gc_base(object + offset) == object && gc_base(object + size - offset) == object);
        cr_assert(!gc_owns(object + offset));
    }
    cr_assert(gc_base(object + size + (size == 0)) != object, "size %zu", size);
}

EveryModeTest(base, finds_an_object_of_any_size_until_it_dies, "") {
    EACH_SIZE(size) {
        char *const object = gc_malloc(*size, GC_ROOT, NULL);
        gc_malloc(*size, GC_ROOT, NULL);
        assert_contains_only_its_bytes(object);
        make_old();
        assert_contains_only_its_bytes(object);
        cut(GC_ROOT, object);
        gc_collect();
        cr_assert(gc_base(object) == NULL && gc_base(object + *size / 2) == NULL);
        gc_trim();
        cr_assert(gc_base(object) == NULL && gc_base(object + *size / 2) == NULL);
    }
}

/* NaN boxes and tags in the top byte look like this. */
HeapTest(base, takes_no_value_with_high_bits_for_an_object, "") {
    node *const object = node_new(GC_ROOT);
    node *const owner = node_new(GC_ROOT);
    for (uintptr_t high = 1; high <= UINT16_MAX; high += 1 + high / 64) {
        node *const value = (node *)((uintptr_t)object | high << 48);
        cr_assert(!gc_owns(value) && gc_base(value) == NULL, "%p", (void *)value);
        assert_equal(gc_link(owner, NULL, value), GC_ERR_POINTER);
        assert_equal(gc_link(value, NULL, owner), GC_ERR_POINTER);
        cr_assert(gc_size(value) == 0 && gc_malloc(16, value, NULL) == NULL);
        assert_equal(claim_errors(GC_ERR_POINTER), 4);
        gc_assign(&owner->next, value);
        cr_assert(owner->next == value);
    }
    cut(GC_ROOT, object);
    gc_collect();
    assert_equal(object_count(), 1);
}

HeapTest(base, follows_realloc_between_any_two_sizes, "") {
    EACH_SIZE(from) {
        EACH_SIZE(to) {
            GC_SCOPE;
            char *const before = gc_malloc(*from, NULL, NULL);
            const char *const last = before + *from - (*from > 0);
            char *const after = gc_realloc(before, *to, NULL);
            assert_contains_only_its_bytes(after);
            cr_assert(gc_base(last) == NULL ||
                      (last >= after && last < after + gc_size(after) + (*from == 0)));
        }
    }
}

HeapTest(base, takes_any_value_and_reports_nothing, "") {
    static int global;
    const int local = 0;
    const void *const values[] = {NULL,      GC_ROOT,           &global,       &local,
                                  "literal", gc_heap_current(), gc_stack_new()};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        cr_assert(gc_base(values[i]) == NULL);
    }
    const uintptr_t object = (uintptr_t)gc_malloc(100000, NULL, NULL);
    for (unsigned bit = 22; bit < 64; bit++) {
        cr_assert(gc_base((void *)(object ^ (uintptr_t)1 << bit)) == NULL);
    }
    gc_heap *const own = gc_heap_use(NULL);
    cr_assert(gc_base((void *)object) == NULL);
    gc_heap_use(own);
}

HeapTest(base, knows_only_the_current_heap, "") {
    EACH_SIZE(size) {
        char *const object = gc_malloc(*size, NULL, NULL);
        gc_heap *const own = gc_heap_use(gc_heap_new(NULL));
        cr_assert(gc_base(object) == NULL && gc_base(object + *size / 2) == NULL);
        gc_keep(object);
        assert_reported(GC_ERR_POINTER, "gc_keep", "another heap");
        gc_exit();
        gc_heap_use(own);
    }
}

HeapTest(base, keeps_what_a_stored_interior_pointer_points_into, "") {
    EACH_SIZE(size) {
        struct {
            char *cursor;
        } *const owner = gc_calloc(1, sizeof *owner, GC_ROOT, NULL);
        gc_enter();
        char *const replaced = gc_malloc(8, NULL, NULL);
        char *const text = gc_malloc(*size + 2, NULL, NULL);
        gc_store(owner, cursor, replaced);
        gc_store(owner, cursor, text + *size + 1);
        assert_reported(GC_ERR_POINTER, "gc_link", "interior");
        gc_leave();
        gc_collect();
        cr_assert(gc_base(owner->cursor) == text && !gc_owns(replaced));
    }
}

static void assert_aligned(const char *object, size_t alignment, size_t size) {
    cr_assert(object != NULL && (uintptr_t)object % alignment == 0, "%zu bytes at %zu", size, alignment);
    cr_assert(gc_size(object) >= size && (size == 0 || object[0] == 'a'));
    assert_contains_only_its_bytes(object);
}

HeapTest(aligned, at_every_power_of_two_through_realloc_and_clone, "") {
    for (size_t alignment = 1; alignment <= 2 * MIB; alignment *= 2) {
        EACH_SIZE(size) {
            GC_SCOPE;
            char *object = gc_aligned_alloc(alignment, *size + 1, NULL, NULL);
            object[*size] = object[0] = 'a';
            assert_aligned(object, alignment, *size + 1);
            assert_aligned(gc_clone(object, 40), alignment, 40);
            object = gc_realloc(object, *size < MIB ? 3 * *size + 50 : 70000, NULL);
            assert_aligned(object, alignment, 50);
            assert_aligned(gc_realloc(object, 1, NULL), alignment, 1);
        }
    }
}

EveryModeTest(aligned, object_takes_a_parent_and_a_finalizer, "") {
    const size_t finalized = finalized_count;
    node *const parent = node_new(GC_ROOT);
    void *const child = gc_aligned_alloc(256, 10, parent, count_finalized);
    gc_collect();
    cr_assert(gc_owns(child) && finalized_count == finalized);
    cut(parent, child);
    gc_collect();
    assert_equal(finalized_count, finalized + 1);
}

HeapTest(aligned, to_anything_else_is_refused_with_the_cause, "") {
    const size_t wrong[] = {0, 3, 24, 4097, 3 * MIB, SIZE_MAX, 4 * MIB, (size_t)1 << 63};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        errno = 0;
        cr_assert(gc_aligned_alloc(wrong[i], 8, NULL, NULL) == NULL && errno == EINVAL);
        assert_reported(GC_ERR_OPTION, "gc_aligned_alloc", i < 6 ? "not a power of two" : "too large");
    }
    cr_assert(gc_aligned_alloc(64, SIZE_MAX - 8, NULL, NULL) == NULL && errno == ENOMEM);
    assert_reported(GC_ERR_NO_MEMORY, "gc_aligned_alloc", "limit");
    assert_equal(object_count(), 0);
}

HeapTest(aligned, by_gc_new_as_the_type_asks, "") {
    typedef struct {
        alignas(64) uint64_t count;
    } line;
    typedef struct {
        alignas(8192) uint64_t count;
    } page;
    for (size_t i = 0; i < 20000; i++) {
        GC_SCOPE;
        line *const small = gc_new(line);
        page *const large = gc_new(page);
        cr_assert((uintptr_t)small % 64 == 0 && (uintptr_t)large % 8192 == 0 && small->count == 0 &&
                  large->count == 0);
        small->count = large->count = 1;
    }
}
