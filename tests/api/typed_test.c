/* Making typed objects, and the calls that write their fields. */
#include "support/heap_test.h"
#include "support/typed.h"

#include <errno.h>
#include <string.h>

typedef struct {
    _Alignas(256) void *inside;
} aligned;
GC_TYPE(aligned, inside);

static void assert_alive_after_collections(size_t objects) {
    gc_collect_minor();
    assert_equal(gc_verify(), 0);
    gc_collect();
    assert_equal(object_count(), objects);
    assert_equal(gc_verify(), 0);
}

static void assert_zeroed(const void *object) {
    const size_t size = gc_size(object);
    size_t zeros = 0;
    while (zeros < size && ((const char *)object)[zeros] == 0) {
        zeros++;
    }
    assert_equal(zeros, size);
}

EveryModeTest(typed, new_objects_are_zeroed_and_held_by_the_scope, "") {
    const size_t counts[] = {0, 1, 2, 3, 7, 8, 29, 30, 31, 63, 65, 126, 127, 129, 1000, 1278, 1281, 600000};
    for (size_t round = 0; round < 3; round++) {
        for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
            make_garbage(3, counts[i] * sizeof(void *));
            gc_collect_minor();
            gc_enter();
            const vector *const tailed = gc_make_with_tail(vector, counts[i]);
            void **const array = gc_array(void *, counts[i]);
            assert_at_least(gc_size(tailed), sizeof(vector) + counts[i] * sizeof(void *));
            assert_at_least(gc_size((void *)array), counts[i] * sizeof(void *));
            assert_zeroed(tailed);
            assert_zeroed((void *)array);
            assert_zeroed(gc_make(session));
            assert_zeroed(gc_make(sparse));
            assert_equal((uintptr_t)gc_make(aligned) % 256, 0);
            assert_alive_after_collections(5);
            gc_leave();
        }
    }
    assert_alive_after_collections(0);
}

/* Every word of the object gets a child, and only those of the declared ones live. */
static void fill_every_word(void *object, size_t declared, bool is_old) {
    void **const words = (void **)object;
    if (is_old) {
        make_old();
    }
    gc_enter();
    for (size_t i = 0; i < gc_size(object) / sizeof(void *); i++) {
        gc_assign(&words[i], node_new(NULL));
    }
    gc_leave();
    assert_alive_after_collections(1 + declared);
    gc_scope_clear();
    assert_alive_after_collections(0);
}

EveryModeTest(typed, only_declared_fields_hold, "") {
    for (int is_old = 0; is_old < 2; is_old++) {
        fill_every_word(gc_make(session), 6, is_old);
        fill_every_word(gc_make(sparse), 5, is_old);
        fill_every_word(gc_make(aligned), 1, is_old);
        for (size_t count = 0; count < 3000; count = count * 3 + 1) {
            vector *const tailed = gc_make_with_tail(vector, count);
            fill_every_word(tailed, gc_size(tailed) / sizeof(void *) - 1, is_old);
            void **const array = gc_array(void *, count);
            fill_every_word((void *)array, gc_size((void *)array) / sizeof(void *), is_old);
        }
    }
}

typedef void writer(session *owner, void *now);

static void write_by_store(session *owner, void *now) {
    gc_store(owner, data, now);
}

static void write_by_assign(session *owner, void *now) {
    gc_assign(&owner->data, now);
}

static void write_by_copy(session *owner, void *now) {
    gc_copy((void *)&owner->data, (const void *)&now, 1);
}

static void write_by_exchange(session *owner, void *now) {
    const void *const before = owner->data;
    cr_assert_eq(gc_exchange(owner, &owner->data, now), before);
}

static void write_by_compare_exchange(session *owner, void *now) {
    cr_assert_not(gc_compare_exchange(owner, &owner->data, owner, now));
    cr_assert(gc_compare_exchange(owner, &owner->data, gc_load(&owner->data), now));
}

static writer *const writers[] = {write_by_store, write_by_assign, write_by_copy, write_by_exchange,
                                  write_by_compare_exchange};

