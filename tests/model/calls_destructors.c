/* Calls that set destructors, and the destructors themselves. */
#include "calls.h"
#include "checks.h"
#include "pattern.h"
#include "pick.h"

static size_t index_of(const model *m, const void *address) {
    size_t index = 0;
    while (index < m->destructible.count && address_of(m->destructible.items[index]) != address) {
        index++;
    }
    return index;
}

static void destroy(void *address) {
    model *const m = gc_context();
    const size_t index = index_of(m, address);
    REQUIRE(m, index < m->destructible.count, "a destructor ran twice, or for an object without one");
    object *const subject = vector_take(&m->destructible, index);
    model_trace(m, "destroy #%u", subject->serial);
    subject->has_destructor = false;
    m->finalizers_run++;
    check_window_is_open(m);
    REQUIRE(m, subject->finalizer.function == NULL, "#%u is destroyed before its finalizer", subject->serial);
    REQUIRE(m, m->window == EXIT_FINALIZERS || (subject->state >= DEAD && !gc_owns(address)),
            "live #%u is destroyed", subject->serial);
    check_payload(m, subject);
    if (subject->kind == FIELDS) {
        gc_assign((void **)address, NULL);
        gc_copy(address, NULL, subject->field_count);
    }
}

void call_set_destructor(model *m) {
    object *const subject = pick_kind(m, choose_one_in(&m->source, 4) ? FIELDS : PLAIN);
    const bool sets = !choose_one_in(&m->source, 4);
    if (subject == NULL || !check_status(m, gc_set_destructor(subject->address, sets ? destroy : NULL))) {
        return;
    }
    model_trace(m, "%s the destructor of #%u", sets ? "set" : "clear", subject->serial);
    if (sets && !subject->has_destructor) {
        vector_push(&m->destructible, subject);
    } else if (!sets && subject->has_destructor) {
        vector_take(&m->destructible, index_of(m, subject->address));
    }
    subject->has_destructor = sets;
}
