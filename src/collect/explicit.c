#include "collect/explicit.h"

#include "collect/cycle.h"
#include "collect/finalizer.h"
#include "collect/freeze.h"
#include "collect/pacer.h"
#include "collect/statistics.h"

static nanoseconds begin(collector *gc) {
    pacer_sync(gc);
    return clock_now();
}

static void end(collector *gc, nanoseconds started) {
    statistics_end_pause(gc, started);
    pacer_grant(gc);
    statistics_publish(gc);
}

static size_t run_finalizers(collector *gc) {
    const size_t ran = finalizers_are_due(gc) ? finalizers_run(gc, SIZE_MAX) : 0;
    if (ran) {
        statistics_publish(gc);
    }
    return ran;
}

static void collect_whole(collector *gc, const char *cause) {
    const nanoseconds started = begin(gc);
    cycle_whole_major(gc, cause);
    end(gc, started);
}

void collector_collect(collector *gc) {
    collect_whole(gc, "gc_collect");
    run_finalizers(gc);
}

void collector_collect_minor(collector *gc) {
    const nanoseconds started = begin(gc);
    cycle_minor(gc, "gc_collect_minor", WORK_UNBOUNDED);
    end(gc, started);
    run_finalizers(gc);
}

void collector_request_major(collector *gc) {
    pacer_sync(gc);
    gc->pacer.requested_major = "requested";
}

/* What was just finalized is garbage, and must not be made permanent. */
void collector_freeze(collector *gc) {
    collect_whole(gc, "gc_freeze");
    if (run_finalizers(gc) > 0) {
        collect_whole(gc, "gc_freeze");
    }
    cycle_trim(gc);
    freeze_all(gc);
}

size_t collector_trim(collector *gc) {
    const nanoseconds started = begin(gc);
    cycle_chores(gc, WORK_UNBOUNDED);
    const size_t released = cycle_trim(gc);
    end(gc, started);
    return released;
}
