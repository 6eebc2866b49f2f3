#include "weak/finalizer.h"

#include "mutator/remote.h"
#include "mutator/stack.h"

enum {
    /* A call that runs only some finalizers runs this many, and RUNS_PER_ARMING more for each new arming. */
    RUNS_MIN = 64,
    /* What a major has found keeps its memory until the last of its finalizers has run, and new garbage is
     * made all that time. At this rate the new garbage is a quarter of the old. */
    RUNS_PER_ARMING = 4,
    /* Finalizers that arm more and collect could keep one call going for ever. It stops after this many of
     * those. */
    LATER_ARMINGS_MAX = 1024,
    /* Destructors that set more could keep a heap from ending. It stops after this many rounds of all that
       there are. */
    LAST_ROUNDS_MAX = 16
};

void finalizers_configure(finalizer_state *finalizers, bool run_automatically, bool verifies) {
    finalizers->run_automatically = run_automatically;
    finalizers->marks_slots = verifies;
}

static finalizer_record *record_at(list_link *link) {
    return CONTAINER_OF(link, finalizer_record, link);
}

finalizer_record *finalizer_of(const finalizer_state *finalizers, const graph_state *graph,
                               const node *object) {
    if (!node_has(object, NODE_FINALIZER)) {
        return NULL;
    }
    return table_get(&finalizers->records, node_key(&graph->space, object)).pointer;
}

static bool arm(finalizer_state *finalizers, mutator_state *mutator, node *object, gc_finalizer function) {
    space_state *const space = &mutator->graph->space;
    finalizer_record *const record = space_alloc(space, sizeof *record);
    table_value *const bucket =
        record ? table_insert(space, &finalizers->records, node_key(space, object)) : NULL;
    if (!bucket) {
        space_free(space, record, sizeof *record);
        return false;
    }
    bucket->pointer = record;
    mutator_charge_weak_record(mutator, object, COST_TABLE);
    *record = (finalizer_record){.object = object,
                                 .function = function,
                                 .arming = ++finalizers->armings,
                                 .is_young = !node_is_old(object),
                                 .armed_by_finalizer = finalizer_is_running_here(finalizers, mutator)};
    node_set(object, NODE_FINALIZER);
    list_push_front(&finalizers->armed, &record->link);
    if (record->is_young) {
        list_push_front(&finalizers->young, &record->in_young);
    }
    /* If finalizers could earn runs too, each call would run more of them than the last. */
    finalizers->extra_runs += record->armed_by_finalizer ? 0 : RUNS_PER_ARMING;
    return true;
}

void finalizer_leave_young(finalizer_state *finalizers, finalizer_record *record) {
    if (record->is_young) {
        list_remove(&finalizers->young, &record->in_young);
        record->is_young = false;
    }
}

static void start_waiting(finalizer_state *finalizers, graph_state *graph, finalizer_record *record,
                          list *queue) {
    assert(!record->is_waiting);
    list_remove(&finalizers->armed, &record->link);
    finalizer_leave_young(finalizers, record);
    list_push_front(queue, &record->link);
    record->is_waiting = true;
    finalizers->waiting++;
    finalizers->waiting_for_program += !record->armed_by_finalizer;
    finalizers->waiting_bytes += payload_beyond_cell(&graph->payloads, record->object);
    count_up(graph, record->object);
}

/* No record has its own bytes, so each is taken to have its share. */
static size_t share_of_waiting_bytes(const finalizer_state *finalizers, size_t count) {
    const size_t all = finalizers->waiting + finalizers->destructors.waiting;
    return finalizers->waiting_bytes - finalizers->waiting_bytes / all * (all - count);
}

static void stop_waiting(finalizer_state *finalizers, graph_state *graph, finalizer_record *record) {
    /* A batch is released before the program runs again, so the record is in `found` or `ready`. */
    assert(!finalizers->batch.first);
    const bool is_found = record->found_in_round > finalizers->round;
    list_remove(is_found ? &finalizers->found : &finalizers->ready, &record->link);
    finalizers->waiting_for_major -= is_found;
    finalizers->waiting_bytes -= share_of_waiting_bytes(finalizers, 1);
    finalizers->waiting--;
    finalizers->may_shelter_garbage &= finalizers->waiting > 0;
    finalizers->waiting_for_program -= !record->armed_by_finalizer;
    hold_end(graph, record->object);
}

