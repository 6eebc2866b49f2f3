#include "driver.h"

#include "base/sync.h"
#include "calls.h"
#include "checks.h"
#include "memory/system.h"
#include "reach.h"
#include "threads.h"

#include <errno.h>

typedef enum {
    ANYWHERE,
    NO_OWN_SCOPE, /* it opens or ends scopes, so it is not wrapped in one */
    OUTERMOST     /* nor is it made by a finalizer */
} placement;

typedef struct {
    const char *name;
    void (*make)(model *);
    size_t weight;
    placement place;
} call_kind;

#define CALL(name, weight, place)                                                                            \
    { #name, call_##name, weight, place }

static const call_kind call_kinds[] = {
    CALL(malloc, 60, ANYWHERE),
    CALL(enter, 20, NO_OWN_SCOPE),
    CALL(other_allocator, 12, ANYWHERE),
    CALL(allocate_crowd, 4, ANYWHERE),
    CALL(allocate_chain, 4, ANYWHERE),
    CALL(link, 40, ANYWHERE),
    CALL(link_crowd, 4, ANYWHERE),
    CALL(realloc, 16, ANYWHERE),
    CALL(clone, 8, ANYWHERE),
    CALL(set_external, 6, ANYWHERE),
    CALL(set_finalizer, 16, ANYWHERE),
    CALL(new_fields, 12, ANYWHERE),
    CALL(assign, 40, ANYWHERE),
    CALL(copy, 16, ANYWHERE),
    CALL(make, 40, ANYWHERE),
    CALL(make_in, 30, ANYWHERE),
    CALL(store, 40, ANYWHERE),
    CALL(exchange_field, 12, ANYWHERE),
    CALL(clone_typed, 8, ANYWHERE),
    CALL(move_held, 20, ANYWHERE),
    CALL(keep_value, 4, ANYWHERE),
    CALL(set_destructor, 16, ANYWHERE),
    CALL(hold, 6, ANYWHERE),
    CALL(request_major, 8, ANYWHERE),
    CALL(step, 40, ANYWHERE),
    CALL(weak_ref_new, 12, ANYWHERE),
    CALL(weak_set_add, 12, ANYWHERE),
    CALL(weak_map_put, 16, ANYWHERE),
    CALL(ephemerons_put, 16, ANYWHERE),
    CALL(ephemeron_chain, 2, ANYWHERE),
    CALL(weak_crowd, 2, ANYWHERE),
    CALL(collect_minor, 12, ANYWHERE),
    CALL(relink, 24, ANYWHERE),
    CALL(exchange, 24, ANYWHERE),
    CALL(load, 8, ANYWHERE),
    CALL(unlink, 40, ANYWHERE),
    CALL(move_child, 24, ANYWHERE),
    CALL(keep, 10, ANYWHERE),
    CALL(keep_crowd, 2, ANYWHERE),
    CALL(escape, 8, ANYWHERE),
    CALL(leave, 24, NO_OWN_SCOPE),
    CALL(weak_ref_get, 16, ANYWHERE),
    CALL(weak_set_any, 4, ANYWHERE),
    CALL(weak_set_remove, 8, ANYWHERE),
    CALL(weak_map_get, 16, ANYWHERE),
    CALL(ephemerons_get, 16, ANYWHERE),
    CALL(iterate, 24, ANYWHERE),
    CALL(iterate_to_end, 4, ANYWHERE),
    CALL(inspect, 1, ANYWHERE),
    CALL(stack_new, 3, ANYWHERE),
    CALL(stack_use, 10, OUTERMOST),
    CALL(set_option, 24, ANYWHERE),
    CALL(unlink_crowd, 6, ANYWHERE),
    CALL(use_dropped, 8, NO_OWN_SCOPE),
    CALL(release, 8, ANYWHERE),
    CALL(step_to_end, 1, ANYWHERE),
    CALL(unwind, 4, NO_OWN_SCOPE),
    CALL(scope_clear, 16, NO_OWN_SCOPE),
    CALL(scope_reset, 10, NO_OWN_SCOPE),
    CALL(stack_free, 2, OUTERMOST),
    CALL(collect, 2, ANYWHERE),
    CALL(run_finalizers, 8, ANYWHERE),
    CALL(trim, 2, ANYWHERE),
    CALL(freeze, 1, OUTERMOST),
};
_Static_assert(COUNT_OF(call_kinds) <= CALL_KINDS_MAX, "a profile has a weight for each kind of call");

enum { EFFORT_PER_CALL = 1500, LIMIT_MEMORY_ODDS = 12, UNTOUCHED_ERRNO = EDOM };

/* The first kind of call allocates, and no run is without it. */
static void choose_profile(model *m) {
    static const size_t factors[] = {0, 0, 1, 1, 1, 4};
    static const size_t size_bits[] = {5, 7, 7, 10, 14, 19};
    static const size_t crowd_bits[] = {2, 3, 4, 6, 6, 9, 12};
    static const size_t odds[] = {0, 1, 2, 4, 16};
    static const size_t check_odds[] = {1, 4, 16, 64, 1000};
    profile *const favours = &m->favours;
    for (size_t i = 0; i < COUNT_OF(call_kinds); i++) {
        favours->weights[i] = call_kinds[i].weight * (i == 0 ? 1 : CHOOSE_FROM(&m->source, factors));
    }
    favours->size_bits = CHOOSE_FROM(&m->source, size_bits);
    favours->crowd_bits = CHOOSE_FROM(&m->source, crowd_bits);
    favours->finalizer_calls = choose_magnitude(&m->source, 3);
    favours->arm_odds = 2 * CHOOSE_FROM(&m->source, odds);
    favours->own_scope_odds = CHOOSE_FROM(&m->source, odds);
    favours->slice_odds = CHOOSE_FROM(&m->source, odds);
    favours->verify_odds = CHOOSE_FROM(&m->source, check_odds);
    favours->audit_odds = CHOOSE_FROM(&m->source, check_odds);
}

static void check_after_call(model *m) {
    REQUIRE(m, gc_depth() == shadow_scope_depth(m), "the depth is %zu, not %zu", gc_depth(),
            shadow_scope_depth(m));
    /* The checks cost as much as the heap is large, so a large heap gets them less often. */
    const size_t scale = 1 + m->present.count / 256;
    if (choose_one_in(&m->source, scale * m->favours.verify_odds)) {
        check_invariants(m);
    }
    if (choose_one_in(&m->source, scale * m->favours.audit_odds)) {
        check_heap(m);
    }
}

static void make_call(model *m, const call_kind *kind) {
    interleaved_wait_is_over = false;
    if (kind->place == OUTERMOST && m->finalizing != NULL) {
        return;
    }
    m->calls_made++;
    m->call_name = kind->name;
    m->failures_before = system_failures();
    /* In a scope of its own, what a call unlinks or reads is dropped at once. */
    const bool own_scope = kind->place == ANYWHERE && choose_one_in(&m->source, m->favours.own_scope_odds);
    model_trace(m, "at depth %zu%s", shadow_scope_depth(m), own_scope ? ", in its own scope" : "");
    if (own_scope) {
        gc_enter();
        shadow_scope_open(m);
    }
    /* gc_stats hands a thread's log over, which should mostly stay where other threads cannot see it. */
    const bool verifies = gc_get_option(GC_OPT_VERIFY) == 1;
    const gc_statistics before = verifies ? gc_stats() : (gc_statistics){0};
    errno = UNTOUCHED_ERRNO;
    kind->make(m);
    if (verifies) {
        /* The library read the whole heap at each collection. */
        const gc_statistics after = gc_stats();
        m->effort += (after.minors + after.majors - before.minors - before.majors) * (after.bytes / 16);
    }
    REQUIRE(m, m->scarce || errno == UNTOUCHED_ERRNO, "errno changed");
    reach_update(m);
    if (own_scope) {
        leave(m, 0);
        reach_update(m);
    }
    if (choose_one_in(&m->source, m->favours.slice_odds) && gc_stats().major_active == 1) {
        call_step(m);
    }
    check_after_call(m);
}

void driver_random_call(model *m) {
    size_t total = 0;
    for (size_t i = 0; i < COUNT_OF(call_kinds); i++) {
        total += m->favours.weights[i];
    }
    size_t ticket = choose_below(&m->source, total);
    size_t index = 0;
    while (ticket >= m->favours.weights[index]) {
        ticket -= m->favours.weights[index++];
    }
    make_call(m, &call_kinds[index]);
}

/* A run with a large heap ends early, so that a few such runs do not take the time of all the others. */
bool driver_is_done(const model *m) {
    return m->calls_made >= m->calls_allowed || m->effort / EFFORT_PER_CALL >= m->calls_allowed ||
           choices_used_up(&m->source);
}

static void on_error(gc_error error, const char *message, void *context) {
    const model *const m = context;
    REQUIRE(m, error == GC_ERR_NO_MEMORY && m->scarce, "the library reported: %s", message);
}

static bool start(model *m) {
    model_open(m);
    gc_on_error(on_error, m);
    m->failures_before = system_failures();
    if (!check_status(m, gc_init())) {
        return false;
    }
    gc_set_context(m);
    choose_first_options(m);
    return true;
}

/* Some runs end in whatever phase they have reached, and with calls left for the finalizers to make. */
static void finish(model *m) {
    m->call_name = "finish";
    check_invariants(m);
    check_heap(m);
    if (choose_one_in(&m->source, 2)) {
        call_collect(m);
        check_invariants(m);
    }
    m->calls_allowed += m->calls_allowed / 16;
    call_exit(m);
}

static void stop(model *m) {
    gc_on_error(NULL, NULL);
    model_close(m);
}

static void make_next_call(model *m) {
    if (m->scarce && choose_one_in(&m->source, LIMIT_MEMORY_ODDS)) {
        call_limit_memory(m);
    }
    driver_random_call(m);
}

static void share(model *m) {
    m->failures_before = system_failures();
    m->is_shared = check_status(m, gc_set_option(GC_OPT_SHARED, 1));
}

void driver_run_shared(choices source, size_t calls, bool scarce, bool tracing) {
    model m = {.source = source, .calls_allowed = calls, .scarce = scarce, .tracing = tracing};
    choose_profile(&m);
    /* The verifier stops all threads and ends their epoch, so it has to be rare. */
    m.favours.verify_odds *= 8;
    if (start(&m)) {
        for (size_t left = choose_magnitude(&m.source, 8); left > 0; left--) {
            driver_random_call(&m);
        }
        share(&m);
        while (!driver_is_done(&m)) {
            threads_take_turn(&m, make_next_call);
        }
        threads_end_all(&m);
        finish(&m);
    }
    system_fail_nth(0, false);
    stop(&m);
}

void driver_run_random(choices source, size_t calls, bool scarce, bool tracing) {
    model m = {.source = source, .calls_allowed = calls, .scarce = scarce, .tracing = tracing};
    choose_profile(&m);
    if (start(&m)) {
        while (!driver_is_done(&m)) {
            make_next_call(&m);
        }
        finish(&m);
    }
    system_fail_nth(0, false);
    stop(&m);
}

void driver_run_script(choices source, size_t rounds, bool is_shared, bool tracing) {
    model m = {.source = source, .calls_allowed = SIZE_MAX / 2, .scarce = true, .tracing = tracing};
    m.favours = (profile){.weights = {1},
                          .size_bits = 17,
                          .crowd_bits = 8,
                          .finalizer_calls = 1,
                          .arm_odds = 8,
                          .slice_odds = 1,
                          .verify_odds = 16,
                          .audit_odds = 16};
    if (start(&m)) {
        if (is_shared) {
            share(&m);
        }
        for (size_t i = 0; i < rounds * COUNT_OF(call_kinds); i++) {
            make_call(&m, &call_kinds[i % COUNT_OF(call_kinds)]);
        }
        m.calls_allowed = m.calls_made;
        finish(&m);
    }
    stop(&m);
}
