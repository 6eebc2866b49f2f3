#include "threads/epochs.h"

enum {
    /* A checkpoint may take as long as a step, so only this many are made for others in one. */
    PARKED_PER_STEP = 2,
    /* A hold that has gone may be the last on at least the smallest cell. */
    WEIGHT_OF_HOLD = 2 * GRANULE_SIZE,
    /* With time to spare an epoch is closed for any hold at all, but no more often than this. */
    SPARE_TIME_MS = 10,
    /* Threads wait at twice as many. Three epochs of that leave most of the usual 1,024 descriptors free. */
    ARMINGS_PER_EPOCH = 64
};

/* For each active thread. What two epochs keep then still fits in the processors' caches. */
static const size_t weight_per_epoch = 128 * KIB;
/* For each active thread. Threads that promote nothing still need an epoch now and then, for what sleeping
 * ones have left. */
static const size_t allocation_per_epoch = 8 * MIB;
/* A thread that has lost its core in a call holds an epoch up for milliseconds, so this is generous. */
static const size_t stalled_weight = 2 * MIB;
/* Parking costs a thread its cells, so it is not done to one that is merely between two calls. */
static const nanoseconds wait_before_parking = MILLISECOND;
/* Threads that have stopped making calls keep their cells until an epoch parks them, and those that allocate
 * nothing keep what they have dropped in their logs. One comes when the heap
 * has grown by this much, and by weight_per_epoch for each. */
static const size_t growth_per_epoch = MIB;

/* ---- The lock. */

/* A thread runs destructors without the lock, and each of its calls that has the lock needs to know of that.
 */
static void act_for_own_thread(gc_heap *heap, mutator_state *caller) {
    mutator_act_for(&heap->mutator, caller);
    if (caller) {
        guards_note_destroyed(&heap->mutator.guards, caller->guards.destroyed);
    }
}

void threads_lock(gc_heap *heap, thread_state *thread) {
    registry_lock(registry_of(heap));
    act_for_own_thread(heap, thread ? &thread->mutator : NULL);
}

void threads_unlock(gc_heap *heap) {
    thread_state *const thread = thread_of_call(heap);
    if (thread) {
        assert(thread->epoch == heap->graph.epochs.open);
        handshake_acknowledge(&thread->handshake, thread->epoch, registry_of(heap)->fence);
    }
    mutator_act_for(&heap->mutator, NULL);
    finalizers_announce(&heap->finalizers);
    registry_unlock_after_call(registry_of(heap), heap, thread != NULL);
}

void threads_yield_lock(gc_heap *heap, nanoseconds nap) {
    lock_state *const lock = &registry_of(heap)->lock;
    if (!nap && !lock_is_wanted(lock)) {
        return;
    }
    mutator_state *const caller = mutator_act_for(&heap->mutator, NULL);
    const uint64_t times_taken = lock_times_taken(lock);
    lock_give(lock);
    if (nap) {
        doze(nap);
    }
    lock_let_waiter_in(lock, times_taken);
    lock_take(lock);
    act_for_own_thread(heap, caller);
    if (caller && thread_of_call(heap)->epoch != heap->graph.epochs.open) {
        checkpoint_take(heap, CAUSE_EPOCH);
    }
}

/* ---- Checkpoints. */

void checkpoint_take(gc_heap *heap, cause why) {
    thread_tell_all_holds(thread_of_call(heap), why);
    registry_note_checkpoint(registry_of(heap), thread_of_call(heap));
}

/* The thread is active, and is either stopped or the caller. */
static void checkpoint_take_for(gc_heap *heap, thread_state *thread, checkpoint_kind kind) {
    assert(thread == thread_of_call(heap) || handshake_stop_is_requested(&thread->handshake));
    mutator_state *const caller = mutator_act_for(&heap->mutator, &thread->mutator);
    if (kind == KEEPING_ALL) {
        thread_keep_all(thread);
    }
    checkpoint_take(heap, CAUSE_EPOCH);
    lease_end(&thread->mutator.lease, &heap->graph);
    if (kind == THEN_PARK && &thread->mutator != caller) {
        registry_park(registry_of(heap), thread);
    }
    mutator_act_for(&heap->mutator, caller);
}