static void discard(finalizer_state *finalizers, graph_state *graph, finalizer_record *record) {
    space_state *const space = &graph->space;
    if (record->is_waiting) {
        stop_waiting(finalizers, graph, record);
    } else {
        list_remove(&finalizers->armed, &record->link);
        finalizer_leave_young(finalizers, record);
    }
    table_remove(space, &finalizers->records, node_key(space, record->object));
    node_clear(record->object, NODE_FINALIZER);
    space_free(space, record, sizeof *record);
}

/* As in Lua, replacing the function is no new arming: the record keeps its place in the order. */
bool finalizer_set(finalizer_state *finalizers, mutator_state *mutator, node *object, gc_finalizer function) {
    finalizer_record *const record = finalizer_of(finalizers, mutator->graph, object);
    if (!record) {
        return !function || finalizers->are_closed || arm(finalizers, mutator, object, function);
    }
    if (function) {
        record->function = function;
    } else {
        discard(finalizers, mutator->graph, record);
    }
    return true;
}

void finalizer_add_to_batch(finalizer_state *finalizers, graph_state *graph, finalizer_record *record) {
    finalizers->batch_is_unsorted |=
        finalizers->batch.first && record_at(finalizers->batch.first)->arming < record->arming;
    start_waiting(finalizers, graph, record, &finalizers->batch);
}

/* Puts the oldest arming first. It is a radix sort on lists, because that needs no memory. */
static void sort_by_arming(list *records) {
    enum { DIGIT_BITS = 6, DIGITS = 1 << DIGIT_BITS };
    uint64_t oldest = UINT64_MAX;
    uint64_t newest = 0;
    for (list_link *link = records->first; link; link = link->next) {
        oldest = min_size(oldest, record_at(link)->arming);
        newest = max_size(newest, record_at(link)->arming);
    }
    for (unsigned shift = 0; shift <= highest_bit(newest - oldest); shift += DIGIT_BITS) {
        list by_digit[DIGITS] = {{0}};
        while (records->first) {
            list_link *const link = records->first;
            list_remove(records, link);
            list_push_back(&by_digit[((record_at(link)->arming - oldest) >> shift) % DIGITS], link);
        }
        for (size_t digit = DIGITS; digit-- > 0;) {
            list_splice_front(records, &by_digit[digit]);
        }
    }
}

void finalizers_release_batch(finalizer_state *finalizers) {
    if (finalizers->batch_is_unsorted) {
        sort_by_arming(&finalizers->batch);
        finalizers->batch_is_unsorted = false;
    }
    list_splice_front(&finalizers->ready, &finalizers->batch);
}

void finalizers_start_major(finalizer_state *finalizers) {
    assert(!finalizers->batch.first && !finalizers->found.first && !finalizers->young.first);
    finalizers->some_await_major = false;
}

work_units finalizers_find_unmarked(finalizer_state *finalizers, graph_state *graph, work_units budget) {
    work_units done = 0;
    for (list_link *link; done < budget && (link = list_advance(&finalizers->armed)); done += COST_TABLE) {
        finalizer_record *const record = record_at(link);
        if (!major_keeps(record->object)) {
            record->found_in_round = finalizers->round + 1;
            start_waiting(finalizers, graph, record, &finalizers->found);
            finalizers->waiting_for_major++;
        }
    }
    return done;
}

void finalizers_release_found(finalizer_state *finalizers) {
    finalizers->may_shelter_garbage |= finalizers->found.first != NULL;
    list_splice_front(&finalizers->ready, &finalizers->found);
    finalizers->waiting_for_major = 0;
    finalizers->round++;
}

work_units finalizers_shade_next(finalizer_state *finalizers, graph_state *graph) {
    list_link *const link = list_advance(finalizers->ready.cursor ? &finalizers->ready : &finalizers->found);
    if (!link) {
        return 0;
    }
    marks_shade(&graph->marks, record_at(link)->object);
    return COST_CHASED + COST_SHADE;
}

void finalizers_leave_to_runner(finalizer_state *finalizers, const mutator_state *mutator) {
    finalizers->has_been_left_more |= finalizers->run_automatically && finalizer_is_running(finalizers) &&
                                      !finalizer_is_running_here(finalizers, mutator);
}

