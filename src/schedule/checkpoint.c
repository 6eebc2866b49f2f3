#include "schedule/checkpoint.h"

#include "collect/member_minor.h"
#include "schedule/state.h"

static void enter_report(gc_heap *heap, bool counts_minors) {
    scheduler_state *const scheduler = heap->scheduler;
    const member_report done = member_take_report(heap->mutator.caller);
    meter_record(&heap->graph.meter, WORK_MINOR, done.minor_work);
    for (size_t i = 0; counts_minors && !is_incremental(heap) && i < done.minors; i++) {
        statistics_add_collection(&scheduler->statistics, false);
        statistics_add_pause(&scheduler->statistics, done.minor_lengths[i]);
    }
    ledger_note_allocated(&scheduler->ledger, done.allocated);
    statistics_correct_allocated(&scheduler->statistics, done.correction);
}

void checkpoint_hand_over_only(gc_heap *heap) {
    if (heap->mutator.caller) {
        enter_report(heap, true);
        member_hand_over(heap->mutator.caller);
    }
}

void checkpoint_take(gc_heap *heap, cause why) {
    scheduler_state *const scheduler = heap->scheduler;
    member_state *const member = heap->mutator.caller;
    enter_report(heap, true);
    member_reclaim_rest(heap, member);
    const bool collects = member_has_young(member) || why == CAUSE_GC_COLLECT_MINOR;
    /* In incremental mode every new node is old already, so this only restarts the supplies. */
    const bool is_minor = collects && !is_incremental(heap);
    const nanoseconds started = is_minor ? pause_begin_stretch(&scheduler->pause) : 0;
    if (is_minor) {
        pause_open_record(&scheduler->pause, false, why);
    }
    if (collects) {
        member_minor(member);
        member_reclaim_rest(heap, member);
        enter_report(heap, false);
    }
    /* A scope whose marker is below the watermark needs the lock to end. */
    if (!stack_has_no_new_holds(heap->mutator.stacks.current)) {
        stack_count_entries(&heap->mutator.stacks);
    }
    roots_flush(&member->mutator.roots);
    roots_flush(&heap->mutator.roots);
    member_hand_over(member);
    roster_note_checkpoint(&scheduler->roster, member);
    if (is_minor) {
        pause_end_stretch(&scheduler->pause, false, started);
        pause_close_collection(&scheduler->pause, false);
    }
}

void checkpoint_take_for(gc_heap *heap, member_state *member, checkpoint_kind kind) {
    assert(member == heap->mutator.caller || !presence_has_ticket(&member->presence));
    member_state *const caller = mutator_act_for(&heap->mutator, member);
    if (kind == KEEPING_ALL) {
        member_keep_all(heap, member);
    }
    checkpoint_take(heap, CAUSE_EPOCH);
    if (kind == THEN_PARK && member != caller) {
        roster_park(&heap->scheduler->roster, member);
    }
    mutator_act_for(&heap->mutator, caller);
}

void checkpoint_force(gc_heap *heap, member_state *member) {
    roster_revoke(&heap->scheduler->roster, member);
    member_wait_until_stopped(member);
    checkpoint_take_for(heap, member, THEN_GO_ON);
}
