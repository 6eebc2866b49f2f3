/* Calls on the current scope stack. */
#include "calls.h"
#include "pick.h"
#include "reach.h"

enum { DEPTH_MAX = 40, SURVIVORS_MAX = 3 };

void call_enter(model *m) {
    if (shadow_scope_depth(m) < DEPTH_MAX) {
        gc_enter();
        shadow_scope_open(m);
    }
}

static void send_leave(model *m, void *const survivors[SURVIVORS_MAX], size_t count) {
    switch (choose_below(&m->source, 3)) {
    case 0:
        gc_leave_n(survivors, count);
        break;
    case 1:
        gc_leave(survivors[0], NULL, survivors[1], survivors[2]);
        break;
    default:
        (gc_leave)(survivors[0], survivors[1], survivors[2], (void *)NULL);
    }
}

/* They are arguments until hold_survivors. Returns how many there are. */
static size_t pick_survivors(model *m, void *survivors[SURVIVORS_MAX], size_t survivor_count) {
    size_t count = 0;
    for (; count < survivor_count && m->reachable.count > 0; count++) {
        object *const survivor = pick_object(m);
        model_trace(m, "#%u survives", survivor->serial);
        vector_push(&m->arguments, survivor);
        survivors[count] = survivor->address;
    }
    return count;
}

static void hold_survivors(model *m, size_t count) {
    for (; count > 0; count--) {
        shadow_scope_hold(m, vector_pop(&m->arguments));
    }
}

void leave(model *m, size_t survivor_count) {
    void *survivors[SURVIVORS_MAX] = {0};
    const size_t count = pick_survivors(m, survivors, survivor_count);
    model_trace(m, "leave depth %zu", shadow_scope_depth(m));
    const finalizer_window previous = window_open(m, AUTOMATIC_FINALIZERS);
    send_leave(m, survivors, count);
    window_close(m, previous);
    shadow_scope_close(m);
    hold_survivors(m, count);
}

void call_leave(model *m) {
    if (shadow_scope_depth(m) > m->floor) {
        leave(m, choose_magnitude(&m->source, 2));
    }
}

void keep(model *m, object *kept) {
    model_trace(m, "keep #%u", serial_of(kept));
    REQUIRE(m, gc_keep(address_of(kept)) == address_of(kept), "another pointer came back");
    shadow_scope_hold(m, kept);
}

void call_keep(model *m) {
    keep(m, pick_object(m));
}

void call_keep_crowd(model *m) {
    const size_t start = choose_below(&m->source, m->reachable.count);
    for (size_t left = pick_crowd(m); left > 0 && m->reachable.count > 0; left--) {
        keep(m, m->reachable.items[(start + left) % m->reachable.count]);
    }
}

void call_escape(model *m) {
    object *const escaping = pick_object(m);
    model_trace(m, "escape #%u", serial_of(escaping));
    REQUIRE(m, gc_escape(address_of(escaping)) == address_of(escaping), "another pointer came back");
    if (escaping != NULL) {
        vector_push(shadow_scope_depth(m) > 0 ? &shadow_scope_current(m)->escaping
                                              : &shadow_scope_current(m)->held,
                    escaping);
    }
}

void call_scope_clear(model *m) {
    gc_scope_clear();
    shadow_scope_current(m)->held.count = 0;
}

void call_scope_reset(model *m) {
    void *survivors[SURVIVORS_MAX] = {0};
    const size_t count = pick_survivors(m, survivors, choose_magnitude(&m->source, 2));
    const finalizer_window previous = window_open(m, AUTOMATIC_FINALIZERS);
    if (choose_one_in(&m->source, 2)) {
        gc_scope_reset_n(survivors, count);
    } else {
        gc_scope_reset(survivors[0], survivors[1], survivors[2]);
    }
    window_close(m, previous);
    shadow_scope_current(m)->held.count = 0;
    hold_survivors(m, count);
}

void call_keep_value(model *m) {
    const field kept = pick_value(m);
    model_trace(m, "keep %p in #%u", kept.value, serial_of(kept.target));
    REQUIRE(m, gc_keep(kept.value) == kept.value, "another pointer came back");
    shadow_scope_hold(m, kept.target);
}

void call_unwind(model *m) {
    const size_t depth = m->floor + choose_below(&m->source, shadow_scope_depth(m) - m->floor + 1);
    model_trace(m, "to depth %zu", depth);
    /* The last scope ends as in gc_leave, so finalizers may run while it is open. */
    while (shadow_scope_depth(m) > depth + 1) {
        shadow_scope_close(m);
    }
    reach_update(m);
    const finalizer_window previous = window_open(m, AUTOMATIC_FINALIZERS);
    gc_unwind(depth);
    window_close(m, previous);
    if (shadow_scope_depth(m) > depth) {
        shadow_scope_close(m);
    }
}

/* An object that nothing holds any more is still good as an argument, until a call has had the chance to
 * collect it. */
void call_use_dropped(model *m) {
    const vector *const held = &shadow_scope_current(m)->held;
    /* In a shared heap an argument has to be reachable. */
    if (held->count == 0 || m->arguments.count > 0 || m->is_shared) {
        return;
    }
    object *const dropped = held->items[choose_below(&m->source, held->count)];
    model_trace(m, "clear the scope, then use #%u", dropped->serial);
    vector_push(&m->arguments, dropped);
    call_scope_clear(m);
    reach_update(m);
    switch (choose_below(&m->source, dropped->kind == PLAIN ? 6 : 3)) {
    case 0:
        keep(m, dropped);
        break;
    case 1:
        link_add(m, &m->root, dropped);
        break;
    case 2:
        weak_ref_new(m, dropped);
        break;
    case 3:
        resize(m, dropped);
        break;
    case 4:
        duplicate(m, dropped);
        break;
    default:
        allocate(m, pick_size(m), dropped, NULL);
    }
    vector_pop(&m->arguments);
}
