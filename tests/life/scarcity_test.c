/* Garbage that stands for more than its bytes, or that the program keeps reading, still does not pile up. */
#include "support/heap_test.h"

static size_t open_count;
static size_t most_open;

static void close_one(void *object) {
    (void)object;
    open_count--;
}

typedef enum { BY_DESTRUCTOR, BY_FINALIZER } closing;

static void *open_one(closing how) {
    void *const object = gc_malloc(16, NULL, how == BY_FINALIZER ? close_one : NULL);
    if (how == BY_DESTRUCTOR) {
        gc_set_destructor(object, close_one);
    }
    most_open = ++open_count > most_open ? open_count : most_open;
    return object;
}

/* The last `lifetime` of them are held. Returns the most that were open besides. */
static size_t serve_requests(closing how, size_t lifetime, bool is_cyclic) {
    void **const held = gc_calloc(lifetime + 1, sizeof *held, GC_ROOT, NULL);
    gc_collect();
    const size_t before = most_open = open_count;
    for (size_t i = 0; i < 20000; i++) {
        GC_SCOPE;
        void *const object = open_one(how);
        gc_link(object, NULL, is_cyclic ? object : NULL);
        if (lifetime > 0) {
            gc_assign(&held[i % lifetime], object);
        }
    }
    return most_open - before - lifetime;
}

/* With 300 KB from malloc for each, 200 are 60 MB. */
static void assert_few_stay_open(void) {
    for (closing how = BY_DESTRUCTOR; how <= BY_FINALIZER; how++) {
        assert_at_most(serve_requests(how, 0, false), 200);
        assert_at_most(serve_requests(how, 100, false), 200);
        assert_at_most(serve_requests(how, 100, true), 800);
    }
}

EveryModeTest(scarcity, few_dead_objects_stay_open, "") {
    skip_if_shared("it has a test of its own");
    if (gc_get_option(GC_OPT_EARLY_FREE)) {
        assert_few_stay_open();
    }
}

HeapTest(scarcity, few_dead_objects_stay_open_in_a_shared_heap, "shared=on") {
    assert_few_stay_open();
}

HeapTest(scarcity, majors_for_them_are_few_in_a_large_heap, "") {
    list_new(GC_ROOT, 2000000);
    gc_collect();
    const uint64_t majors = gc_stats().majors;
    serve_requests(BY_DESTRUCTOR, 100, true);
    assert_at_most(gc_stats().majors, majors + 4);
}

static void assert_clearing_runs_them(closing how) {
    for (size_t i = 0; i < 5000; i++) {
        open_one(how);
        gc_scope_clear();
    }
    assert_equal(open_count, 5000);
    for (size_t i = 0; i < 500000; i++) {
        open_one(how);
        gc_scope_clear();
    }
    assert_at_most(most_open, 11000);
}

HeapTest(scarcity, gc_scope_clear_runs_neglected_destructors, "") {
    assert_clearing_runs_them(BY_DESTRUCTOR);
}

HeapTest(scarcity, gc_scope_clear_runs_neglected_finalizers, "shared=on") {
    assert_clearing_runs_them(BY_FINALIZER);
}

HeapTest(scarcity, gc_scope_clear_runs_none_for_a_program_that_does, "") {
    void *const parent = node_new(GC_ROOT);
    for (size_t i = 0; i < 30000; i++) {
        gc_link(parent, NULL, open_one(BY_DESTRUCTOR));
    }
    gc_scope_clear();
    gc_malloc(16, NULL, count_finalized);
    gc_scope_clear();
    gc_collect();
    cut(GC_ROOT, parent);
    while (gc_stats().pending_finalizers < open_count) {
        gc_malloc(1000, NULL, NULL);
        gc_scope_clear();
    }
    gc_scope_clear();
    assert_equal(open_count, 30000);
}

HeapTest(scarcity, gc_scope_clear_runs_none_that_are_manual, "finalizers=manual") {
    for (size_t i = 0; i < 30000; i++) {
        open_one(BY_DESTRUCTOR);
        gc_scope_clear();
    }
    assert_equal(open_count, 30000);
}

enum { SUBSCRIBERS = 50 };

typedef struct {
    size_t cycle_length;
    bool visits_first; /* so that the scope holds them all whenever the request allocates */
    bool are_keys;
} audience;

