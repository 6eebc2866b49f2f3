#include "run.h"

#include "interlude.h"
#include "prices.h"
#include "support/process.h"
#include "support/require.h"
#include "tenant.h"

#include <inttypes.h>

/* A server replaces this many times the memory that it is allowed, so a leak of a fifth of its garbage shows.
 */
enum { TURNOVERS = 5, EVENTS_PER_TURNOVER = 3 };

typedef struct {
    server running;
    tenant tenants[TENANTS_MAX];
    interludes pauses;
} service;

static void on_error(gc_error error, const char *message, void *watch) {
    if (error != GC_ERR_NO_MEMORY) {
        monitor_fail(watch, "the library reported: %s", message);
    }
}

/* The rows form a tree, of any width from a list to one parent. */
static void load_rows(server *running) {
    const size_t rows_per_parent = 1 + choose_magnitude(&running->source, 18);
    running->rows = calloc(running->plan->rows + 1, sizeof(void *));
    require(running->rows != NULL && rows_per_parent > 0);
    size_t lasting = 0;
    for (size_t i = 0; i < running->plan->rows; i++) {
        void *const parent = i < rows_per_parent ? GC_ROOT : running->rows[i / rows_per_parent - 1];
        running->rows[i] =
            server_object(running, 16 + 16 * choose_below(&running->source, 3), parent, &lasting);
        server_charge(running, rows_per_parent > LINKS_IN_HEADER ? sizeof(uint32_t) : 0, &lasting);
    }
}

static void start(service *all, const server_plan *plan, choices source) {
    server *const running = &all->running;
    *running = (server){.plan = plan, .source = source};
    require(gc_init_with(plan->options) == GC_OK);
    running->label_price = gc_get_option(GC_OPT_LABELS) ? NOTE_PRICE : 0;
    monitor_start(&running->watch, plan);
    gc_on_error(on_error, &running->watch);
    size_t lasting = 0;
    running->set = server_container(running, IN_WEAK_SET, NULL, GC_ROOT, &lasting);
    running->map = server_container(running, IN_WEAK_MAP, NULL, GC_ROOT, &lasting);
    running->pairs = server_container(running, AS_EPHEMERON_KEY, NULL, GC_ROOT, &lasting);
    load_rows(running);
    interludes_open(running, &all->pauses);
    for (size_t i = 0; i < plan->tenant_count; i++) {
        tenant_open(running, &all->tenants[i], &plan->tenants[i]);
    }
}

static void serve_request(service *all) {
    server *const running = &all->running;
    const server_plan *const plan = running->plan;
    server_begin_request(running);
    for (size_t turn = 0; turn < plan->turns_per_request && running->request_bytes < 2 * MIB; turn++) {
        /* The tenant that is not full yet goes first, or a slow one would never fill. */
        size_t chosen = choose_below(&running->source, plan->tenant_count);
        for (size_t i = 0; i < plan->tenant_count; i++) {
            chosen = tenant_is_full(&all->tenants[i]) ? chosen : i;
        }
        tenant_take_turn(running, &all->tenants[chosen]);
    }
    server_end_request(running);
    if (running->watch.last.pending_finalizers > 0 && !gc_get_option(GC_OPT_AUTO_FINALIZERS)) {
        gc_run_finalizers(0);
        after_long_call(&running->watch);
    }
    if (choose_one_in(&running->source, plan->step_odds)) {
        const bool runs_finalizers = running->watch.last.pending_finalizers > 0;
        gc_step(0);
        runs_finalizers ? after_long_call(&running->watch) : after_call(&running->watch, "gc_step");
    }
}

static void fill(service *all) {
    const server_plan *const plan = all->running.plan;
    for (size_t i = 0; i < plan->tenant_count; i++) {
        while (!tenant_is_full(&all->tenants[i])) {
            serve_request(all);
        }
    }
    const size_t percent = all->running.watch.peak_reachable / 100;
    if (plan->soft_limit_percent > 0) {
        gc_set_option(GC_OPT_SOFT_LIMIT, (int64_t)(percent * plan->soft_limit_percent + 2 * MIB));
    }
    if (plan->hard_limit_percent > 0) {
        gc_set_option(GC_OPT_HARD_LIMIT, (int64_t)(percent * plan->hard_limit_percent + 4 * MIB));
    }
    after_call(&all->running.watch, "gc_set_option");
}

static void hold_event(service *all) {
    server *const running = &all->running;
    if (running->plan->requests_majors) {
        gc_request_major();
        serve_request(all);
    }
    if (running->plan->interlude_calls > 0) {
        interlude_run(running, &all->pauses);
    }
    if (running->plan->collects && choose_one_in(&running->source, 4)) {
        gc_collect();
        after_long_call(&running->watch);
    }
}

static void stop(service *all) {
    server *const running = &all->running;
    require(gc_verify() == 0);
    interludes_close(running, &all->pauses);
    for (size_t i = 0; i < running->plan->tenant_count; i++) {
        tenant_close(&all->tenants[i]);
    }
    free((void *)running->rows);
    gc_exit();
}

void run_server(uint64_t seed, size_t scale, bool may_have_buffers, bool uses_types) {
    static service all;
    const monitor *const watch = &all.running.watch;
    choices source = choices_from_seed(seed);
    server_plan plan = plan_choose(&source, scale);
    if (may_have_buffers) {
        plan_add_buffers(&plan, &source, scale);
    }
    if (uses_types) {
        plan_add_types(&plan, &source);
    }
    start(&all, &plan, source);
    fill(&all);
    for (size_t event = 0; event < TURNOVERS * EVENTS_PER_TURNOVER; event++) {
        for (const size_t churned = watch->churned;
             watch->churned - churned < watch->allowed / EVENTS_PER_TURNOVER;) {
            serve_request(&all);
        }
        check_resident_memory(&all.running.watch);
        hold_event(&all);
    }
    printf("%zu KiB reachable; %zu%% of the memory allowed, %" PRIu64 "%% of a slice, longest pause %" PRIu64
           " us of %" PRId64 "\n",
           watch->peak_reachable / KIB, watch->peak_memory * 100 / watch->allowed,
           watch->most_work * 100 / watch->slice, watch->last.pause_max_ns / 1000,
           gc_get_option(GC_OPT_MAX_PAUSE_US));
    stop(&all);
}