static void write_each_kind_of_value(writer *write, bool is_old) {
    static char constant;
    const size_t sizes[] = {32, 2000, 50000, 5000000};
    const size_t offsets[] = {0, 5, 31};
    for (size_t kind = 0; kind < 12; kind++) {
        session *const owner = gc_make(session);
        if (is_old) {
            make_old();
        }
        gc_enter();
        char *const child = gc_malloc(sizes[kind / 3], NULL, NULL);
        write(owner, child + offsets[kind % 3]);
        gc_leave();
        if (is_old) {
            assert_alive_after_collections(2);
        }
        gc_enter();
        void *const foreign = kind % 2 ? &constant : kind % 4 ? (void *)&kind : (void *)9;
        write(owner, foreign);
        cr_assert_eq(owner->data, foreign);
        assert_alive_after_collections(2);
        gc_leave();
        assert_alive_after_collections(1);
        gc_scope_clear();
    }
}

EveryModeTest(typed, each_call_takes_any_value_and_the_scope_holds_what_it_replaces, "") {
    for (size_t i = 0; i < 2 * sizeof writers / sizeof *writers; i++) {
        write_each_kind_of_value(writers[i / 2], i % 2);
    }
}

HeapTest(typed, the_same_under_verify, "verify=strict") {
    for (size_t i = 0; i < 2 * sizeof writers / sizeof *writers; i++) {
        write_each_kind_of_value(writers[i / 2], i % 2);
    }
}

HeapTest(typed, undeclared_field_is_only_stored_into, "") {
    for (int is_old = 0; is_old < 2; is_old++) {
        session *const owner = gc_make(session);
        session *const other = gc_make(session);
        if (is_old) {
            make_old();
        }
        const uint64_t entries = gc_stats().scope_entries;
        owner->recent = other;
        gc_store(owner, recent, owner);
        gc_assign(&owner->recent, other);
        gc_copy((void *)&owner->recent, (const void *)&owner, 1);
        cr_assert_eq(owner->recent, owner);
        assert_equal(gc_stats().scope_entries, entries);
        assert_equal(gc_verify(), 0);
    }
}

EveryModeTest(typed, in_macros_leave_no_scope_entry, "") {
    for (int is_old = 0; is_old < 2; is_old++) {
        session *const typed = gc_make(session);
        node *const plain = gc_new(node);
        vector *const large = gc_make_with_tail(vector, 5000);
        if (is_old) {
            make_old();
        }
        gc_enter();
        for (size_t size = 1; size < 100000; size *= 20) {
            const uint64_t entries = gc_stats().scope_entries;
            size_t index = size % 4999;
            const session *const made = gc_make_in(large, items[index++], session);
            cr_assert(made && made == large->items[index - 1]);
            const void *const bytes = gc_malloc_in(large, items[index], size);
            cr_assert(bytes == large->items[index] && gc_size(bytes) >= size);
            assert_equal(gc_stats().scope_entries, entries);
        }
        const session *const first = gc_make_in(typed, next, session);
        const void *const second = gc_malloc_in(plain, next, sizeof(node));
        cr_assert(typed->next == first && plain->next == second);
        cr_assert(gc_make_in(typed, next, session) != first && gc_malloc_in(plain, next, 3000) != second);
        assert_alive_after_collections(3 + 8 + 4);
        gc_leave();
        assert_alive_after_collections(3 + 8 + 2);
        gc_scope_clear();
    }
    assert_alive_after_collections(0);
}

HeapTest(typed, in_macros_keep_their_owner_while_they_collect, "stress=on") {
    skip_if_shared("an object that nothing holds may go at any moment");
    gc_enter();
    session *const unheld = gc_make(session);
    gc_leave();
    cr_assert_eq(gc_make_in(unheld, next, session), unheld->next);
    cr_assert(gc_owns(unheld));
}

