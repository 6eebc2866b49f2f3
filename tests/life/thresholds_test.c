/* A major's threshold follows what the last one left. Garbage that is taken for live data raises it, which
 * makes more garbage: these tests look for such a spiral, at thresholds high enough to feed one. */
#include "call_meter.h"
#include "model/choices.h"
#include "support/require.h"

enum { RECORDS = 300, FIELDS = 40, MAJORS = 14 };

static void replace_a_cycle(void **slot, gc_finalizer finalizer) {
    GC_SCOPE;
    void *const record = gc_malloc(16, NULL, NULL);
    require(record != NULL);
    gc_set_finalizer(record, finalizer);
    gc_link(record, NULL, record);
    for (size_t i = 0; i < FIELDS; i++) {
        gc_malloc(16, record, NULL);
    }
    gc_link(GC_ROOT, *slot, record);
    *slot = record;
}

static void assert_levels_off(const char *options, size_t percent, gc_finalizer finalizer) {
    void *records[RECORDS] = {0};
    choices source = choices_from_seed(percent);
    on_a_fresh_heap(options);
    assert_equal(gc_set_option(GC_OPT_MAJOR_PERCENT, (int64_t)percent), GC_OK);
    for (size_t i = 0; i < RECORDS; i++) {
        replace_a_cycle(&records[i], finalizer);
    }
    /* Garbage of one threshold waits for its finalizers while that of the next is made. */
    const uint64_t loaded = gc_stats().committed_bytes;
    const uint64_t most = 3 * loaded + 3 * loaded * percent / 100 + 12 * MIB;
    for (skip_the_last_calls(); last.majors < MAJORS; skip_the_last_calls()) {
        replace_a_cycle(&records[choose_below(&source, RECORDS)], finalizer);
        assert_at_most(last.committed_bytes, most);
    }
}

HeapTest(thresholds, garbage_that_waits_for_finalizers_does_not_raise_the_next, "") {
    static const size_t percents[] = {200, 400, 1000};
    for (size_t i = 0; i < sizeof percents / sizeof *percents; i++) {
        assert_levels_off("early_free=off", percents[i], count_finalized);
        assert_levels_off("early_free=off,labels=on", percents[i], count_finalized);
    }
}

HeapTest(thresholds, garbage_that_is_made_during_a_major_does_not_raise_the_next, "") {
    assert_levels_off("labels=on", 1000, NULL);
}

/* The oldest item holds all the others and is finalized last, so a dead stretch of the queue goes only when
 * all its finalizers have run. The weak set keeps early freeing from taking it a part at a time. */
static void assert_queue_levels_off(size_t items_a_request, size_t runs_a_request) {
    enum { ITEMS = 20000, TURNOVERS = 60, ITEM_BYTES = 48 + 112 };
    on_a_fresh_heap(runs_a_request ? "finalizers=manual" : "");
    node *oldest = node_new(GC_ROOT);
    node *newest = oldest;
    gc_link(gc_weak_table(GC_ROOT), NULL, node_new(GC_ROOT));
    for (size_t made = 0; made < (size_t)ITEMS * TURNOVERS;) {
        GC_SCOPE;
        for (size_t i = 0; i < items_a_request; i++) {
            newest = newest->next = node_new(newest);
            gc_set_finalizer(newest, count_finalized);
            if (++made > ITEMS) {
                gc_link(GC_ROOT, oldest, oldest->next);
                oldest = oldest->next;
            }
        }
        if (runs_a_request) {
            gc_run_finalizers(runs_a_request);
        }
        assert_at_most(gc_stats().committed_bytes, (size_t)ITEMS * ITEM_BYTES * 7 / 2 + 12 * MIB);
    }
}

HeapTest(thresholds, garbage_that_is_made_while_finalizers_run_does_not_put_off_the_next, "") {
    for (size_t items = 30; items <= 3000; items *= 10) {
        assert_queue_levels_off(items, 0);
        assert_queue_levels_off(items, items + items / 6);
    }
}

static void *new_cycle(void **slot, size_t size) {
    void *const record = gc_malloc(size, NULL, NULL);
    require(record != NULL);
    gc_link(record, NULL, record);
    gc_link(GC_ROOT, *slot, record);
    return *slot = record;
}

/* Listing the set brings its dead members back, and so keeps them from the major that is marking. */
HeapTest(thresholds, garbage_that_a_weak_read_has_kept_does_not_raise_the_next, "") {
    enum { SESSIONS = 8000, SIZE = 256, SESSION_BYTES = SIZE + 16 + 32 + 192, TURNOVERS = 25 };
    static void *sessions[SESSIONS];
    struct gc_weak_table *const all = gc_weak_table(GC_ROOT);
    size_t listed_at = 0;
    for (size_t made = 0; made < (size_t)SESSIONS * TURNOVERS; made++) {
        GC_SCOPE;
        gc_link(all, NULL, new_cycle(&sessions[made % SESSIONS], SIZE));
        skip_the_last_calls();
        if (last.major_active && made - listed_at > SESSIONS / 2) {
            for (int place = 0; gc_weak_next(all, &place);) {
            }
            listed_at = made;
        }
        assert_at_most(last.committed_bytes, (size_t)SESSIONS * SESSION_BYTES * 5 / 2 + 8 * MIB);
    }
}

/* With so few allocations the sweep gets few slices, and other calls remove most of the dead entries. */
HeapTest(thresholds, garbage_that_chores_free_during_the_sweep_does_not_raise_the_next, "") {
    enum { ROWS = 8000, INDEXES = 8, TURNOVERS = 10 };
    static void *rows[ROWS];
    void *indexes[INDEXES] = {0};
    for (size_t i = 0; i < ROWS; i++) {
        rows[i] = gc_malloc(16, GC_ROOT, NULL);
    }
    uint64_t loaded = 0;
    for (size_t made = 0; made < (size_t)INDEXES * TURNOVERS; made++) {
        GC_SCOPE;
        void *const set = gc_weak_table(new_cycle(&indexes[made % INDEXES], 16));
        for (size_t i = 0; i < ROWS; i++) {
            gc_link(set, NULL, rows[i]);
        }
        skip_the_last_calls();
        loaded = made < INDEXES ? last.committed_bytes : loaded;
        assert_at_most(last.committed_bytes, loaded * 9 / 4);
    }
}
