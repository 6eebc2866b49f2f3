#include "schedule/visit.h"

#include "collect/member_minor.h"
#include "schedule/background_work.h"
#include "schedule/checkpoint.h"
#include "schedule/share.h"
#include "schedule/state.h"

#include <limits.h>

/* Waking a thread takes microseconds, so the library's is left asleep until this much is queued. */
static const size_t bytes_worth_waking = 128 * KIB;

/* The minor comes before the lock, so that those of different threads run side by side. */
bool visit_is_avoidable(member_state *member) {
    if (!presence_begin_in_any_epoch(&member->presence)) {
        return false;
    }
    const bool lags = member->epoch != atomic_load_explicit(member->presence.open, memory_order_relaxed);
    const bool is_spent = member->mutator.budget.bytes <= 0;
    member_count_allocation(member);
    if (member->terms.collects && !member->needs_checkpoint &&
        member->report.minors < UNREPORTED_MINORS_MAX &&
        (member_minor_is_due(member) || (lags && member_has_young(member)))) {
        member_minor(member);
    }
    const bool is_renewed = is_spent && !lags && !member_minor_is_due(member) &&
                            !member_report_is_due(member) && member_room_before_sample(member) > 0;
    if (is_renewed) {
        member_renew_budget(member);
    }
    presence_end(&member->presence);
    return is_renewed;
}

static bool needs_checkpoint(const gc_heap *heap, const member_state *member) {
    return member->needs_checkpoint || member->epoch != heap->graph.epochs.open ||
           member_minor_is_due(member);
}

static bool owes_anything(const gc_heap *heap, const member_state *member) {
    const graph_state *const graph = &heap->graph;
    return needs_checkpoint(heap, member) || member_report_is_due(member) || member->lacks_roots ||
           !link_cache_has_room(&member->mutator.cache) || graph->meter.allowance < 0 ||
           turnover_is_heavy(&heap->scheduler->turnover) || share_queue_is_full(heap);
}

static void pay(gc_heap *heap, member_state *member) {
    scheduler_state *const scheduler = heap->scheduler;
    pause_begin(&scheduler->pause);
    if (needs_checkpoint(heap, member)) {
        checkpoint_take(heap, member->scope_ended           ? CAUSE_SCOPE_END
                              : member_minor_is_due(member) ? CAUSE_THRESHOLD
                                                            : CAUSE_EPOCH);
    } else {
        checkpoint_hand_over_only(heap);
    }
    member_note_share(member);
    share_work(heap);
    pause_end(&scheduler->pause);
    share_hold_back(heap);
    /* Cells that have just been freed are the best to have, so this comes last. */
    retention_trim_supplies(&scheduler->retention, scheduler->due.minor.forced, scheduler->due.step);
    member_restock(member);
}

void visit_begin(gc_heap *heap, member_state *member) {
    KEEP_ERRNO;
    roster_state *const roster = &heap->scheduler->roster;
    if (member) {
        visit_is_avoidable(member);
    }
    roster_lock(roster);
    mutator_act_for(&heap->mutator, member);
    if (!member) {
        return;
    }
    mutator_note_destroyed_by(&heap->mutator, member);
    member_count_allocation(member);
    if (owes_anything(heap, member)) {
        pay(heap, member);
    } else if (member->records.missed) {
        record_cache_refill(&member->records, &heap->graph.space);
    }
}

static bool has_work_for_background(const gc_heap *heap) {
    const scheduler_state *const scheduler = heap->scheduler;
    return heap->parcels.bytes >= bytes_worth_waking || scheduler->trigger.requested ||
           turnover_timeout(&scheduler->turnover, IN_PASSING) == 0;
}

void visit_end(gc_heap *heap) {
    KEEP_ERRNO;
    scheduler_state *const scheduler = heap->scheduler;
    background_state *const background = &scheduler->background;
    member_state *const member = heap->mutator.caller;
    if (UNLIKELY(member && background->is_wanted && !background->is_running)) {
        background_follow_option(heap);
    }
    if (member) {
        assert(member->epoch == heap->graph.epochs.open);
        member_set_terms(member, share_terms(heap));
        presence_renew(&member->presence, member->epoch, scheduler->roster.fence);
    }
    const background_errand errand =
        background_take_errand(background, background->sleep_ms != 0 && has_work_for_background(heap),
                               member ? BACKGROUND_TICK_MS : INT_MAX);
    mutator_act_for(&heap->mutator, NULL);
    /* A handler may take long, and the library's thread should not wait for that. */
    callbacks_hold();
    roster_unlock(&scheduler->roster, ON_PROGRAMS_THREAD);
    background_run_errand(errand);
    callbacks_release();
}
