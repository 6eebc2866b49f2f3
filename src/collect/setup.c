#include "collect/setup.h"

#include "collect/cycle.h"
#include "collect/finalizer.h"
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
