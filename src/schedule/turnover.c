#include "schedule/turnover.h"

/* These two are for each active thread. What two epochs keep then still fits in the processors' caches. */
static const size_t weight_per_epoch = 128 * KIB;
/* Threads that promote nothing still need an epoch now and then, for what sleeping ones have left. */
static const size_t allocation_per_epoch = 8 * MIB;
/* A thread that has lost its core in a call holds an epoch up for milliseconds, so this is generous. */
static const size_t stalled_weight = 2 * MIB;
/* Parking costs a thread its cells, so it is not done to one that is merely between two calls. */
static const nanoseconds usual_wait = MILLISECOND;
static const nanoseconds awaited_wait = 50 * MICROSECOND;

enum {
    /* A hold that has gone may be the last on at least the smallest cell. */
    WEIGHT_OF_HOLD = 2 * GRANULE_SIZE,
    /* With time to spare an epoch is closed for any hold at all, but no more often than this. */
    SPARE_TIME_MS = 10
};

void turnover_init(turnover_state *turnover, const ledger_state *ledger, const roster_state *roster) {
    turnover->heap = ledger->heap;
    turnover->ledger = ledger;
    turnover->roster = roster;
}

static uint64_t weight(const turnover_state *turnover) {
    const epoch_state *const epochs = &turnover->heap->graph.epochs;
    return epochs->promoted_bytes + epochs->deferred_decrements * WEIGHT_OF_HOLD;
}

static size_t extra_bytes(const turnover_state *turnover) {
    const space_state *const space = &turnover->heap->graph.space;
    return space_side_bytes(space) + space->pages.external_bytes;
}

static uint64_t weight_since_close(const turnover_state *turnover) {
    return weight(turnover) - turnover->weight_at_close +
           excess(extra_bytes(turnover), turnover->extra_bytes_at_close);
}

void turnover_note_close(turnover_state *turnover) {
    turnover->extra_bytes_at_close = extra_bytes(turnover);
    turnover->closed_at = turnover->waiting_since = clock_now();
    turnover->weight_at_close = weight(turnover);
    turnover->snapshots_at_close = turnover->heap->graph.marks.snapshots;
    turnover->allocated_at_close = turnover->ledger->allocated;
}

void turnover_wait_again(turnover_state *turnover) {
    turnover->waiting_since = clock_now();
}

/* A test that chooses the order of threads must not depend on the clock. */
bool turnover_has_waited_enough(const turnover_state *turnover, bool is_awaited) {
    return is_interleaved()
               ? is_awaited || interleaved_wait_is_over
               : clock_now() - turnover->waiting_since >= (is_awaited ? awaited_wait : usual_wait);
}

static bool open_epoch_has_holds(const gc_heap *heap) {
    const deferred_segment *const newest = deferred_segment_at(heap->graph.epochs.deferred.last);
    const epoch_number open = heap->graph.epochs.open;
    return (newest && newest->epoch == open) ||
           (heap->frames.ending && heap->frames.last_ending->ends_with == open);
}

bool turnover_is_heavy(const turnover_state *turnover) {
    return weight_since_close(turnover) >= turnover->roster->active_count * weight_per_epoch &&
           !epoch_is_closed(&turnover->heap->graph.epochs) && open_epoch_has_holds(turnover->heap);
}

static int milliseconds_until(const turnover_state *turnover, unsigned after_close_ms) {
    return is_interleaved() ? 0
                            : (int)excess(after_close_ms, (clock_now() - turnover->closed_at) / MILLISECOND);
}

int turnover_timeout(const turnover_state *turnover, worker who) {
    const gc_heap *const heap = turnover->heap;
    const size_t active = turnover->roster->active_count;
    if (epoch_is_closed(&heap->graph.epochs)) {
        return turnover->roster->lagging == 0 || turnover_has_waited_enough(turnover, false) ? 0 : 1;
    }
    const bool has_holds = open_epoch_has_holds(heap);
    const bool has_others = active > (heap->mutator.caller != NULL);

    const bool is_long =
        option_of(heap, GC_OPT_AUTO) &&
        turnover->ledger->allocated - turnover->allocated_at_close >= active * allocation_per_epoch;
    /* Deferred holds are roots, so without this one major after another could keep the same garbage. */
    const bool has_outlasted_major = has_holds && option_of(heap, GC_OPT_AUTO) &&
                                     heap->graph.marks.snapshots != turnover->snapshots_at_close;
    if (!epochs_have_every_hold(&heap->graph.epochs) || turnover_is_heavy(turnover) || has_outlasted_major ||
        ((has_holds || has_others) && is_long)) {
        return 0;
    }
    if (has_holds && who != IN_PASSING) {
        return has_others ? milliseconds_until(turnover, SPARE_TIME_MS) : 0;
    }
    return has_others && who == IN_BACKGROUND ? milliseconds_until(turnover, BACKGROUND_TICK_MS) : -1;
}

bool turnover_is_stalled(const turnover_state *turnover) {
    return turnover->roster->lagging > 0 &&
           weight_since_close(turnover) >= stalled_weight + turnover->roster->active_count * weight_per_epoch;
}
