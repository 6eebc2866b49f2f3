/* Kinds of fault that other collectors have shipped. Those that need a large heap are in scale_test.c. */
#include "support/heap_test.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

EveryTenureTest(faults, edge_lost_on_promotion, "auto=off") {
    node *parent = node_new(GC_ROOT);
    gc_collect_minor();
    const node *child = list_new(parent, 3);
    for (int minors = 0; minors < 10; minors++) {
        gc_collect_minor();
        make_garbage(10, sizeof(node));
        assert_equal(list_length(child), 3);
    }
    cr_assert(gc_is_old(child));
}

EverySliceTest(faults, minor_during_a_major, "") {
    node *old = list_new(GC_ROOT, 12);
    interrupt_major();
    for (node *parent = old; parent != NULL; parent = parent->next) {
        node *young = list_new(parent, 2);
        gc_link(young, NULL, old);
        gc_weak_ref_get(gc_weak_ref_new(young, NULL));
        gc_link(parent, young, NULL);
    }
    gc_scope_clear();
    gc_collect_minor();
    make_garbage(50, sizeof(node));
    gc_collect_minor();
    finish_major();
    assert_equal(list_length(old), 12);
    gc_collect();
    assert_equal(object_count(), 12);
}

EverySliceTest(faults, barrier_during_sweep, "") {
    enum { CLASSES = 8 };
    void *old[CLASSES];
    for (size_t i = 0; i < CLASSES; i++) {
        old[i] = gc_malloc((size_t)32 << (2 * i), GC_ROOT, NULL);
        gc_link(gc_malloc((size_t)32 << (2 * i), NULL, NULL), NULL, ring_new(NULL, 2));
    }
    make_old();
    gc_scope_clear();
    interrupt_major();
    void *fresh[CLASSES];
    const node *leaves[CLASSES];
    for (size_t i = 0; i < CLASSES; i++) {
        fresh[i] = gc_malloc((size_t)32 << (2 * i), old[i], NULL);
        leaves[i] = node_new(fresh[i]);
        if (i == CLASSES / 2) {
            make_old();
        }
    }
    finish_major();
    run_sliced_major();
    for (size_t i = 0; i < CLASSES; i++) {
        cr_assert(gc_owns(old[i]) && gc_owns(fresh[i]) && alive(leaves[i]));
    }
    assert_equal(object_count(), 3 * CLASSES);
}

EveryModeTest(faults, mode_switch_after_every_slice, "auto=off,stepsize=0") {
    static const char *const CHANGES[] = {
        "mode=incremental", "minor=1K",   "tenure=7",       "mode=generational", "major=1%",
        "stepmul=1",        "tenure=1",   "early_free=off", "max_pause=50us",    "major=1G",
        "cycle=0",          "minor=auto", "stepmul=100",    "early_free=on",     "cycle=200"};
    enum { CHANGE_COUNT = sizeof CHANGES / sizeof *CHANGES };
    for (size_t first = 0; first < CHANGE_COUNT; first++) {
        node *head = list_new(GC_ROOT, 30);
        node *tail = head;
        const uint64_t majors = gc_stats().majors;
        gc_request_major();
        size_t added = 0;
        for (; gc_stats().majors == majors; added++) {
            assert_at_most(added, 5000);
            gc_step(0);
            assert_equal(gc_configure(CHANGES[(first + added) % CHANGE_COUNT]), GC_OK);
            tail = tail->other = node_new(tail);
            assert_equal(gc_verify(), 0);
        }
        gc_collect();
        assert_equal(list_length(head), 30);
        assert_equal(object_count(), 30 + added);
        cut(GC_ROOT, head);
        gc_collect();
    }
}

EverySliceTest(faults, mode_switch_at_any_slice, "") {
    node *head = list_new(GC_ROOT, 10);
    interrupt_major();
    node *before = list_new(head, 3);
    gc_set_option(GC_OPT_MODE, !gc_get_option(GC_OPT_MODE));
    const node *after = list_new(before, 3);
    finish_major();
    make_old();
    assert_equal(list_length(head) + list_length(before) + list_length(after), 16);
}

EveryModeTest(faults, duplicate_edges, "") {
    enum { LINKS = 70000 };
    for (int old_parent = 0; old_parent < 2; old_parent++) {
        node *parent = node_new(GC_ROOT);
        if (old_parent) {
            make_old();
        }
        node *child = node_new(parent);
        for (int i = 1; i < LINKS; i++) {
            gc_link(parent, NULL, child);
        }
        for (int i = 1; i < LINKS; i++) {
            cut(parent, child);
            if (i % 4096 == 0) {
                gc_collect_minor();
            }
        }
        make_old();
        gc_collect();
        cr_assert(alive(child));
        cut(parent, child);
        gc_collect();
        cr_assert(!alive(child));
    }
}

static void resurrect(void *object) {
    gc_link(GC_ROOT, NULL, object);
    finalized_count++;
}