void finalizer_stop_running(finalizer_state *finalizers, mutator_state *mutator) {
    finalizers->running_stack = NULL;
    destructor_stop_running(&finalizers->destructors, mutator);
    guard_set(&mutator->guards, mutator->graph, GUARD_FINALIZING, NULL);
    moves_leave_finalizer(&mutator_of_call(mutator)->moves, &mutator_of_call(mutator)->nursery);
    cancellation_restore(&finalizers->cancellability);
}

/* What to restore after a finalizer, which may switch stacks, leave scopes open or throw. */
typedef struct {
    finalizer_state *finalizers;
    mutator_state *mutator;
    gc_stack *stack;
    size_t depth;
} finalizer_call;

static void end_call(const finalizer_call *call) {
    if (call->mutator->sharing) {
        call->mutator->sharing->relock(call->mutator->heap);
    }
    stack_switch(&call->mutator->stacks, call->stack);
    while (call->stack->scopes.depth > call->depth) {
        scope_leave(&call->mutator->stacks);
    }
    finalizer_stop_running(call->finalizers, call->mutator);
}

/* Opens a scope for the program's code, and keeps the calls inside it from skipping the checks that it needs.
 */
static finalizer_call begin_call(finalizer_state *finalizers, mutator_state *mutator) {
    gc_stack *const stack = mutator->stacks.current;
    const finalizer_call call = {finalizers, mutator, stack, stack->scopes.depth};
    scope_enter(&mutator->stacks);
    finalizers->running_stack = stack;
    finalizers->running_depth = stack->scopes.depth;
    finalizers->running_for = mutator->caller;
    finalizers->cancellability = cancellation_turn_off();
    moves_enter_finalizer(&mutator_of_call(mutator)->moves);
    finalizers->runs++;
    finalizers->neglected = 0;
    /* Only the checked tier can refuse a gc_leave that would end the finalizer's own scope. */
    budget_check_every_leave(&mutator->budget);
    assert(!stores_are_waiting(&mutator->stores));
    store_buffer_allow(&mutator->stores, 0);
    return call;
}

void finalizers_call_as_one(finalizer_state *finalizers, mutator_state *mutator, gc_finalizer function,
                            void *argument) {
    const finalizer_call call ON_EXIT(end_call) = begin_call(finalizers, mutator);
    if (mutator->sharing) {
        mutator->sharing->unlock();
    }
    function(argument);
}

static void run_pressure_call(finalizer_state *finalizers, const mutator_state *mutator) {
    const pressure_callback callback = finalizers->pressure_call;
    if (callback && !finalizer_is_running(finalizers)) {
        finalizers->pressure_call = NULL;
        callback(mutator->heap);
    }
}

static void run_finalizer(finalizer_state *finalizers, mutator_state *mutator, finalizer_record *record) {
    node *const object = record->object;
    const gc_finalizer function = record->function;
    guard_set(&mutator->guards, mutator->graph, GUARD_FINALIZING, object);
    discard(finalizers, mutator->graph, record);
    finalizers->finalized++;
    finalizers_call_as_one(finalizers, mutator, function, payload_of(&mutator->graph->space, object));
}

static size_t destroy_owned(finalizer_state *finalizers, mutator_state *mutator, size_t most) {
    KEEP_ERRNO;
    const finalizer_call call ON_EXIT(end_call) = begin_call(finalizers, mutator);
    if (mutator->sharing) {
        mutator->sharing->unlock();
    }
    return finalizers->ownership->hooks->destroy_waiting(mutator->heap, most);
}

static size_t destroy_queued(finalizer_state *finalizers, mutator_state *mutator, size_t most) {
    KEEP_ERRNO;
    const size_t bytes = share_of_waiting_bytes(finalizers, min_size(most, finalizers->destructors.waiting));
    const finalizer_call call ON_EXIT(end_call) = begin_call(finalizers, mutator);
    const size_t ran = destructors_run(&finalizers->destructors, mutator, finalizers->marks_slots, most);
    finalizers->waiting_bytes = excess(finalizers->waiting_bytes, bytes);
    return ran;
}

/* An owned object goes first, since it may follow its pointers to others. */
size_t finalizers_run_destructors(finalizer_state *finalizers, mutator_state *mutator, size_t most) {
    if (finalizer_is_running(finalizers) || most == 0) {
        return 0;
    }
    const size_t ran =
        ownership_waiting(finalizers->ownership) > 0 ? destroy_owned(finalizers, mutator, most) : 0;
    return ran + (finalizers->destructors.waiting > 0 && ran < most
                      ? destroy_queued(finalizers, mutator, most - ran)
                      : 0);
}

