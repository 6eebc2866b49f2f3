#include "support/heap_test.h"

#include <string.h>

static size_t destroyed;

static void count_destroyed(void *object) {
    const node *const self = object;
    cr_assert(self->id == 7 && gc_size(self) >= sizeof *self);
    destroyed++;
}

static node *with_destructor(void *parent, size_t size, gc_finalizer destructor) {
    node *const made = gc_calloc(1, size, parent, NULL);
    made->id = 7;
    assert_equal(gc_set_destructor(made, destructor), GC_OK);
    return made;
}

EveryModeTest(destructors, run_once_and_one_collection_reclaims_a_chain_or_ring, "") {
    for (size_t size = sizeof(node); size < 10000000; size *= 6) {
        destroyed = 0;
        node *const first = with_destructor(NULL, size, count_destroyed);
        gc_assign(&first->next, with_destructor(NULL, size, count_destroyed));
        gc_assign(&first->next->next, size % 5 < 2 ? first : NULL);
        gc_collect();
        assert_equal(destroyed, 0);
        gc_scope_clear();
        gc_collect();
        assert_equal(destroyed, 2);
        assert_equal(object_count(), 0);
    }
}

HeapTest(destructors, keep_nothing_alive_and_promote_nothing, "finalizers=manual") {
    skip_if_background("the library's thread may run a minor at any moment");
    list_new(with_destructor(NULL, sizeof(node), count_destroyed), 100);
    gc_scope_clear();
    gc_collect_minor();
    const gc_statistics now = gc_stats();
    cr_assert(now.objects == 0 && now.promoted_objects == 0 && now.pending_finalizers == 1 && destroyed == 0);
    assert_equal(gc_run_finalizers(0), 1);
}

static node *revived;

static void revive(void *object) {
    gc_assign(&revived, object);
}

EveryModeTest(destructors, wait_until_the_death_is_final, "") {
    destroyed = 0;
    gc_set_finalizer(with_destructor(NULL, sizeof(node), count_destroyed), revive);
    gc_scope_clear();
    gc_collect();
    gc_collect();
    cr_assert(revived != NULL && destroyed == 0);
    gc_assign(&revived, NULL);
    gc_scope_clear();
    gc_collect();
    assert_equal(destroyed, 1);
}

static gc_weak_ref *watcher;
static gc_ephemerons *notes;
static gc_handle *handle;

static void clean_up(void *object) {
    node *const self = object;
    cr_assert(gc_weak_ref_get(watcher) == NULL && gc_ephemerons_count(notes) == 0);
    gc_assign(&self->next, NULL);
    gc_store(self, other, NULL);
    gc_release(handle);
    gc_assign(&revived, NULL);
    count_destroyed(self);
}

EveryModeTest(destructors, run_after_weak_entries_are_lost_and_may_end_holds, "") {
    destroyed = 0;
    node *const subject = with_destructor(NULL, sizeof(node), clean_up);
    gc_assign(&subject->next, node_new(NULL));
    gc_assign(&subject->other, node_new(NULL));
    gc_assign(&revived, node_new(NULL));
    handle = gc_hold(node_new(NULL), NULL);
    watcher = gc_weak_ref_new(subject, GC_ROOT);
    gc_ephemerons_put(notes = gc_ephemerons_new(GC_ROOT), subject, subject);
    gc_scope_clear();
    gc_collect();
    assert_equal(destroyed, 1);
    gc_collect();
    assert_equal(object_count(), 2);
}

static void try_to_revive(void *object) {
    gc_link(GC_ROOT, NULL, object);
    assert_reported(GC_ERR_POINTER, "gc_link", "a dead object");
    gc_assign(&revived, object);
    assert_reported(GC_ERR_POINTER, "gc_assign", "nothing can revive");
    gc_assign(&((node *)object)->next, node_new(NULL));
    assert_reported(GC_ERR_POINTER, "gc_assign", "may only assign NULL");
    gc_collect();
    count_destroyed(object);
}

HeapTest(destructors, cannot_revive_their_object, "") {
    for (size_t size = sizeof(node); size < 100000; size *= 50) {
        with_destructor(NULL, size, try_to_revive);
    }
    gc_scope_clear();
    gc_collect();
    cr_assert(destroyed == 3 && revived == NULL);
}

HeapTest(destructors, follow_gc_realloc_but_not_gc_clone_and_can_be_cleared, "") {
    node *const moved = gc_realloc(with_destructor(NULL, sizeof(node), count_destroyed), 50000, NULL);
    gc_clone(moved, 100);
    gc_set_destructor(with_destructor(NULL, sizeof(node), count_destroyed), NULL);
    assert_equal(gc_set_destructor(&destroyed, count_destroyed), GC_ERR_POINTER);
    assert_reported(GC_ERR_POINTER, "gc_set_destructor", "not an object");
    gc_scope_clear();
    gc_collect();
    assert_equal(destroyed, 1);
}

static void check_none_destroyed(void *object) {
    count_finalized(object);
    assert_equal(destroyed, 0);
}

OwnHeapTest(destructors, run_at_exit_after_all_finalizers) {
    gc_init_with("finalizers=manual");
    with_destructor(GC_ROOT, sizeof(node), count_destroyed);
    gc_freeze();
    gc_set_finalizer(with_destructor(GC_ROOT, sizeof(node), count_destroyed), check_none_destroyed);
    with_destructor(NULL, 50000, count_destroyed);
    gc_scope_clear();
    gc_collect();
    gc_exit();
    cr_assert(destroyed == 3 && finalized_count == 1);
}

EveryModeTest(destructors, keep_memory_level_in_a_request_loop, "") {
    enum { SLOTS = 1000 };
    node **const table = gc_calloc(SLOTS, sizeof *table, GC_ROOT, NULL);
    for (size_t i = 0; i < 200000; i++) {
        GC_SCOPE;
        node *const made = with_destructor(NULL, sizeof(node) + i % 9 * 40, count_destroyed);
        gc_assign(&made->next, i % 2 ? made : NULL);
        gc_assign(&table[i % 3 ? 0 : i % SLOTS], made);
    }
    assert_at_most(gc_stats().committed_bytes, 10 << 20);
}