void checkpoint_force(gc_heap *heap, thread_state *thread) {
    registry_request_stop(registry_of(heap), thread, 1);
    handshake_wait_until_stopped(&thread->handshake);
    checkpoint_take_for(heap, thread, THEN_GO_ON);
}

bool threads_meet_owner(gc_heap *heap, const node *found) {
    const mutator_state *const caller = heap->mutator.caller;
    const uint32_t state = caller && found ? node_state_acquire(found) : NODE_OLD;
    if ((state & NODE_OLD) || node_is_dead(found) || node_is_owned(found) || mutator_may_use(caller, state)) {
        return false;
    }
    thread_state *const owner = registry_owner_of(registry_of(heap), state);
    if (owner) {
        checkpoint_force(heap, owner);
    }
    return true;
}

/* Its user may park it, and another thread take it, before that user has stopped. */
void threads_claim_stack(gc_heap *heap, gc_stack *stack) {
    stack_state *const stacks = &heap->mutator.stacks;
    for (stack_state *other; is_shared(heap) && (other = stack_claim(stacks, stack)) && other != stacks;) {
        thread_state *const user = CONTAINER_OF(other, thread_state, mutator.stacks);
        if (!thread_is_parked(user)) {
            checkpoint_force(heap, user);
        }
        mutator_state *const caller = mutator_act_for(&heap->mutator, &user->mutator);
        if (stacks->current == stack) {
            stack_switch(stacks, stacks->own);
        }
        mutator_act_for(&heap->mutator, caller);
    }
}

void threads_claim_local(gc_heap *heap, const void *field) {
    mutator_state *const caller = heap->mutator.caller;
    root_state *const borrower = caller ? fields_borrower_of(&heap->mutator.fields, field) : NULL;
    if (borrower && borrower != &caller->roots) {
        thread_state *const user = CONTAINER_OF(borrower, thread_state, mutator.roots);
        checkpoint_force(heap, user);
        fields_give_back(&user->mutator.fields);
    } else if (caller) {
        fields_lend_locals(&heap->mutator.fields, &heap->mutator.roots, field, &caller->fields,
                           &caller->roots);
    }
}

static node *find_move_among(const space_state *space, const list *threads, const void *address) {
    node *found = NULL;
    for (list_link *link = threads->first; link && !found; link = link->next) {
        found = moves_find(&thread_at(link)->mutator.moves, space, address);
    }
    return found;
}

node *threads_find_move(gc_heap *heap, const void *address) {
    registry_state *const registry = registry_of(heap);
    if (!is_shared(heap)) {
        return NULL;
    }
    registry_stop_all(registry);
    node *const found = find_move_among(&heap->graph.space, &registry->active, address);
    return found ? found : find_move_among(&heap->graph.space, &registry->parked, address);
}

/* ---- When an epoch is closed. */

/* Whether the open epoch weighs as much as the active threads may put into one, and `more`. */
static bool weighs(const gc_heap *heap, size_t more) {
    const threads_state *const threads = heap->threads;
    const epoch_state *const epochs = &heap->graph.epochs;
    /* An object with a finalizer waits for epochs before that runs, and again after. */
    const size_t per_thread = threads->armings > 0 ? weight_per_epoch / 2 : weight_per_epoch;
    return epochs->promoted_bytes - threads->promoted_at_close +
               (epochs->deferred_decrements - threads->deferred_at_close) *
                   max_size(threads->dropped_bytes, WEIGHT_OF_HOLD) +
               threads->external_bytes +
               excess(space_side_bytes(&heap->graph.space), threads->side_bytes_at_close) >=
           min_size(threads->registry.active_count * per_thread, threads->leeway) +
               min_size(more, threads->leeway);
}

