/* Typed objects together with the other features. */
#include "support/heap_test.h"
#include "support/typed.h"

#include <stdlib.h>
#include <string.h>

static session *chain_new(size_t length) {
    session *const first = gc_make(session);
    for (session *last = first; --length > 0;) {
        last = gc_make_in(last, next, session);
    }
    return first;
}

HeapTest(typed_features, old_garbage_goes_without_a_major, "") {
    stop_background_freeing("these objects make a major due");
    gc_enter();
    vector *const all = gc_make_with_tail(vector, 3000);
    for (size_t i = 0; i < 3000; i += 3) {
        gc_store(all, items[i], chain_new(5));
        (void)gc_make_in(all, items[i + 1], sparse);
    }
    make_old();
    const uint64_t majors = gc_stats().majors;
    gc_leave();
    for (int i = 0; i < 20; i++) {
        gc_collect_minor();
    }
    assert_equal(object_count(), 0);
    assert_equal(gc_stats().majors, majors);
}

static session *revived;

static void revive(void *object) {
    cr_assert(alive(((const session *)object)->data));
    gc_assign(&revived, object);
}

/* An exchange and a store wait in different logs. The child has no other count to take from. */
HeapTest(typed_features, store_after_an_exchange_is_counted_after_it, "") {
    session *const owner = gc_make(session);
    make_old();
    for (int i = 0; i < 100; i++) {
        gc_enter();
        session *const child = gc_make(session);
        cr_assert_null(gc_exchange(owner, &owner->next, child));
        gc_store(owner, next, NULL);
        gc_leave();
        assert_equal(gc_verify(), 0);
    }
    gc_collect_minor();
    assert_equal(object_count(), 1);
}

/* Stores into a large array are recognised by their address alone, which another object may come to have. */
HeapTest(typed_features, object_with_no_type_may_take_the_place_of_an_array, "") {
    enum { COUNT = 4096 };
    gc_enter();
    void **const array = gc_array(void *, COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        gc_assign(&array[i], gc_make(session));
    }
    gc_leave();
    gc_collect();
    void **const untyped = gc_calloc(COUNT, sizeof(void *), NULL, NULL);
    gc_enter();
    gc_assign(&untyped[1], gc_make(session));
    gc_leave();
    gc_collect();
    assert_equal(object_count(), 2);
}

EveryModeTest(typed_features, finalizer_finds_its_fields_intact, "") {
    for (int i = 0; i < 4; i++) {
        gc_enter();
        session *const dying = gc_make(session);
        gc_store(dying, data, node_new(NULL));
        gc_store(dying, next, i / 2 ? dying : NULL);
        gc_set_finalizer(dying, revive);
        gc_weak_ref *const to_child = gc_weak_ref_new(dying->data, GC_ROOT);
        if (i % 2) {
            make_old();
        }
        gc_leave();
        gc_collect_minor();
        gc_collect();
        cr_assert(revived == dying && alive(dying->data) && !gc_weak_ref_get(to_child));
        gc_assign(&revived, NULL);
        cut(GC_ROOT, to_child);
        gc_scope_clear();
        gc_collect();
        assert_equal(object_count(), 0);
    }
}

static void clear_own_fields(void *object) {
    session *const dead = object;
    gc_store(dead, data, NULL);
    gc_assign(&dead->next, dead);
    gc_store(dead, recent, dead);
    gc_copy((void *)dead->tokens, NULL, 4);
    finalized_count += !dead->data && dead->next == dead && dead->recent == dead;
}

EveryModeTest(typed_features, destructors_stores_log_nothing, "") {
    node *const shared = node_new(NULL);
    finalized_count = 0;
    for (int is_old = 0; is_old < 2; is_old++) {
        gc_enter();
        session *const dying = gc_make(session);
        gc_store(dying, data, shared);
        gc_store(dying, tokens[1], (char *)shared);
        gc_set_destructor(dying, clear_own_fields);
        if (is_old) {
            make_old();
        }
        gc_leave();
        gc_collect();
        assert_equal(gc_verify(), 0);
    }
    assert_equal(finalized_count, 2);
    assert_equal(object_count(), 1);
}

