#include "inspect/observe.h"

#include "inspect/log.h"
#include "inspect/missed_links.h"
#include "inspect/verify.h"

/* A walk could not trust a heap whose invariants are broken. */
static size_t check(collector *gc, const char *call, missed_filter filter) {
    const size_t problems = verify_heap(gc, call);
    return problems == 0 && option_of(gc, GC_OPT_VERIFY) ? missed_links_report(gc, call, filter) : problems;
}

size_t observe_now(collector *gc) {
    return check(gc, "gc_verify", MISSED_ALL);
}

static void before_collection(collector *gc) {
    check(gc, "verify", MISSED_NEW);
}

static void after_collection(collector *gc, const collection_record *record) {
    if (option_of(gc, GC_OPT_LOG)) {
        log_collection(gc, record);
    }
    log_growing_scope(gc);
    log_waiting_finalizers(gc);
}

void observers_install(collector *gc) {
    const bool verifies = option_of(gc, GC_OPT_VERIFY);
    gc->before_collection = verifies ? before_collection : NULL;
    gc->after_collection = verifies || option_of(gc, GC_OPT_LOG) ? after_collection : NULL;
}
