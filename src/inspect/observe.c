#include "inspect/observe.h"

#include "inspect/missed_links.h"
#include "inspect/verify.h"
#include "schedule/scheduler.h"

/* The search for missed links walks the heap, which is safe only if its invariants hold. */
static size_t check(gc_heap *heap, const char *call, missed_filter filter) {
    const size_t problems = verify_heap(heap, call);
    return problems == 0 && option_of(heap, GC_OPT_VERIFY) ? missed_links_report(heap, call, filter)
                                                           : problems;
}

size_t observe_now(gc_heap *heap) {
    return check(heap, "gc_verify", MISSED_ALL);
}

static void before_collection(gc_heap *heap) {
    check(heap, "verify", MISSED_NEW);
}

static void after_collection(void *log, const gc_heap *heap, const collection_record *record) {
    if (option_of(heap, GC_OPT_LOG)) {
        log_collection(heap, record);
    }
    log_growing_scope(log, heap);
    log_waiting_finalizers(log, heap);
}

void observe_as_options_ask(gc_heap *heap, log_state *log) {
    const bool verifies = option_of(heap, GC_OPT_VERIFY);
    scheduler_observe(heap, (collection_observer){
                                .before = verifies ? before_collection : NULL,
                                .after = verifies || option_of(heap, GC_OPT_LOG) ? after_collection : NULL,
                                .context = log});
}
