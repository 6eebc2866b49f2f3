/* A major's threshold follows what the last one left. Garbage that is taken for live data raises it, which
 * makes more garbage: these tests look for such a spiral, at thresholds high enough to feed one. */
#include "call_meter.h"
#include "model/choices.h"
#include "support/require.h"

enum { RECORDS = 300, FIELDS = 40, MAJORS = 14 };

static void do_nothing(void *object) {
    (void)object;
}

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
    gc_exit();
    assert_equal(gc_init_with(options), GC_OK);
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
        assert_levels_off("early_free=off", percents[i], do_nothing);
        assert_levels_off("early_free=off,labels=on", percents[i], do_nothing);
    }
}

HeapTest(thresholds, garbage_that_is_made_during_a_major_does_not_raise_the_next, "") {
    assert_levels_off("labels=on", 1000, NULL);
}
