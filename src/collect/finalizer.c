#include "collect/finalizer.h"

#include "collect/promote.h"
#include "graph/count.h"
#include "graph/payload.h"
#include "graph/scope.h"

#include <errno.h>

enum {
    BATCH_MIN = 64,
    /* What a major has found keeps its memory until the last of its finalizers has run, and new garbage is
     * made all that time. At this rate the new garbage is a quarter of the old. */
    RUNS_PER_ARMING = 4,
    LATER_ARMINGS_MAX = 1024
};

finalizer_record *finalizer_of(const collector *gc, const node *object) {
    if (!node_has(object, NODE_FINALIZER)) {
        return NULL;
    }
    return table_get(&gc->finalizers.records, node_key(&gc->world, object)).pointer;
}

static bool arm(collector *gc, node *object, gc_finalizer function) {
    finalizer_state *const state = &gc->finalizers;
    space *const memory = &gc->world.memory;
    finalizer_record *const record = space_alloc(memory, sizeof *record);
    table_value *const slot =
        record ? table_insert(memory, &state->records, node_key(&gc->world, object)) : NULL;
    if (!slot) {
        space_free(memory, record, sizeof *record);
        return false;
    }
    slot->pointer = record;
    charge_side_record(gc, object, COST_TABLE);
    *record = (finalizer_record){
        .object = object, .function = function, .arming = ++state->armings, .young = !node_is_old(object)};
    record->armed_by_finalizer = state->running_stack != NULL;
    object->state |= NODE_FINALIZER;
    list_push_front(&state->armed, &record->link);
    if (record->young) {
        list_push_front(&state->young, &record->in_young);
    }
    /* If a batch could lengthen the next, batches would grow without end. */
    state->extra_batch += record->armed_by_finalizer ? 0 : RUNS_PER_ARMING;
    return true;
}

void finalizer_leave_young(collector *gc, finalizer_record *record) {
    if (record->young) {
        list_remove(&gc->finalizers.young, &record->in_young);
        record->young = false;
    }
}

static void discard(collector *gc, finalizer_record *record) {
    finalizer_state *const state = &gc->finalizers;
    if (record->waiting) {
        const bool is_found = record->found_in_round > state->round;
        list_remove(is_found ? &state->found : &state->ready, &record->link);
        state->waiting_for_major -= is_found;
        state->waiting--;
        state->may_shelter_garbage &= state->waiting > 0;
        state->waiting_for_program -= !record->armed_by_finalizer;
        count_down(&gc->world, record->object);
    } else {
        list_remove(&state->armed, &record->link);
        finalizer_leave_young(gc, record);
    }
    table_remove(&gc->world.memory, &state->records, node_key(&gc->world, record->object));
    node_clear(record->object, NODE_FINALIZER);
    space_free(&gc->world.memory, record, sizeof *record);
}

/* As in Lua, replacing the function is no new arming: the record keeps its place. */
bool finalizer_set(collector *gc, node *object, gc_finalizer function) {
    finalizer_record *const record = finalizer_of(gc, object);
    if (!record) {
        return !function || gc->finalizers.closed || arm(gc, object, function);
    }
    if (function) {
        record->function = function;
    } else {
        discard(gc, record);
    }
    return true;
}

static void start_waiting(collector *gc, finalizer_record *record, list *queue) {
    list_remove(&gc->finalizers.armed, &record->link);
    finalizer_leave_young(gc, record);
    list_push_front(queue, &record->link);
    record->waiting = true;
    gc->finalizers.waiting++;
    gc->finalizers.waiting_for_program += !record->armed_by_finalizer;
    count_up(&gc->world, record->object);
}

void finalizer_add_to_batch(collector *gc, finalizer_record *record) {
    finalizer_state *const state = &gc->finalizers;
    state->batch_is_unsorted |=
        state->batch.first && finalizer_at(state->batch.first)->arming < record->arming;
    start_waiting(gc, record, &state->batch);
}

