#include "schedule/pause.h"

void pause_init(pause_state *pause, due_state *due) {
    pause->due = due;
}

void pause_observe(pause_state *pause, collection_observer observer) {
    pause->observer = observer;
}

void pause_begin(pause_state *pause) {
    assert(!stores_are_waiting(&pause->due->heap->mutator.stores));
    due_read(pause->due, 0);
    pause->is_open = true;
    pause->started = clock_now();
    pause->work_at_start = total_work_done(pause->due->heap);
    pause->uncounted_work = 0;
}

void pause_end(pause_state *pause) {
    due_state *const due = pause->due;
    ledger_excuse_collector(due->ledger);
    due_read(due, 0);
    /* What the library's thread does holds up no call. */
    if (!is_shared(due->heap) || due->heap->mutator.caller) {
        statistics_add_pause(due->statistics, clock_now() - pause->started);
    }
    pause->is_open = false;
    due_grant(due);
}

static work_units work_spent(const pause_state *pause) {
    return total_work_done(pause->due->heap) - pause->work_at_start + pause->uncounted_work;
}

bool pause_has_room(const pause_state *pause) {
    return work_spent(pause) < pause->due->slice / 4 * 3;
}

/* A call may do two slices, and tasks get one and a half. The rest is for the step that crosses a budget, and
 * for the call's own flush of the link cache or packing of its stack. */
work_units pause_room(const pause_state *pause) {
    assert(pause->is_open);
    const work_units slice = pause->due->slice;
    return min_size(pause->due->step, excess(slice + slice / 2, work_spent(pause)));
}

void pause_allow_for(pause_state *pause, work_units uncounted_work) {
    pause->uncounted_work += uncounted_work;
}

static collection_record *record_of(pause_state *pause, bool is_major) {
    return is_major ? &pause->major : &pause->minor;
}

void pause_open_collection(pause_state *pause, bool is_major, cause why) {
    if (pause->observer.before) {
        pause->observer.before(pause->due->heap);
    }
    pause_open_record(pause, is_major, why);
}

void pause_open_record(pause_state *pause, bool is_major, cause why) {
    const gc_heap *const heap = pause->due->heap;
    /* A major is always measured, because an observer may be turned on in the middle of it. */
    const bool measures = is_major || pause->observer.after;
    *record_of(pause, is_major) = (collection_record){.is_major = is_major,
                                                      .why = why,
                                                      .bytes_before = measures ? heap_size_of(heap).bytes : 0,
                                                      .promoted = heap->graph.usage.promoted_objects};
}

nanoseconds pause_begin_stretch(const pause_state *pause) {
    return pause->observer.after ? clock_now() : 0;
}

void pause_end_stretch(pause_state *pause, bool is_major, nanoseconds started) {
    collection_record *const record = record_of(pause, is_major);
    record->slices++;
    record->pause_ns = max_size(record->pause_ns, pause_begin_stretch(pause) - started);
}

void pause_close_collection(pause_state *pause, bool is_major) {
    const gc_heap *const heap = pause->due->heap;
    collection_record *const record = record_of(pause, is_major);
    record->number = statistics_add_collection(pause->due->statistics, is_major);
    if (pause->observer.after) {
        record->bytes_after = heap_size_of(heap).bytes;
        record->promoted = heap->graph.usage.promoted_objects - record->promoted;
        pause->observer.after(pause->observer.context, heap, record);
    }
}
