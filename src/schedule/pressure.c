#include "schedule/pressure.h"

#include "collect/heap.h"

void pressure_init(pressure_state *pressure, gc_heap *heap) {
    pressure->heap = heap;
}

static void give_verdict(pressure_state *pressure, size_t bytes) {
    pressure->verdict = bytes;
    finalizers_request_pressure_call(&pressure->heap->finalizers, bytes > 0 ? pressure->errand : NULL);
}

void pressure_set_handler(pressure_state *pressure, pressure_handler handler, void *context,
                          pressure_callback errand) {
    pressure->handler = handler;
    pressure->context = context;
    pressure->errand = errand;
    pressure->wants_verdict = true;
    give_verdict(pressure, handler ? pressure->verdict : 0);
}

void pressure_note_options(pressure_state *pressure) {
    pressure->wants_verdict = true;
}

size_t bytes_needed(gc_heap *heap) {
    const space_state *const space = &heap->graph.space;
    return excess(pages_limited_in_use(&space->pages),
                  space->free_cell_bytes + nursery_free_bytes(nursery_of(heap)));
}

static size_t excess_now(const pressure_state *pressure) {
    gc_heap *const heap = pressure->heap;
    const size_t limit = (size_t)option_of(heap, GC_OPT_SOFT_LIMIT);
    const bool may_be_over = limit && pages_limited_in_use(&heap->graph.space.pages) > limit;
    return pressure->handler && may_be_over ? excess(bytes_needed(heap), limit) : 0;
}

/* For a collection that begins now. The phase is out of date if longjmp or an exception left the handler. */
static bool collection_counts(const pressure_state *pressure) {
    const finalizer_state *const finalizers = &pressure->heap->finalizers;
    return pressure->phase != RELIEF_SETTLING &&
           !(pressure->phase == RELIEF_RUNNING && finalizer_is_running(finalizers)) &&
           (finalizers->waiting == 0 || finalizers->runs >= pressure->awaited_runs);
}

static void judge(pressure_state *pressure, size_t doubtful) {
    const finalizer_state *const finalizers = &pressure->heap->finalizers;
    const size_t over = excess(excess_now(pressure), doubtful);
    const bool awaits = over > 0 && pressure->may_await_finalizers && finalizers->waiting > 0;
    pressure->awaited_runs = awaits ? finalizers->runs + finalizers->waiting : 0;
    pressure->may_await_finalizers = false;
    pressure->wants_verdict = awaits;
    give_verdict(pressure, awaits ? 0 : over);
}

/* With no suspect and no cleanup left, a major would find nothing more. */
void pressure_after_minor(pressure_state *pressure) {
    const gc_heap *const heap = pressure->heap;
    if (pressure->handler && !graph_has_suspects(&heap->graph) && !cleanup_is_waiting(heap) &&
        heap->finalizers.waiting == 0 && !major_is_under_way(&heap->graph.marks) &&
        collection_counts(pressure)) {
        judge(pressure, 0);
    }
}

void pressure_major_started(pressure_state *pressure) {
    pressure->major_counts = collection_counts(pressure);
}

void pressure_major_ended(pressure_state *pressure, size_t doubtful) {
    if (pressure->major_counts) {
        judge(pressure, doubtful);
    }
}

/* What has been allocated since the verdict may be garbage, so the excess can only have fallen. */
size_t pressure_take_verdict(pressure_state *pressure) {
    const size_t over = min_size(pressure->verdict, excess_now(pressure));
    give_verdict(pressure, 0);
    return over;
}

void pressure_enter_phase(pressure_state *pressure, relief_phase phase) {
    pressure->phase = phase;
    pressure->major_counts = false;
    pressure->may_await_finalizers = true;
}

/* The thread that was to end the phase may be gone. What its handler has dropped is then known already. */
void pressure_note_fork(pressure_state *pressure) {
    if (pressure->phase == RELIEF_SETTLING || !finalizer_is_running(&pressure->heap->finalizers)) {
        pressure->phase = RELIEF_NONE;
    }
}

bool pressure_awaits_collection(const pressure_state *pressure) {
    return pressure->wants_verdict && pressure->verdict == 0 && excess_now(pressure) > 0;
}