HeapTest(typed, in_macros_leave_the_field_alone_on_failure, "hard_limit=8M") {
    session *const owner = gc_make(session);
    const void *const before = gc_malloc_in(owner, data, 8);
    errno = 0;
    cr_assert_null(gc_malloc_in(owner, data, 100 << 20));
    assert_reported(GC_ERR_NO_MEMORY, "gc_malloc_in", "hard_limit");
    cr_assert(errno == ENOMEM && owner->data == before);
    cr_assert_null(gc_array(void *, SIZE_MAX / 4));
    assert_reported(GC_ERR_NO_MEMORY, "gc_array", "16 GiB");
    cr_assert_null(gc_make_with_tail(vector, SIZE_MAX));
    assert_reported(GC_ERR_NO_MEMORY, "gc_make_with_tail", "16 GiB");
}

HeapTest(typed, undeclared_field_is_refused_where_it_would_have_to_hold, "") {
    session *const owner = gc_make(session);
    session *const other = gc_make(session);
    cr_assert_null(gc_make_in(owner, recent, session));
    assert_reported(GC_ERR_POINTER, "gc_make_in", "the type session declares");
    cr_assert_null(gc_malloc_in(owner, recent, 8));
    assert_reported(GC_ERR_POINTER, "gc_malloc_in", "offset 8");
    cr_assert_null(gc_exchange(owner, &owner->recent, other));
    assert_reported(GC_ERR_POINTER, "gc_exchange", "GC_TYPE");
    cr_assert_not(gc_compare_exchange(owner, &other->next, NULL, other));
    assert_reported(GC_ERR_POINTER, "gc_compare_exchange", "GC_TYPE");
    cr_assert_null(gc_malloc_into(node_new(NULL), (void *)&other->next, 8));
    assert_reported(GC_ERR_POINTER, "gc_malloc_in", "does not lie in the owner");
    (gc_assign)((char *)&owner->data + 4, other);
    assert_reported(GC_ERR_POINTER, "gc_assign", "overlaps the declared field session.data");
    cr_assert(!owner->recent && !other->next && !owner->data);
}

HeapTest(typed, typed_parent_takes_no_link, "") {
    for (int is_old = 0; is_old < 2; is_old++) {
        session *const owner = gc_make(session);
        if (is_old) {
            make_old();
        }
        cr_assert_null(gc_malloc(8, owner, NULL));
        assert_reported(GC_ERR_POINTER, "gc_malloc", "gc_malloc_in");
        cr_assert_null(gc_weak_map_new(owner));
        assert_reported(GC_ERR_POINTER, "gc_weak_map_new", "the type session");
        gc_enter();
        node *const child = node_new(NULL);
        assert_equal(gc_link(owner, NULL, child), GC_ERR_POINTER);
        assert_reported(GC_ERR_POINTER, "gc_link", "gc_store");
        gc_leave();
        gc_collect();
        cr_assert(alive(child));
    }
}

HeapTest(typed, value_of_another_heap_is_refused, "") {
    gc_heap *const other = gc_heap_new(NULL);
    gc_heap *const own = gc_heap_use(other);
    void *const foreign = node_new(NULL);
    gc_heap_use(own);
    for (size_t i = 0; i < 6; i++) {
        session *const owner = gc_make(session);
        const void *const before = gc_malloc_in(owner, data, 8);
        if (i % 2) {
            make_old();
        }
        writers[i / 2](owner, foreign);
        assert_reported(GC_ERR_POINTER, "gc_", "another heap");
        cr_assert_eq(owner->data, before);
    }
    gc_heap_free(other);
}

/* A field that is reached through the owner, but lies in another object, belongs to that one. */
HeapTest(typed, store_follows_the_field_out_of_its_owner, "") {
    session *const owner = gc_make(session);
    gc_enter();
    gc_store(owner, data, (void *)gc_array(void *, 100));
    make_old();
    session *const next = gc_make_in(owner, next, session);
    gc_store(owner, next->data, node_new(NULL));
    gc_store_at(owner, (void *)((void **)owner->data + 50), node_new(NULL));
    gc_leave();
    assert_alive_after_collections(5);
    cr_assert(alive(next->data));
}