static size_t run_ready(finalizer_state *finalizers, mutator_state *mutator, size_t most) {
    if (finalizer_is_running(finalizers)) {
        return 0;
    }
    most = min_size(most, finalizers->records.count + LATER_ARMINGS_MAX);
    KEEP_ERRNO;
    size_t ran = 0;
    for (; ran < most && finalizers->ready.last; ran++) {
        run_finalizer(finalizers, mutator, record_at(finalizers->ready.last));
    }
    if (!finalizers->ready.last) {
        finalizers->extra_runs = 0;
    }
    return ran;
}

static size_t run_both(finalizer_state *finalizers, mutator_state *mutator, size_t most) {
    const size_t ran = run_ready(finalizers, mutator, most);
    return ran + finalizers_run_destructors(finalizers, mutator, most - ran);
}

/* Runs what another thread has left to this one; see finalizers_leave_to_runner. */
static void run_what_was_left(finalizer_state *finalizers, mutator_state *mutator) {
    if (finalizers->has_been_left_more && !finalizer_is_running(finalizers)) {
        finalizers->has_been_left_more = false;
        run_both(finalizers, mutator, SIZE_MAX);
    }
}

size_t finalizers_run(finalizer_state *finalizers, mutator_state *mutator, size_t most) {
    const size_t ran = run_both(finalizers, mutator, most);
    run_pressure_call(finalizers, mutator);
    if (most == SIZE_MAX) {
        run_what_was_left(finalizers, mutator);
    }
    return ran;
}

/* Collections find no more destructors than their slices have room for, so all of those run, up to the share.
 * What other threads queue meanwhile is left to them, or one thread might never get back to its own work. */
void finalizers_run_some(finalizer_state *finalizers, mutator_state *mutator, size_t share) {
    const size_t most = min_size(RUNS_MIN + finalizers->extra_runs, max_size(finalizers->waiting, RUNS_MIN));
    finalizers->extra_runs = 0;
    if (finalizers_are_due(finalizers)) {
        run_ready(finalizers, mutator, min_size(most, share));
        finalizers_run_destructors(finalizers, mutator, share);
        run_pressure_call(finalizers, mutator);
        run_what_was_left(finalizers, mutator);
    }
}

/* A program that does run them may still have many waiting after one major, and may be holding a lock that
 * they take. So the armings count too. */
bool finalizers_are_neglected(const finalizer_state *finalizers) {
    enum { NEGLECTED = 10000, NEGLECTED_IF_LARGE = 256 };
    const size_t large_bytes = 256 * MIB;
    return min_size(finalizers->neglected, finalizers_pending(finalizers)) >=
           (finalizers->waiting_bytes >= large_bytes ? NEGLECTED_IF_LARGE : NEGLECTED);
}

void finalizers_announce(finalizer_state *finalizers) {
    const bool has_work =
        finalizers_pending(finalizers) > 0 || finalizers->pressure_call || finalizer_is_running(finalizers);
    if (has_work != finalizers_have_work(finalizers)) {
        atomic_store_explicit(&finalizers->has_work, has_work, memory_order_relaxed);
    }
}

/* All records start to wait before any runs. Each then holds its object, so a finalizer that collects frees
 * nothing that a later one needs. */
void finalizers_run_all_and_close(finalizer_state *finalizers, mutator_state *mutator) {
    finalizers->are_closed = true;
    while (finalizers->armed.first) {
        start_waiting(finalizers, mutator->graph, record_at(finalizers->armed.first), &finalizers->ready);
    }
    run_ready(finalizers, mutator, SIZE_MAX);
    KEEP_ERRNO;
    const finalizer_call call ON_EXIT(end_call) = begin_call(finalizers, mutator);
    if (finalizers->ownership->hooks) {
        finalizers->ownership->hooks->destroy_living(mutator->heap);
    }
    for (size_t round = 0, ran = 1; round < LAST_ROUNDS_MAX && ran > 0; round++) {
        ran = destructors_run_living(mutator, finalizers->marks_slots);
        ran += destructors_run(&finalizers->destructors, mutator, finalizers->marks_slots, SIZE_MAX);
    }
}
