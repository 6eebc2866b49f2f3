#include "schedule/explicit.h"

#include "collect/finalizer.h"
#include "collect/freeze.h"
#include "collect/statistics.h"
#include "schedule/due.h"
#include "schedule/pause.h"
#include "schedule/tasks.h"

static void end_and_publish(collector *gc) {
    pause_end(gc);
    statistics_publish(gc);
}

static size_t run_finalizers(collector *gc) {
    const size_t ran = finalizers_are_due(gc) ? finalizers_run(gc, SIZE_MAX) : 0;
    if (ran) {
        statistics_publish(gc);
    }
    return ran;
}

static void collect_whole(collector *gc, cause why) {
    pause_begin(gc);
    task_whole_major(gc, why);
    end_and_publish(gc);
}

void collector_collect(collector *gc) {
    collect_whole(gc, CAUSE_GC_COLLECT);
    run_finalizers(gc);
}

void collector_collect_minor(collector *gc) {
    pause_begin(gc);
    task_chores(gc, WORK_UNBOUNDED);
    task_minor(gc, CAUSE_GC_COLLECT_MINOR, CLEAN_WHAT_IS_OWED);
    task_chores(gc, WORK_UNBOUNDED);
    end_and_publish(gc);
    run_finalizers(gc);
}

void collector_request_major(collector *gc) {
    due_read(gc, 0);
    trigger_request(&gc->scheduler->trigger, CAUSE_REQUESTED);
    due_grant(gc);
}

/* What was just finalized is garbage, and must not be made permanent. */
void collector_freeze(collector *gc) {
    collect_whole(gc, CAUSE_GC_FREEZE);
    if (run_finalizers(gc) > 0) {
        collect_whole(gc, CAUSE_GC_FREEZE);
    }
    collector_trim(gc);
    freeze_all(gc);
}

size_t collector_trim(collector *gc) {
    pause_begin(gc);
    task_chores(gc, WORK_UNBOUNDED);
    const size_t released = retention_release_all(gc);
    end_and_publish(gc);
    return released;
}