/* A radix sort, oldest arming first, by the low bit upward. It needs no memory. */
static void sort_batch(finalizer_state *state) {
    uint64_t oldest = UINT64_MAX;
    uint64_t newest = 0;
    for (list_link *link = state->batch.first; link; link = link->next) {
        oldest = min_size(oldest, finalizer_at(link)->arming);
        newest = max_size(newest, finalizer_at(link)->arming);
    }
    enum { DIGIT_BITS = 6, DIGITS = 1 << DIGIT_BITS };
    for (unsigned shift = 0; shift <= highest_bit(newest - oldest); shift += DIGIT_BITS) {
        list by_digit[DIGITS] = {{0}};
        while (state->batch.first) {
            list_link *const link = state->batch.first;
            list_remove(&state->batch, link);
            list_push_back(&by_digit[((finalizer_at(link)->arming - oldest) >> shift) % DIGITS], link);
        }
        for (size_t digit = DIGITS; digit-- > 0;) {
            list_splice_front(&state->batch, &by_digit[digit]);
        }
    }
}

void finalizers_note_partial_trial(collector *gc) {
    gc->finalizers.may_shelter_garbage = true;
}

void finalizers_release_batch(collector *gc) {
    finalizer_state *const state = &gc->finalizers;
    if (state->batch_is_unsorted) {
        sort_batch(state);
        state->batch_is_unsorted = false;
    }
    list_splice_front(&state->ready, &state->batch);
}

work_units finalizers_find_unmarked(collector *gc, work_units budget) {
    work_units done = 0;
    for (list_link *link; done < budget && (link = list_advance(&gc->finalizers.armed)); done += COST_TABLE) {
        finalizer_record *const record = finalizer_at(link);
        if (!major_keeps(record->object)) {
            record->found_in_round = gc->finalizers.round + 1;
            start_waiting(gc, record, &gc->finalizers.found);
            gc->finalizers.waiting_for_major++;
        }
    }
    return done;
}

void finalizers_release_found(collector *gc) {
    gc->finalizers.may_shelter_garbage |= gc->finalizers.found.first != NULL;
    list_splice_front(&gc->finalizers.ready, &gc->finalizers.found);
    gc->finalizers.waiting_for_major = 0;
    gc->finalizers.round++;
}

void finalizer_stop_running(collector *gc) {
    gc->finalizers.running_stack = NULL;
    guard_set(&gc->world, GUARD_FINALIZING, NULL);
}

typedef struct {
    collector *gc;
    gc_stack *stack;
    size_t depth;
} finalizer_call;

static void end_call(const finalizer_call *call) {
    graph *const world = &call->gc->world;
    stack_switch(world, call->stack);
    while (call->stack->depth > call->depth) {
        scope_leave(world);
    }
    finalizer_stop_running(call->gc);
}

static void run_one(collector *gc, finalizer_record *record) {
    graph *const world = &gc->world;
    node *const object = record->object;
    const gc_finalizer function = record->function;
    const finalizer_call call ON_EXIT(end_call) = {gc, world->stack, world->stack->depth};
    guard_set(world, GUARD_FINALIZING, object);
    discard(gc, record);
    scope_enter(world);
    gc->finalizers.running_stack = call.stack;
    gc->finalizers.running_depth = call.stack->depth;
    gc->finalizers.runs++;
    gc->leave_is_slow = true;

    function(payload_of(world, object));
}

size_t finalizers_run(collector *gc, size_t most) {
    if (gc->finalizers.running_stack) {
        return 0;
    }
    /* Finalizers that arm more and collect could keep the queue from ever emptying. */
    most = min_size(most, gc->finalizers.records.count + LATER_ARMINGS_MAX);
    const int saved_errno = errno;
    size_t ran = 0;
    for (; ran < most && gc->finalizers.ready.last; ran++) {
        run_one(gc, finalizer_at(gc->finalizers.ready.last));
    }
    if (!gc->finalizers.ready.last) {
        gc->finalizers.extra_batch = 0;
    }
    errno = saved_errno;
    return ran;
}

void finalizers_run_some(collector *gc) {
    const size_t most = BATCH_MIN + gc->finalizers.extra_batch;
    gc->finalizers.extra_batch = 0;
    if (finalizers_are_due(gc)) {
        finalizers_run(gc, most);
    }
}

/* Every record is made to wait first, which holds its object: nothing that a finalizer may reach is freed. */
void finalizers_run_all_and_close(collector *gc) {
    finalizer_state *const state = &gc->finalizers;
    state->closed = true;
    while (state->armed.first) {
        start_waiting(gc, finalizer_at(state->armed.first), &state->ready);
    }
    finalizers_run(gc, SIZE_MAX);
}