static void shift_both_ways(size_t count, bool is_old) {
    vector *const all = gc_make_with_tail(vector, count);
    gc_enter();
    for (size_t i = 0; i < count; i++) {
        node *const child = node_new(NULL);
        child->id = i;
        gc_store(all, items[i], child);
    }
    gc_leave();
    if (is_old) {
        make_old();
    }
    gc_enter();
    gc_copy((void *)all->items, (const void *)&all->items[2], count - 2);
    gc_copy((void *)&all->items[1], (const void *)all->items, count - 1);
    assert_alive_after_collections(1 + count);
    gc_leave();
    assert_alive_after_collections(1 + count - 2);
    for (size_t i = 1; i < count - 1; i++) {
        assert_equal(((const node *)all->items[i])->id, i + 1);
    }
    vector *const copy = gc_make_with_tail(vector, count);
    gc_copy(copy, all, 2 + count);
    gc_copy((void *)all->items, NULL, count);
    gc_scope_reset(copy);
    assert_alive_after_collections(1 + count - 2);
    gc_scope_clear();
    assert_alive_after_collections(0);
}

EveryModeTest(typed, copy_is_memmove, "") {
    for (size_t count = 4; count < 5000; count *= 5) {
        shift_both_ways(count, false);
        shift_both_ways(count, true);
    }
}

EveryTenureTest(typed, both_kinds_may_point_at_each_other, "") {
    session *const first = gc_make(session);
    gc_enter();
    for (session *last = first; last->id < 3000; last = (session *)(void *)((node *)last->data)->next) {
        node *const between = gc_new(node);
        session *const next = gc_make(session);
        next->id = last->id + 1;
        gc_store(last, data, between);
        gc_store(between, next, (node *)(void *)next);
        gc_store(next, next, next->id % 1000 ? NULL : last);
        gc_scope_clear();
        make_garbage(5, 100);
    }
    gc_leave();
    assert_alive_after_collections(6001);
    gc_scope_clear();
    assert_alive_after_collections(0);
}

typedef struct keyed {
    struct keyed *next;
    void *row[40];
    char key[];
} keyed;
GC_TYPE(keyed, next, row);

EveryModeTest(typed, extra_bytes_are_zeroed_and_hold_nothing, "") {
    const size_t extras[] = {0, 1, 8, 100, 3000, 20000, 5000000};
    for (size_t i = 0; i < sizeof extras / sizeof *extras; i++) {
        const size_t extra = extras[i];
        make_garbage(3, sizeof(keyed) + extra);
        gc_collect_minor();
        keyed *const made = gc_make_with_bytes(keyed, extra);
        assert_at_least(gc_size(made), sizeof(keyed) + extra);
        assert_zeroed(made);
        memset(made->key, 'k', extra);
        gc_enter();
        gc_store(made, row[39], gc_make_with_bytes(session, extra));
        if (extra >= sizeof(void *)) {
            gc_assign((void **)(void *)made->key, node_new(NULL));
            gc_assign((void **)(void *)made->key, NULL);
        }
        gc_leave();
        assert_alive_after_collections(2);
        const keyed *const copy = gc_clone(made, sizeof(keyed) + extra);
        assert_equal(memcmp(copy, made, sizeof(keyed) + extra), 0);
        gc_scope_clear();
        assert_alive_after_collections(0);
    }
}

static void note_error(gc_error error, const char *message, void *latest) {
    (void)message;
    *(gc_error *)latest = error;
}

HeapTest(typed, extra_bytes_need_a_type_with_no_tail_and_a_size_that_fits, "") {
    gc_error latest = GC_OK;
    gc_on_error(note_error, &latest);
    cr_assert_null(gc_make_sized(&gengc_type_vector, 100));
    assert_equal(latest, GC_ERR_OPTION);
    cr_assert_null(gc_make_with_bytes(keyed, SIZE_MAX - 8));
    assert_equal(latest, GC_ERR_NO_MEMORY);
    cr_assert_null(gc_make_sized(&gengc_type_keyed, sizeof(keyed) - 1));
    assert_equal(latest, GC_ERR_OPTION);
    gc_on_error(NULL, NULL);
}
