#include "schedule/epochs.h"

#include "base/sync.h"
#include "collect/heap.h"
#include "schedule/state.h"
#include "schedule/tasks.h"

/* A checkpoint may take as long as a step, so only this many are made for others in one. */
enum { PARKED_PER_STEP = 2 };
/* Long enough for the kernel to move a thread that is waited for to this core. */
static const nanoseconds doze_length = 50 * MICROSECOND;

static void set_clock_of_runs(gc_heap *heap) {
    const epoch_state *const epochs = &heap->graph.epochs;
    runs_set_clock(&heap->graph.space.pages.runs, epochs->open, epochs->ended);
}

static void open_next(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    epoch_open_next(&heap->graph.epochs);
    roster_note_closed_epoch(&scheduler->roster);
    turnover_note_close(&scheduler->turnover);
    set_clock_of_runs(heap);
    interleave();
}

/* The caller makes no call between its checkpoint and the closing, so the checkpoint may come first. The
 * holds that it has lost then belong to this epoch and not to the next. */
static void close_epoch(gc_heap *heap) {
    member_state *const caller = heap->mutator.caller;
    if (caller) {
        checkpoint_take(heap, CAUSE_EPOCH);
    }
    open_next(heap);
    if (caller) {
        roster_note_checkpoint(&heap->scheduler->roster, caller);
    }
}

static void end_epoch(gc_heap *heap) {
    assert(heap->scheduler->roster.lagging == 0);
    epoch_end(&heap->graph.epochs);
    set_clock_of_runs(heap);
}

static bool park_some_lagging(gc_heap *heap) {
    roster_state *const roster = &heap->scheduler->roster;
    roster_revoke_lagging(roster);
    size_t parked = 0;
    for (member_state *next = member_at(roster->active.first);
         roster_is_lagging(roster, next) && parked < PARKED_PER_STEP;) {
        member_state *const member = next;
        next = member_at(member->in_roster.next);
        if (presence_is_stopped(&member->presence)) {
            checkpoint_take_for(heap, member, THEN_PARK);
            parked++;
        }
    }
    if (parked == 0) {
        turnover_wait_again(&heap->scheduler->turnover);
    }
    return parked > 0;
}

bool epochs_advance(gc_heap *heap, bool is_awaited) {
    const scheduler_state *const scheduler = heap->scheduler;
    const epoch_state *const epochs = &heap->graph.epochs;
    const bool is_closed = epoch_is_closed(epochs);
    const bool is_due = is_awaited || turnover_timeout(&scheduler->turnover, IN_PASSING) == 0;
    const bool can_end = is_closed && scheduler->roster.lagging == 0;
    if (can_end && !parcels_are_waiting_for(&heap->parcels, epochs->ended + 1)) {
        end_epoch(heap);
    } else if (parcels_are_waiting(&heap->parcels) && (can_end || !is_due)) {
        parcels_apply_next(&heap->parcels);
    } else if (!is_closed) {
        close_epoch(heap);
    } else {
        return turnover_has_waited_enough(&scheduler->turnover, is_awaited) && park_some_lagging(heap);
    }
    return true;
}

static work_units end_holds(gc_heap *heap, work_units budget) {
    work_units done = holds_end_deferred(&heap->graph, budget);
    done += frames_drop_ended(&heap->frames, &heap->graph, excess(budget, done));
    meter_record(&heap->graph.meter, WORK_CLEANUP, done);
    return done;
}

void epochs_stop_all(gc_heap *heap, checkpoint_kind kind) {
    roster_state *const roster = &heap->scheduler->roster;
    roster_stop_all(roster);
    handles_drop_posted(&heap->handles, &heap->graph, WORK_UNBOUNDED);
    /* A checkpoint moves a member that lags to the back of the list, where it must not be met again. */
    member_state *next = member_at(roster->active.first);
    for (size_t left = roster->active_count; left > 0; left--) {
        member_state *const member = next;
        next = member_at(member->in_roster.next);
        checkpoint_take_for(heap, member, kind);
    }
    parcels_apply_all(&heap->parcels);
    if (epoch_is_closed(&heap->graph.epochs)) {
        end_epoch(heap);
    }
    open_next(heap);
    while (roster->lagging > 0) {
        roster_note_checkpoint(roster, member_at(roster->active.first));
    }
    end_epoch(heap);
    end_holds(heap, WORK_UNBOUNDED);
}

void epochs_step_aside(gc_heap *heap, bool waits) {
    roster_state *const roster = &heap->scheduler->roster;
    assert(!heap->scheduler->pause.is_open);
    if (!waits && !lock_is_wanted(&roster->lock)) {
        return;
    }
    member_state *const caller = mutator_act_for(&heap->mutator, NULL);
    const uint64_t times_taken = lock_times_taken(&roster->lock);
    lock_give(&roster->lock);
    if (waits) {
        doze(doze_length);
    }
    lock_let_waiter_in(&roster->lock, times_taken);
    lock_take(&roster->lock);
    mutator_act_for(&heap->mutator, caller);
    if (!caller) {
        return;
    }
    mutator_note_destroyed_by(&heap->mutator, caller);
    if (caller->epoch != heap->graph.epochs.open) {
        checkpoint_take(heap, CAUSE_EPOCH);
    }
}

void epochs_await_end(gc_heap *heap) {
    pause_state *const pause = &heap->scheduler->pause;
    for (const epoch_number awaited = heap->graph.epochs.open; heap->graph.epochs.ended < awaited;) {
        pause_begin(pause);
        const bool has_advanced = epochs_advance(heap, true);
        pause_end(pause);
        epochs_step_aside(heap, !has_advanced);
    }
}

/* Other threads tell of what they have let go of only after the first epoch is closed, so it goes with the
 * second. */
void epochs_synchronize(gc_heap *heap) {
    const scheduler_state *const scheduler = heap->scheduler;
    for (size_t left = heap->handles.count; left > 0 && handles_are_posted(&heap->handles);) {
        left = excess(left,
                      handles_drop_posted(&heap->handles, &heap->graph, scheduler->due.step) / COST_RECORD);
        epochs_step_aside(heap, false);
    }
    epochs_await_end(heap);
    epochs_await_end(heap);
    const epoch_number settled = heap->graph.epochs.ended;
    for (const deferred_segment *due; ((due = deferred_due(&heap->graph.epochs)) && due->epoch <= settled) ||
                                      (heap->frames.ending && heap->frames.ending->ends_with <= settled);) {
        end_holds(heap, scheduler->due.step);
        epochs_step_aside(heap, false);
    }
}
