#include "api/setup.h"

#include "collect/finalizer.h"
#include "memory/release.h"
#include "schedule/scheduler.h"

bool collector_init(collector *gc, arena from) {
    id_stack_init(&gc->wide_nodes);
    id_stack_init(&gc->deferred_candidates);
    return graph_init(&gc->world, from) && scheduler_open(gc);
}

void collector_configure(collector *gc, const settings *options) {
    graph *const world = &gc->world;
    scheduler_before_options(gc, options);
    gc->options = *options;
    gc->labels = option_of(gc, GC_OPT_LABELS) || option_of(gc, GC_OPT_VERIFY);
    world->errors.abort_on_misuse = option_of(gc, GC_OPT_ABORT_ON_MISUSE) != 0;
    world->collects_candidates = option_of(gc, GC_OPT_EARLY_FREE) != 0;
    /* Without early freeing, only a major takes the candidates that are waiting. */
    world->cycle_suspects += !world->collects_candidates && (!id_stack_is_empty(&world->candidates) ||
                                                             !id_stack_is_empty(&gc->deferred_candidates));
    world->memory.hard_limit = (size_t)option_of(gc, GC_OPT_HARD_LIMIT);
    world->delays_reuse = world->memory.poisoned || option_of(gc, GC_OPT_STRESS);
    if (!world->delays_reuse) {
        quarantine_drain(&world->memory);
    }
    scheduler_after_options(gc);
}

void collector_close(collector *gc) {
    scheduler_before_exit(gc);
    gc->options.value[GC_OPT_AUTO] = 0;
    finalizers_run_all_and_close(gc);
}

void collector_destroy(collector *gc) {
    scheduler_close(gc);
    graph_destroy(&gc->world);
}
