#include "schedule/pause.h"

#include "collect/statistics.h"
#include "graph/usage.h"
#include "schedule/due.h"

void pause_begin(collector *gc) {
    pause_state *const pause = &gc->scheduler->pause;
    due_read(gc, 0);
    pause->started = clock_now();
    pause->work_at_start = statistics_total_work(gc);
    pause->uncounted_work = 0;
}

void pause_end(collector *gc) {
    ledger_excuse_collector(&gc->scheduler->accounts, &gc->world);
    due_read(gc, 0);
    statistics_add_pause(gc, clock_now() - gc->scheduler->pause.started);
    due_grant(gc);
}

/* A call may do two slices. The last half is for the step that crosses a budget, and for the call's own flush
 * of the link cache or packing of its scopes. */
work_units pause_room(const collector *gc) {
    const scheduler *const self = gc->scheduler;
    const work_units spent =
        statistics_total_work(gc) - self->pause.work_at_start + self->pause.uncounted_work;
    return min_size(self->due.slice, excess(self->due.slice + self->due.slice / 2, spent));
}

void pause_allow_for(collector *gc, work_units uncounted_work) {
    gc->scheduler->pause.uncounted_work += uncounted_work;
}

collection_record pause_open_record(collector *gc, cause why, bool is_major) {
    if (gc->before_collection) {
        gc->before_collection(gc);
    }
    /* An observer may be turned on in the middle of a major. */
    return (collection_record){.is_major = is_major,
                               .cause = cause_name(why),
                               .bytes_before =
                                   is_major || gc->after_collection ? usage_total(&gc->world).bytes : 0,
                               .promoted = gc->totals.promoted_objects};
}

nanoseconds pause_begin_stretch(const collector *gc) {
    return gc->after_collection ? clock_now() : 0;
}

void pause_end_stretch(const collector *gc, collection_record *record, nanoseconds started) {
    record->slices++;
    record->pause_ns = max_size(record->pause_ns, pause_begin_stretch(gc) - started);
}

void pause_close_record(collector *gc, collection_record *record) {
    if (gc->after_collection) {
        record->bytes_after = usage_total(&gc->world).bytes;
        record->promoted = gc->totals.promoted_objects - record->promoted;
        gc->after_collection(gc, record);
    }
}
