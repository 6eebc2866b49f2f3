/* A minor's work does not depend on anything old. */
#include "support/heap_test.h"

enum { MILLION = 1000000 };

typedef struct {
    struct gc_weak_table *set;
    gc_weak_map *map;
    gc_ephemerons *table;
} containers;

static containers weak;

/* Counts early freeing too, since that runs with each minor. */
static uint64_t work_of_a_minor(void) {
    gc_collect();
    gc_collect_minor();
    const uint64_t before = total_work();
    gc_enter();
    gc_malloc(8, NULL, count_finalized);
    gc_weak_map_put(weak.map, "young", 5, node_new(weak.set));
    gc_ephemerons_put(weak.table, node_new(NULL), node_new(NULL));
    gc_leave();
    make_garbage(100, 50);
    node *survivor = list_new(GC_ROOT, 100);
    gc_collect_minor();
    const uint64_t work = total_work() - before;
    cut(GC_ROOT, survivor);
    gc_collect();
    return work;
}

static void assert_same_minor_beside(size_t many, void (*add)(void *owner, size_t index)) {
    weak = (containers){gc_weak_table(GC_ROOT), gc_weak_map_new(GC_ROOT), gc_ephemerons_new(GC_ROOT)};
    void *owner = GC_ROOT;
    uint64_t beside_few = 0;
    for (size_t i = 0; i < many; i++) {
        owner = gc_malloc(0, owner, NULL);
        add(owner, i);
        if (i == 1000) {
            beside_few = work_of_a_minor();
        }
    }
    assert_at_least(beside_few, 100);
    assert_equal(work_of_a_minor(), beside_few);
}

static void add_nothing(void *object, size_t index) {
    (void)object;
    (void)index;
}

static void add_weak_entries(void *object, size_t index) {
    gc_link(weak.set, NULL, object);
    gc_weak_map_put(weak.map, &index, sizeof index, object);
    gc_ephemerons_put(weak.table, object, weak.set);
}

static void add_finalizer(void *object, size_t index) {
    (void)index;
    gc_set_finalizer(object, count_finalized);
}

static void add_scope_entry(void *object, size_t index) {
    (void)index;
    gc_keep(object);
}

static void add_parked_stack(void *object, size_t index) {
    (void)index;
    gc_stack_use(gc_stack_new());
    gc_enter();
    gc_keep(object);
    gc_stack_use(NULL);
}

HeapTest(minor_cost, ignores_old_objects, "") {
    assert_same_minor_beside(5 * MILLION, add_nothing);
}

HeapTest(minor_cost, ignores_old_weak_entries, "") {
    assert_same_minor_beside(MILLION / 10, add_weak_entries);
}

HeapTest(minor_cost, ignores_old_finalizable_objects, "") {
    assert_same_minor_beside(MILLION, add_finalizer);
}

HeapTest(minor_cost, ignores_old_scope_entries, "") {
    assert_same_minor_beside(MILLION, add_scope_entry);
}

HeapTest(minor_cost, ignores_parked_stacks, "") {
    assert_same_minor_beside(100000, add_parked_stack);
}