/* Were a weak read to bring it back, it would have lost its last children. */
HeapTest(typed_features, array_that_dies_in_steps_is_in_no_weak_container, "auto=off,max_pause=50us") {
    stop_background_freeing("the steps are counted");
    gc_ephemerons *const by_key = gc_ephemerons_new(NULL);
    gc_enter();
    session **const array = gc_array(session *, 100000);
    for (size_t i = 0; i < 100000; i += 2) {
        gc_assign(&array[i], gc_make(session));
    }
    gc_weak_ref *const ref = gc_weak_ref_new((void *)array, GC_ROOT);
    gc_ephemerons_put(by_key, (void *)array, ref);
    gc_collect();
    gc_leave();
    while (object_count() > 50000) {
        gc_collect_minor();
    }
    cr_assert(heap_is_shared() || object_count() > 10);
    cr_assert(!gc_weak_ref_get(ref) && !gc_ephemerons_next(by_key, &(uint64_t){0}, NULL));
    assert_equal(gc_verify(), 0);
    gc_collect();
    assert_equal(object_count(), 2);
}

EveryModeTest(typed_features, frozen_owner_may_change, "") {
    session *const small = gc_make(session);
    void **const large = gc_array(void *, 5000);
    make_old();
    gc_assign(&large[1], small);
    gc_freeze();
    gc_enter();
    gc_store(small, data, node_new(NULL));
    gc_assign(&large[2], node_new(NULL));
    gc_leave();
    gc_collect();
    cr_assert(alive(small->data) && alive(large[2]));
    assert_equal(gc_verify(), 0);
}

/* Each way of moving a child takes it from where the marker has yet to come to where it has been. */
static void hide_from_marker(int way) {
    enum { COUNT = 6000 };
    void **const array = gc_array(void *, COUNT);
    gc_enter();
    for (size_t i = 1000; i < COUNT; i += 100) {
        gc_assign(&array[i], node_new(NULL));
    }
    gc_leave();
    interrupt_major();
    gc_enter();
    if (way == 0) {
        gc_copy((void *)array, (const void *)&array[1000], COUNT - 1000);
    }
    for (size_t i = 1000; way == 1 && i < COUNT; i += 100) {
        gc_assign(&array[i - 1000], array[i]);
        gc_assign(&array[i], NULL);
    }
    gc_leave();
    finish_major();
    for (size_t i = 0; i < COUNT - 1000; i += 100) {
        cr_assert(alive(array[i]), "%zu", i);
    }
    assert_equal(gc_verify(), 0);
}

EverySliceTest(typed_features, shift_hides_nothing_from_the_marker, "") {
    hide_from_marker(0);
}

EverySliceTest(typed_features, stores_hide_nothing_from_the_marker, "") {
    hide_from_marker(1);
}

/* The buffers of the first dead cycles are taken again while the sweep has yet to reach the others. */
EverySliceTest(typed_features, dead_field_takes_no_count_from_a_new_object, "") {
    enum { COUNT = 24 };
    vector *const kept = gc_make_with_tail(vector, COUNT);
    gc_enter();
    for (size_t i = 0; i < COUNT; i++) {
        (void)gc_malloc_in(kept, items[i], 1500);
    }
    for (size_t i = 0; i < COUNT; i++) {
        (void)list_new(NULL, 4);
        vector *const cycle = gc_make_with_tail(vector, 40 + i % 4 * 2);
        gc_store(cycle, items[0], cycle);
        gc_store(cycle, items[39], kept->items[i]);
    }
    gc_copy((void *)kept->items, NULL, COUNT);
    make_old();
    gc_leave();
    interrupt_major();
    for (size_t i = 0; i < COUNT; i++) {
        (void)gc_malloc_in(kept, items[i], 1500);
    }
    gc_collect_minor();
    finish_major();
    gc_collect_minor();
    assert_equal(gc_verify(), 0);
    for (size_t i = 0; i < COUNT; i++) {
        cr_assert(gc_owns(kept->items[i]));
    }
}