/* What is reserved also waits for the end of another epoch. */
static bool open_epoch_has_holds(const gc_heap *heap) {
    const deferred_segment *const newest = deferred_segment_at(heap->graph.epochs.deferred.last);
    const epoch_number open = heap->graph.epochs.open;
    return (newest && newest->epoch == open) || heap->graph.epochs.is_reserved ||
           (heap->frames.ending && heap->frames.last_ending->ends_with == open);
}

bool epochs_are_heavy(const gc_heap *heap) {
    const bool has_many_armings = heap->threads->armings >= ARMINGS_PER_EPOCH;
    return (weighs(heap, 0) || has_many_armings) && !epoch_is_closed(&heap->graph.epochs) &&
           (open_epoch_has_holds(heap) || (has_many_armings && threads_others_are_active(heap)));
}

bool epochs_are_stalled(const gc_heap *heap) {
    return registry_of(heap)->lagging > 0 &&
           (weighs(heap, stalled_weight) || heap->threads->armings >= 2 * (size_t)ARMINGS_PER_EPOCH);
}

/* A test that chooses the order of threads must not depend on the clock. */
static bool has_waited_enough(const threads_state *threads, bool is_awaited) {
    return is_interleaved()
               ? is_awaited || interleaved_wait_is_over
               : clock_now() - threads->waiting_since >= (is_awaited ? SHORT_NAP : wait_before_parking);
}

static int milliseconds_until(const threads_state *threads, unsigned after_close_ms) {
    return is_interleaved() ? 0
                            : (int)excess(after_close_ms, (clock_now() - threads->closed_at) / MILLISECOND);
}

int epochs_timeout(const gc_heap *heap, epoch_eagerness eagerness) {
    const threads_state *const threads = heap->threads;
    if (!is_shared(heap)) {
        return -1;
    }
    if (epoch_is_closed(&heap->graph.epochs)) {
        return threads->registry.lagging == 0 || has_waited_enough(threads, false) ? 0 : 1;
    }
    const bool has_holds = open_epoch_has_holds(heap);
    const bool has_others = threads_others_are_active(heap);
    const bool is_long = statistics_allocated(heap) - threads->allocated_at_close >=
                         threads->registry.active_count * allocation_per_epoch;
    const bool has_grown =
        excess(pages_limited_in_use(&heap->graph.space.pages), threads->least_in_use) >=
        min_size(threads->registry.active_count * weight_per_epoch + growth_per_epoch, 2 * threads->leeway);
    /* Deferred decrements are roots, so without this one major after another could keep the same garbage. */
    const bool has_outlasted_major = has_holds && heap->graph.marks.snapshots != threads->snapshots_at_close;
    if (!epochs_have_every_hold(&heap->graph.epochs) || epoch_is_awaited(&heap->graph.epochs) ||
        epochs_are_heavy(heap) ||
        (option_of(heap, GC_OPT_AUTO) &&
         (has_outlasted_major || ((has_holds || has_others) && (is_long || has_grown))))) {
        return 0;
    }
    if (has_holds && eagerness >= FOR_ANY_HOLD) {
        return has_others ? milliseconds_until(threads, SPARE_TIME_MS) : 0;
    }
    return has_others && eagerness == FOR_ANY_THREAD ? milliseconds_until(threads, BACKGROUND_TICK_MS) : -1;
}

/* ---- Closing and ending. */

/* A thread without the lock may still be reading a chunk that has just become empty, so freeing one waits for
 * an epoch too. */
static void tell_runs_of_epoch(graph_state *graph) {
    runs_set_clock(&graph->space.pages.runs, graph->epochs.open, graph->epochs.ended);
}

