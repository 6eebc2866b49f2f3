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

static bool warns(const gc_heap *heap) {
    return option_of(heap, GC_OPT_VERIFY) || option_of(heap, GC_OPT_LOG);
}

static gc_collection as_public(const collection_record *record) {
    return (gc_collection){.size = sizeof(gc_collection),
                           .is_major = record->is_major,
                           .cause = cause_name(record->why),
                           .bytes_before = record->bytes_before,
                           .bytes_after = record->bytes_after,
                           .promoted_objects = record->promoted,
                           .slices = record->slices,
                           .longest_pause_ns = record->pause_ns};
}

static void after_collection(void *context, const gc_heap *heap, const collection_record *record) {
    observation_state *const observation = context;
    if (option_of(heap, GC_OPT_LOG)) {
        log_collection(heap, record);
    }
    if (warns(heap)) {
        log_growing_scope(&observation->log, heap);
        log_waiting_finalizers(&observation->log, heap);
    }
    if (observation->handler) {
        observation->has_posted |= is_shared(heap);
        event_post(is_shared(heap) ? observation : NULL,
                   &(collection_event){observation->handler, observation->context, as_public(record)});
    }
}

void observe_as_options_ask(gc_heap *heap, observation_state *observation) {
    scheduler_observe(
        heap, (collection_observer){.before = option_of(heap, GC_OPT_VERIFY) ? before_collection : NULL,
                                    .after = warns(heap) || observation->handler ? after_collection : NULL,
                                    .context = observation});
}

void observe_catch_up(const observation_state *observation) {
    if (observation->has_posted) {
        events_await(observation);
    }
}

void observe_with_handler(gc_heap *heap, observation_state *observation, collection_handler handler,
                          void *context) {
    observe_catch_up(observation);
    observation->handler = handler;
    observation->context = context;
    observe_as_options_ask(heap, observation);
}