EveryModeTest(typed_features, verify_names_a_plain_write_and_nothing_is_lost, "verify=on") {
    for (int is_old = 0; is_old < 2; is_old++) {
        session *const owner = gc_make(session);
        void **const array = gc_array(void *, 100);
        gc_enter();
        gc_assign(&array[70], node_new(NULL));
        if (is_old) {
            make_old();
        }
        node *const child = node_new(NULL);
        owner->tokens[2] = (char *)child;
        gc_leave();
        gc_collect_minor();
        assert_reported(GC_ERR_VERIFY, "verify", "plain write: the declared field session.tokens[2]");
        cr_assert(alive(child));
        array[70] = NULL;
        gc_assign(&array[70], child);
        assert_reported(GC_ERR_VERIFY, "gc_assign", "array[70]");
        gc_scope_clear();
        gc_collect();
        assert_equal(object_count(), 0);
    }
}

HeapTest(typed_features, verify_may_be_turned_on_and_off, "") {
    session *const owner = chain_new(3);
    for (int round = 0; round < 3; round++) {
        (void)gc_malloc_in(owner, data, 8);
        gc_configure("verify=on");
        session *const swapped = owner->next;
        owner->next = owner->data;
        owner->data = swapped;
        assert_equal(gc_verify(), 2);
        assert_equal(claim_errors(GC_ERR_VERIFY), 2);
        gc_configure("verify=off");
    }
}

EveryModeTest(typed_features, verify_takes_no_shift_for_a_plain_write, "verify=on") {
    enum { COUNT = 8 };
    vector *const all = gc_make_with_tail(vector, COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        (void)gc_make_in(all, items[i], session);
    }
    gc_copy(&all->items[1], &all->items[0], COUNT - 1);
    assert_equal(gc_verify(), 0);
    make_old();
    gc_copy(&all->items[0], &all->items[2], COUNT - 2);
    assert_equal(gc_verify(), 0);
}

EverySliceTest(typed_features, verify_saves_what_a_plain_write_hides_from_the_marker, "verify=on") {
    void **const array = gc_array(void *, 20000);
    gc_enter();
    gc_assign(&array[19999], node_new(NULL));
    gc_leave();
    interrupt_major();
    array[0] = array[19999];
    array[19999] = NULL;
    step_until_idle();
    (void)gc_verify();
    assert_at_least(claim_errors(GC_ERR_VERIFY), 2);
    cr_assert(alive(array[0]));
    finish_major();
}

HeapTest(typed_features, verify_points_at_a_field_that_was_not_declared, "verify=on") {
    session *const owner = gc_make(session);
    gc_enter();
    gc_store(owner, recent, gc_make(session));
    gc_leave();
    gc_collect();
    assert_reported(GC_ERR_VERIFY, "verify", "its type does not declare that field");
    owner->recent = NULL;
}

static void assert_report_has(const void *object, const char *wanted) {
    char *text = NULL;
    size_t length = 0;
    FILE *const out = open_memstream(&text, &length);
    cr_assert_eq(object ? gc_why(object, out) : gc_census(out), GC_OK);
    cr_assert_eq(gc_snapshot(out, GC_SNAPSHOT_DOT), GC_OK);
    fclose(out);
    cr_assert_not_null(strstr(text, wanted), "%s", text);
    free(text);
}

HeapTest(typed_features, reports_name_types_and_fields, "") {
    session *const owner = gc_make(session);
    vector *const tailed = gc_make_with_tail(vector, 50);
    gc_store(owner, data, tailed);
    owner->recent = gc_make_in(tailed, items[42], session);
    gc_scope_reset(owner);
    assert_report_has(owner->recent, "by the field vector.items[42] at offset 352");
    assert_report_has(owner->recent, "by the field session.data");
    assert_report_has(NULL, "vector");
    gc_configure("labels=on");
    (void)gc_array(session *, 3);
    assert_report_has(NULL, "session *[]");
}
