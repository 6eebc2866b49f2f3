#include "schedule/share.h"

#include "collect/heap.h"
#include "schedule/epochs.h"
#include "schedule/state.h"
#include "schedule/steps.h"

enum {
    /* A debt of more slices than this means that threads make work faster than it is done. */
    SLICES_TO_HELP = 8,
    /* A thread that is behind comes back after so many bytes, or so many changes. */
    BYTES_WHEN_BEHIND = 4096,
    CHANGES_WHEN_BEHIND = 32,
    /* One thread runs finalizers, so several could arm them faster. Past this many they wait. */
    FINALIZERS_BEHIND = 16384
};

/* The same if so much is queued for the library's thread, or has been promoted while work was due. */
static const size_t backlog_bytes_max = 2 * MIB;
/* Statistics are published, and debts entered, at least once in this much of a thread's allocation. */
static const size_t report_bytes_max = MIB;

static bool has_background(const gc_heap *heap) {
    return heap->scheduler->background.is_wanted;
}

bool share_queue_is_full(const gc_heap *heap) {
    return heap->parcels.bytes > backlog_bytes_max;
}

static bool has_backlog(const gc_heap *heap) {
    const scheduler_state *const scheduler = heap->scheduler;
    return share_queue_is_full(heap) || agenda_growth_while_due(&scheduler->agenda) > backlog_bytes_max ||
           (scheduler->ledger.cleanup_debt > SLICES_TO_HELP * scheduler->due.slice &&
            (option_of(heap, GC_OPT_AUTO) ? cleanup_is_waiting(heap) : decrements_are_waiting(heap)));
}

/* The library's thread marks at its own speed, so a major may take it twice the window. */
static bool major_is_late(const gc_heap *heap) {
    const ledger_state *const ledger = &heap->scheduler->ledger;
    const double leeway = has_background(heap) ? ledger->pace.work_per_byte * (double)ledger->pace.window : 0;
    return ledger->major_debt > (double)(SLICES_TO_HELP * heap->scheduler->due.slice) + leeway &&
           option_of(heap, GC_OPT_AUTO);
}

static bool is_behind(const gc_heap *heap) {
    return has_backlog(heap) || major_is_late(heap);
}

/* A thread that helps the library's takes one step at a time, and comes back soon. That does not keep up with
 * garbage that is dear to free, such as objects with weak entries. */
static bool one_step_is_enough(const gc_heap *heap) {
    return has_background(heap) && agenda_growth_while_due(&heap->scheduler->agenda) <= 2 * backlog_bytes_max;
}

/* It stops for a thread that wants the lock, which then carries the work on. */
static void take_steps(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    bool has_marked = false;
    for (step_kind next; (next = agenda_next_step(&scheduler->agenda, IN_PASSING)) != STEP_NONE;) {
        step_take(heap, next);
        due_read(&scheduler->due, 0);
        has_marked |= next == STEP_MAJOR;
        if (!pause_has_room(&scheduler->pause) || (next != STEP_EPOCH && one_step_is_enough(heap)) ||
            (lock_is_wanted(&scheduler->roster.lock) && !is_behind(heap))) {
            return;
        }
    }
    /* Only promotion owes a major anything. This ends one during which there is none. */
    if (!has_marked && major_is_under_way(&heap->graph.marks) && option_of(heap, GC_OPT_AUTO)) {
        step_take(heap, STEP_MAJOR);
    }
}

void share_work(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    due_read(&scheduler->due, 0);
    trigger_follow_shrinking(&scheduler->trigger, old_size_of(heap));
    trigger_check_soft_limit(&scheduler->trigger);
    if (trigger_next_cycle_is_due(&scheduler->trigger)) {
        trigger_request(&scheduler->trigger, CAUSE_CYCLE);
    }
    agenda_note_progress(&scheduler->agenda);
    if (!has_background(heap) || is_behind(heap)) {
        take_steps(heap);
        agenda_note_progress(&scheduler->agenda);
    }
    retention_release_unused(&scheduler->retention, has_background(heap) ? 0 : pause_room(&scheduler->pause));
}

static bool outruns_finalizers(const gc_heap *heap) {
    const finalizer_state *const finalizers = &heap->finalizers;
    return finalizer_is_running(finalizers) && !finalizer_is_running_here(finalizers, &heap->mutator) &&
           finalizers_pending(finalizers) > FINALIZERS_BEHIND;
}

static uint64_t finalizer_progress(const gc_heap *heap) {
    return heap->finalizers.runs + heap->finalizers.destructors.batches;
}

void share_hold_back(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    if (!turnover_is_stalled(&scheduler->turnover) && !outruns_finalizers(heap)) {
        return;
    }
    const nanoseconds started = clock_now();
    while (turnover_is_stalled(&scheduler->turnover)) {
        epochs_step_aside(heap, !epochs_advance(heap, false));
    }
    /* It waits only while they keep ending, and so never for one that blocks. */
    for (uint64_t seen = 0; outruns_finalizers(heap) && seen != finalizer_progress(heap);) {
        seen = finalizer_progress(heap);
        epochs_step_aside(heap, true);
    }
    statistics_add_pause(&scheduler->statistics, clock_now() - started);
}

member_terms share_terms(const gc_heap *heap) {
    const scheduler_state *const scheduler = heap->scheduler;
    const finalizer_state *const finalizers = &heap->finalizers;
    const bool is_automatic = option_of(heap, GC_OPT_AUTO);
    member_terms terms = {.at_scope_end = is_automatic ? scheduler->due.minor.at_scope_end : SIZE_MAX,
                          .forced = is_automatic ? scheduler->due.minor.forced : SIZE_MAX,
                          .until_report = report_bytes_max,
                          .log_length = policy_link_cache_length(&heap->options, LINK_CACHE_CAPACITY),
                          .sample_interval = (size_t)option_of(heap, GC_OPT_SAMPLE),
                          .keeps_labels = keeps_labels(heap),
                          .allocates = due_allows_fast_allocation(heap),
                          .collects = !scheduler->pause.observer.after,
                          .leaves = !finalizers_are_due(finalizers) &&
                                    !finalizer_is_running_here(finalizers, &heap->mutator)};
    if (is_behind(heap)) {
        terms.until_report = BYTES_WHEN_BEHIND;
        terms.log_length = min_size(terms.log_length, CHANGES_WHEN_BEHIND);
    } else if (!has_background(heap) && (scheduler->ledger.is_in_major || scheduler->ledger.has_backlog)) {
        terms.until_report = min_size(terms.until_report, terms.at_scope_end);
    }
    return terms;
}