/* Returns the most that one message has visited. */
static size_t broadcast(audience shape, size_t messages) {
    struct gc_weak_table *const set = gc_weak_table(GC_ROOT);
    gc_ephemerons *const pairs = gc_ephemerons_new(GC_ROOT);
    node *live[SUBSCRIBERS] = {0};
    size_t most = 0;
    for (size_t message = 0; message < messages; message++) {
        GC_SCOPE;
        if (!shape.visits_first) {
            gc_malloc(100, NULL, NULL);
        }
        size_t visited = 0;
        for (int at = 0; gc_weak_next(set, &at);) {
            visited++;
        }
        for (uint64_t at = 0; gc_ephemerons_next(pairs, &at, NULL);) {
            visited++;
        }
        assert_at_least(visited, message < SUBSCRIBERS ? message : SUBSCRIBERS);
        most = visited > most ? visited : most;
        node **const slot = &live[message % SUBSCRIBERS];
        gc_link(GC_ROOT, *slot, NULL);
        *slot = ring_new(GC_ROOT, shape.cycle_length);
        if (shape.are_keys) {
            node *const value = node_new(NULL);
            gc_link(value, NULL, *slot);
            gc_ephemerons_put(pairs, *slot, value);
        } else {
            gc_link(set, NULL, *slot);
        }
    }
    cut(GC_ROOT, set);
    cut(GC_ROOT, pairs);
    return most;
}

static void assert_dead_subscribers_go(void) {
    list_new(GC_ROOT, 300000);
    static const audience shapes[] = {
        {2, false, false}, {2, true, false}, {100, true, false}, {3, true, true}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        assert_at_most(broadcast(shapes[i], 6000), 1500);
    }
}

HeapTest(scarcity, dead_cycles_go_though_each_request_reads_them, "") {
    assert_dead_subscribers_go();
}

HeapTest(scarcity, also_in_a_shared_heap, "shared=on") {
    assert_dead_subscribers_go();
}

/* The weak trial runs between collections, when young objects' links are in no count. */
HeapTest(scarcity, what_only_a_young_object_holds_stays_in_its_weak_set, "minor=64M") {
    struct gc_weak_table *const set = gc_weak_table(GC_ROOT);
    node *const holder = node_new(GC_ROOT);
    node *rings[1000];
    for (size_t i = 0; i < 1000; i++) {
        gc_link(set, NULL, rings[i] = ring_new(holder, 2));
    }
    gc_collect();
    for (size_t i = 0; i < 1000; i++) {
        gc_link(node_new(GC_ROOT), NULL, i % 2 ? rings[i] : NULL);
        cut(holder, rings[i]);
    }
    size_t visited = 0;
    for (int round = 0; round < 100; round++) {
        GC_SCOPE;
        visited = 0;
        for (int at = 0; gc_weak_next(set, &at);) {
            visited++;
        }
    }
    assert_equal(visited, 500);
}

HeapTest(scarcity, so_does_what_only_a_scope_holds, "") {
    struct gc_weak_table *const set = gc_weak_table(GC_ROOT);
    node *ring = NULL;
    for (size_t i = 0; i < 1000; i++) {
        gc_link(set, NULL, ring = ring_new(GC_ROOT, 2));
    }
    gc_weak_ref *const ref = gc_weak_ref_new(ring, GC_ROOT);
    gc_collect();
    gc_link(GC_ROOT, ring, NULL);
    for (int i = 0; i < 100000; i++) {
        GC_SCOPE;
        cr_assert(gc_weak_ref_get(ref) == ring);
    }
}

static void assert_large_cycles_level_off(size_t size, bool is_external) {
    const size_t small_objects = 2000000;
    void *const list = list_new(GC_ROOT, small_objects);
    void **const held = gc_calloc(1, sizeof *held, GC_ROOT, NULL);
    size_t most = 0;
    for (size_t made = 0; made < 3 * GIB; made += size) {
        GC_SCOPE;
        void *const cycle = gc_malloc(is_external ? 16 : size, NULL, NULL);
        gc_set_external(cycle, is_external ? size : 0);
        gc_link(cycle, NULL, cycle);
        gc_assign(held, cycle);
        const gc_statistics now = gc_stats();
        most =
            now.committed_bytes + now.external_bytes > most ? now.committed_bytes + now.external_bytes : most;
    }
    const size_t live = small_objects * (sizeof(node) + 16) + 2 * size;
    assert_at_most(most, gc_get_option(GC_OPT_SHARED) ? live * 11 / 4 + 12 * MIB : live * 5 / 2 + 8 * MIB);
    cut(GC_ROOT, list);
    cut(GC_ROOT, held);
    gc_collect();
    gc_trim();
}

static void assert_all_large_cycles_level_off(void) {
    assert_large_cycles_level_off(8 * MIB, false);
    assert_large_cycles_level_off(8 * MIB, true);
    assert_large_cycles_level_off(600 * KIB, false);
}

HeapTest(scarcity, dead_cycles_that_own_megabytes_beside_millions_of_objects, "") {
    assert_all_large_cycles_level_off();
}

HeapTest(scarcity, the_same_in_a_shared_heap, "shared=on") {
    assert_all_large_cycles_level_off();
}
