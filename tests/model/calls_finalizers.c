/* Calls that arm and run finalizers, and the finalizers themselves, which make random calls in turn. */
#include "calls.h"
#include "checks.h"
#include "driver.h"
#include "entries.h"
#include "pick.h"
#include "reach.h"

static void finalize(void *address, gc_finalizer function);

/* Two functions, to tell whether a replacement took effect. */
static void first_finalizer(void *address) {
    finalize(address, first_finalizer);
}

static void second_finalizer(void *address) {
    finalize(address, second_finalizer);
}

static gc_finalizer either_finalizer(model *m) {
    return choose_one_in(&m->source, 2) ? first_finalizer : second_finalizer;
}

gc_finalizer pick_finalizer(model *m) {
    return choose_one_in(&m->source, m->favours.arm_odds) ? either_finalizer(m) : NULL;
}

void note_arming(model *m, object *subject, gc_finalizer finalizer) {
    if (finalizer == NULL) {
        subject->finalizer = (arming){0};
    } else if (subject->finalizer.function != NULL) {
        subject->finalizer.function = finalizer;
    } else if (m->window != EXIT_FINALIZERS) {
        model_trace(m, "#%u is armed", subject->serial);
        subject->finalizer = (arming){.function = finalizer, .armed = ++m->clock};
    }
}

static void set_finalizer(model *m, object *subject, gc_finalizer finalizer) {
    model_trace(m, "%s the finalizer of #%u", finalizer != NULL ? "set" : "clear", subject->serial);
    if (check_status(m, gc_set_finalizer(subject->address, finalizer))) {
        note_arming(m, subject, finalizer);
    }
}

void call_set_finalizer(model *m) {
    object *const subject = pick_object(m);
    /* Whether gc_exit heeds a change to a finalizer that it has yet to run is left open. */
    if (subject != NULL && (m->window != EXIT_FINALIZERS || subject->finalizer.function == NULL)) {
        set_finalizer(m, subject, choose_one_in(&m->source, 3) ? NULL : either_finalizer(m));
    }
}

static void check_order(const model *m, const object *subject) {
    const arming *const own = &subject->finalizer;
    for (size_t i = 0; i < m->present.count && own->batch != 0; i++) {
        const object *const other = m->present.items[i];
        REQUIRE(m, other->finalizer.batch != own->batch || other->finalizer.armed <= own->armed,
                "#%u is finalized before #%u, which was armed later", subject->serial, other->serial);
    }
}

static void check_may_run(const model *m, const object *subject, gc_finalizer function) {
    check_window_is_open(m);
    REQUIRE(m, subject != NULL, "a finalizer ran for an unknown object");
    REQUIRE(m, subject->finalizer.function == function, "#%u is not armed with this finalizer",
            subject->serial);
    REQUIRE(m, subject->finalizer.suspect != 0 || m->window == EXIT_FINALIZERS,
            "#%u is finalized, but was reachable all along", subject->serial);
    REQUIRE(m, gc_depth() == shadow_scope_depth(m) + 1, "the finalizer has no scope of its own");
    check_order(m, subject);
}

static void act(model *m, object *subject) {
    if (m->favours.finalizer_calls == 0 || driver_is_done(m)) {
        return;
    }
    if (choose_one_in(&m->source, 4)) {
        set_finalizer(m, subject, either_finalizer(m));
    }
    if (choose_one_in(&m->source, 4)) {
        link_add(m, pick_parent(m), subject);
    }
    reach_update(m);
    for (size_t left = choose_below(&m->source, m->favours.finalizer_calls + 1); left > 0; left--) {
        m->recent[0] = subject;
        driver_random_call(m);
    }
}

static void finalize(void *address, gc_finalizer function) {
    model *const m = gc_context();
    check_collection(m);
    object *const subject = object_at(m, address);
    check_may_run(m, subject, function);
    model_trace(m, "finalize #%u", subject->serial);
    if (m->window != EXIT_FINALIZERS) {
        entries_clear(m, subject, subject->finalizer.suspect);
    }
    subject->finalizer = (arming){0};
    m->finalizers_run++;

    const char *const call_name = m->call_name;
    const size_t floor = m->floor;
    m->finalizing = subject;
    shadow_scope_open(m);
    m->floor = shadow_scope_depth(m);
    reach_update(m);
    check_intact(m, subject);
    for (size_t i = 0; i < subject->links.count; i++) {
        check_intact(m, subject->links.items[i]);
    }
    act(m, subject);
    gc_unwind(m->floor);
    while (shadow_scope_depth(m) >= m->floor) {
        shadow_scope_close(m);
    }
    m->finalizing = NULL;
    m->floor = floor;
    m->call_name = call_name;
    reach_update(m);
}

finalizer_window window_open(model *m, finalizer_window window) {
    const finalizer_window previous = m->window;
    if (m->finalizing == NULL) {
        m->window = window;
    }
    return previous;
}

void window_close(model *m, finalizer_window previous) {
    check_collection(m);
    m->window = previous;
}

void call_run_finalizers(model *m) {
    const size_t most = choose_magnitude(&m->source, 3);
    const size_t before = m->finalizers_run;
    const finalizer_window previous = window_open(m, REQUESTED_FINALIZERS);
    const size_t ran = gc_run_finalizers(most);
    window_close(m, previous);
    REQUIRE(m, ran == m->finalizers_run - before, "%zu ran, not %zu", m->finalizers_run - before, ran);
    REQUIRE(m, most == 0 || ran <= most, "%zu ran, of at most %zu", ran, most);
    if (m->finalizing == NULL && (most == 0 || ran < most)) {
        check_none_due(m);
    }
}

void call_exit(model *m) {
    m->call_name = "exit";
    m->window = EXIT_FINALIZERS;
    gc_exit();
    REQUIRE(m, m->destructible.count == 0, "a destructor never ran");
    for (size_t i = 0; i < m->present.count; i++) {
        const object *const each = m->present.items[i];
        REQUIRE(m, each->finalizer.function == NULL, "the finalizer of #%u never ran", each->serial);
    }
    for (size_t i = 0; i < m->handles.count; i++) {
        gc_handle *const real = ((const handle *)m->handles.items[i])->real;
        REQUIRE(m, gc_handle_get(real) == NULL, "a handle still has an object");
        gc_release(real);
    }
}
