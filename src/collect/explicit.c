#include "collect/explicit.h"

#include "collect/cycle.h"
#include "collect/finalizer.h"
#include "collect/freeze.h"
#include "collect/minor.h"
#include "collect/pacer.h"
#include "collect/statistics.h"
#include "graph/link_cache.h"
#include "memory/release.h"

bool collector_init(collector *gc, arena from) {
    id_stack_init(&gc->wide_nodes);
    gc->pacer.major_started = gc->pacer.major_ended = clock_now();
    return graph_init(&gc->world, from);
}

void collector_configure(collector *gc, const settings *options) {
    graph *const world = &gc->world;
    pacer_sync(gc);
    link_cache_flush(world);
    if (options->value[GC_OPT_MODE] == GC_INCREMENTAL && !is_incremental(gc)) {
        const nanoseconds started = clock_now();
        minor_keep_all(gc);
        if (gc->world.usage.objects > 0) {
            statistics_end_pause(gc, started);
        }
    }
    gc->options = *options;
    gc->labels = option_of(gc, GC_OPT_LABELS) || option_of(gc, GC_OPT_VERIFY);
    world->cache_end = world->link_cache + (option_of(gc, GC_OPT_VERIFY) ? 0 : LINK_CACHE_LENGTH);
    world->errors.abort_on_misuse = option_of(gc, GC_OPT_ABORT_ON_MISUSE) != 0;
    world->collects_candidates = option_of(gc, GC_OPT_EARLY_FREE) != 0;
    world->memory.hard_limit = (size_t)option_of(gc, GC_OPT_HARD_LIMIT);
    world->delays_reuse = world->memory.poisoned || option_of(gc, GC_OPT_STRESS);
    if (!world->delays_reuse) {
        quarantine_drain(&world->memory);
    }
    gc->pacer.scope_ended = false;
    cycle_plan_minor(gc);
    cycle_plan_major(gc);
    gc->pacer.debt = gc->pacer.pace.work_per_byte * (double)gc->pacer.pace.interval;
    pacer_grant(gc);
    statistics_publish(gc);
}

void collector_close(collector *gc) {
    pacer_sync(gc);
    cycle_finish_major(gc);
    gc->options.value[GC_OPT_AUTO] = 0;
    finalizers_run_all_and_close(gc);
}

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
