/* Where the reference says so, the same calls give the same collections, wherever the heap lies. */
#include "model/choices.h"
#include "support/heap_test.h"
#include "support/slices.h"

/* Returns a digest of the counters after every request. */
static uint64_t serve(const char *options) {
    enum { SLOTS = 5000, REQUESTS = 60000 };
    choices source = choices_from_seed(1);
    gc_heap_use(gc_heap_new(options));
    void **const slots = gc_calloc(SLOTS, sizeof *slots, GC_ROOT, NULL);
    uint64_t digest = 0;
    for (size_t request = 0; request < REQUESTS; request++) {
        gc_enter();
        void *const record = gc_malloc(16, NULL, choose_one_in(&source, 20) ? count_finalized : NULL);
        for (size_t fields = choose_magnitude(&source, 7); fields > 0; fields--) {
            gc_link(gc_malloc(choose_magnitude(&source, 9), record, NULL), NULL, fields == 9 ? record : NULL);
        }
        if (choose_one_in(&source, 10)) {
            gc_realloc(gc_malloc(choose_magnitude(&source, 16), record, NULL), choose_magnitude(&source, 18),
                       NULL);
        }
        void **const slot = &slots[choose_below(&source, SLOTS)];
        gc_link(slots, *slot, record);
        *slot = record;
        gc_leave();
        const gc_statistics now = gc_stats();
        digest = ((digest * 31 + now.minors) * 31 + now.majors) * 31 + now.objects + work_of(&now);
    }
    assert_at_least(gc_stats().majors, 3);
    return digest;
}

/* Each heap stays, so that the next gets other addresses. */
Test(repeatable, the_same_calls_give_the_same_collections) {
    const char *const settings[] = {"", "tenure=3", "mode=incremental"};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        const uint64_t first = serve(settings[i]);
        assert_equal(serve(settings[i]), first);
    }
}