EverySliceTest(faults, resurrection, "finalizers=manual") {
    node *early = list_new(NULL, 5);
    gc_set_finalizer(early, resurrect);
    gc_scope_clear();
    gc_collect();
    node *late = ring_new(NULL, 5);
    gc_set_finalizer(late, resurrect);
    make_old();
    gc_scope_clear();
    interrupt_major();
    gc_run_finalizers(0);
    finish_major();
    gc_run_finalizers(0);
    gc_collect();
    assert_equal(list_length(early) + list_length(late), 10);
    cut(GC_ROOT, early);
    cut(GC_ROOT, late);
    gc_collect();
    assert_equal(object_count() + gc_run_finalizers(0), 0);
    assert_equal(finalized_count, 2);
}

static void reenter(void *object) {
    static bool running;
    cr_assert(!running);
    running = true;
    const node *fresh = list_new(NULL, 3);
    gc_enter();
    gc_malloc(8, NULL, count_finalized);
    gc_leave();
    const size_t before = finalized_count;
    gc_collect_minor();
    gc_collect();
    step_until_idle();
    assert_equal(gc_run_finalizers(0), 0);
    assert_equal(finalized_count, before);
    assert_equal(list_length(fresh) + list_length(object), 6);
    finalized_count++;
    running = false;
}

EveryModeTest(faults, finalizer_reentry, "") {
    for (int i = 0; i < 10; i++) {
        gc_set_finalizer(list_new(NULL, 3), reenter);
    }
    gc_scope_clear();
    gc_collect();
    gc_collect();
    assert_equal(finalized_count, 20);
}

static void close_descriptor(void *object) {
    const int *descriptor = object;
    cr_assert(close(*descriptor) == 0);
    finalized_count++;
}

static bool open_owned_descriptor(void) {
    const int descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        cr_assert(errno == EMFILE);
        return false;
    }
    int *owner = gc_malloc(sizeof *owner, NULL, close_descriptor);
    *owner = descriptor;
    return true;
}

EverySliceTest(faults, scarce_resource, "") {
    struct rlimit limit;
    cr_assert(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    const struct rlimit scarce = {24, limit.rlim_max};
    cr_assert(setrlimit(RLIMIT_NOFILE, &scarce) == 0);
    cr_assert(open_owned_descriptor());
    size_t opened = 1;
    interrupt_major();
    while (open_owned_descriptor()) {
        opened++;
    }
    gc_scope_clear();
    gc_collect();
    assert_equal(finalized_count, opened);
    cr_assert(open_owned_descriptor());
    cr_assert(setrlimit(RLIMIT_NOFILE, &limit) == 0);
}

EverySliceTest(faults, weak_read_while_marking, "") {
    node *black = list_new(GC_ROOT, 12);
    gc_weak_ref *ref = gc_weak_ref_new(ring_new(NULL, 4), GC_ROOT);
    make_old();
    gc_scope_clear();
    interrupt_major();
    gc_store(black, other, gc_weak_ref_get(ref));
    gc_scope_clear();
    finish_major();
    cr_assert(gc_weak_ref_get(ref) == black->other);
    assert_equal(object_count(), black->other != NULL ? 17 : 13);
}

EveryTenureTest(faults, old_weak_map_with_young_values, "auto=off") {
    gc_weak_map *map = gc_weak_map_new(GC_ROOT);
    make_old();
    for (int64_t age = 0; age < gc_get_option(GC_OPT_TENURE); age++) {
        node *kept = node_new(GC_ROOT);
        gc_weak_map_put(map, "kept", 4, kept);
        gc_weak_map_put(map, "dead", 4, node_new(NULL));
        for (int64_t i = 0; i < age; i++) {
            gc_collect_minor();
        }
        gc_scope_clear();
        gc_collect_minor();
        make_garbage(10, sizeof(node));
        cr_assert(gc_weak_map_get(map, "dead", 4) == NULL && gc_weak_map_get(map, "kept", 4) == kept);
    }
    assert_equal(gc_stats().majors, 0);
}

EveryModeTest(faults, growth_by_realloc_alone_collects, "major=1M,cycle=150") {
    skip_if_background("the library's thread runs majors at its own pace");
    void *buffer = gc_malloc(1, GC_ROOT, NULL);
    node *ring = ring_new(GC_ROOT, 10);
    gc_collect();
    cut(GC_ROOT, ring);
    for (size_t size = 1000; size < 64 * MIB; size += size / 4) {
        buffer = gc_realloc(buffer, size, NULL);
    }
    assert_equal(object_count(), 1);
}

EveryModeTest(faults, an_idle_server_reclaims, "idle=1ms") {
    node *ring = ring_new(GC_ROOT, 1000);
    gc_collect();
    cut(GC_ROOT, ring);
    make_garbage(10, 100);
    usleep(5000);
    if (!heap_has_background()) {
        cr_assert(gc_timeout() == 0);
    }
    step_until_idle();
    assert_equal(object_count(), 0);
}