static void open_next(gc_heap *heap) {
    threads_state *const threads = heap->threads;
    epoch_open_next(&heap->graph.epochs);
    registry_note_closed_epoch(&threads->registry);
    threads->closed_at = threads->waiting_since = clock_now();
    threads->bytes_per_hold =
        (heap->graph.epochs.promoted_bytes - threads->promoted_at_close) /
        max_size(heap->graph.epochs.deferred_decrements - threads->deferred_at_close, 1);
    threads->promoted_at_close = heap->graph.epochs.promoted_bytes;
    threads->deferred_at_close = heap->graph.epochs.deferred_decrements;
    threads->allocated_at_close = statistics_allocated(heap);
    threads->side_bytes_at_close = space_side_bytes(&heap->graph.space);
    threads->least_in_use = pages_limited_in_use(&heap->graph.space.pages);
    threads->external_bytes = threads->armings = 0;
    threads->snapshots_at_close = heap->graph.marks.snapshots;
    tell_runs_of_epoch(&heap->graph);
    interleave();
}

/* The caller makes no call between its checkpoint and the closing, so the checkpoint may come first. The
 * holds that it has lost then belong to this epoch and not to the next. */
static void close_epoch(gc_heap *heap) {
    thread_state *const caller = thread_of_call(heap);
    if (caller) {
        checkpoint_take(heap, CAUSE_EPOCH);
    }
    open_next(heap);
    if (caller) {
        registry_note_checkpoint(registry_of(heap), caller);
    }
}

static void end_epoch(gc_heap *heap) {
    assert(registry_of(heap)->lagging == 0);
    epoch_end(&heap->graph.epochs);
    tell_runs_of_epoch(&heap->graph);
}

static bool park_some_lagging(gc_heap *heap) {
    registry_state *const registry = registry_of(heap);
    registry_request_stop_of_lagging(registry);
    size_t parked = 0;
    for (thread_state *next = thread_at(registry->active.first);
         next && thread_lags(next) && parked < PARKED_PER_STEP;) {
        thread_state *const thread = next;
        next = thread_at(thread->in_registry.next);
        if (handshake_is_stopped(&thread->handshake)) {
            checkpoint_take_for(heap, thread, THEN_PARK);
            parked++;
        }
    }
    if (parked == 0) {
        heap->threads->waiting_since = clock_now();
    }
    return parked > 0;
}

bool epochs_advance(gc_heap *heap, bool is_awaited) {
    if (!epoch_is_closed(&heap->graph.epochs)) {
        close_epoch(heap);
    } else if (registry_of(heap)->lagging == 0) {
        end_epoch(heap);
    } else {
        return has_waited_enough(heap->threads, is_awaited) && park_some_lagging(heap);
    }
    return true;
}

void epochs_release_reserve(gc_heap *heap) {
    epoch_reserve_ended(&heap->graph.epochs, false);
    if (thread_of_call(heap)) {
        thread_hand_over(thread_of_call(heap));
    }
}

void epochs_end_holds(gc_heap *heap, work_units budget) {
    work_units done = holds_end_deferred(&heap->graph, budget);
    done += frames_drop_ended(&heap->frames, &heap->graph, excess(budget, done));
    meter_record(&heap->graph.meter, WORK_CLEANUP, done);
}

void epochs_stop_all(gc_heap *heap, checkpoint_kind kind) {
    registry_state *const registry = registry_of(heap);
    if (!is_shared(heap)) {
        return;
    }
    registry_stop_all(registry);
    handles_drop_posted(&heap->handles, &heap->graph, WORK_UNBOUNDED);
    /* A checkpoint moves a thread that lags to the back of the list, where it must not be met again. */
    thread_state *next = thread_at(registry->active.first);
    for (size_t left = registry->active_count; left > 0; left--) {
        thread_state *const thread = next;
        next = thread_at(thread->in_registry.next);
        checkpoint_take_for(heap, thread, kind);
    }
    if (epoch_is_closed(&heap->graph.epochs)) {
        end_epoch(heap);
    }
    open_next(heap);
    while (registry->lagging > 0) {
        registry_note_checkpoint(registry, thread_at(registry->active.first));
    }
    end_epoch(heap);
    epochs_end_holds(heap, WORK_UNBOUNDED);
}
