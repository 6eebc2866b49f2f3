/* Calls of gc_assign and gc_copy, on the fields of objects and on fields outside the heap. */
#include "calls.h"
#include "pick.h"
#include "reach.h"

#include <string.h>

enum { FIELD_COUNT_BITS = 11 };

void call_new_fields(model *m) {
    const size_t count =
        1 + choose_magnitude(&m->source, m->favours.crowd_bits < FIELD_COUNT_BITS ? m->favours.crowd_bits
                                                                                  : FIELD_COUNT_BITS);
    object *const holder = pick_holder(m);
    object *const added =
        adopt(m, FIELDS, gc_calloc(count, sizeof(void *), address_of(holder), NULL), holder);
    if (added != NULL) {
        fields_attach(added, count);
    }
}

static bool is_outside(const model *m, const object *owner) {
    return owner == &m->outside[0] || owner == &m->outside[1];
}

static object *pick_owner(model *m) {
    object *const owner = choose_one_in(&m->source, 4) ? NULL : pick_kind(m, FIELDS);
    return owner != NULL ? owner : &m->outside[choose_below(&m->source, COUNT_OF(m->outside))];
}

/* NULL, a static value, or a pointer to or into an object. All but the first may have a tag. */
static field pick_value(model *m) {
    static uint64_t constant[2];
    const size_t way = choose_below(&m->source, 8);
    const size_t tag = choose_one_in(&m->source, 4) ? choose_below(&m->source, 8) : 0;
    object *const target = way > 1 ? pick_object(m) : NULL;
    if (target == NULL) {
        return (field){.value = way == 0 ? NULL : (char *)constant + tag};
    }
    target->is_in_fields = true;
    const size_t offset = way == 2 && target->usable > 0 ? choose_below(&m->source, target->usable) : tag;
    return (field){(char *)target->address + offset, target};
}

static void assign(model *m, object *owner, size_t index, field now) {
    field *const shadow = &owner->fields[index];
    model_trace(m, "field %zu of #%u = %p in #%u", index, owner->serial, now.value, serial_of(now.target));
    gc_assign((void **)owner->address + index, now.value);
    if (shadow->target != now.target) {
        shadow_scope_hold(m, shadow->target);
    }
    *shadow = now;
}

void call_assign(model *m) {
    object *const owner = pick_owner(m);
    const size_t start = choose_below(&m->source, owner->field_count);
    for (size_t left = choose_one_in(&m->source, 4) ? pick_crowd(m) : 1; left > 0; left--) {
        assign(m, owner, (start + left) % owner->field_count, pick_value(m));
    }
}

/* The call has a scope of its own, since it is left open whether that takes a value which only moves. */
static void copy(model *m, object *to, size_t at, const object *from, size_t start, size_t count) {
    model_trace(m, "%zu fields from %zu of #%u to %zu of #%u%s", count, start, serial_of(from), at,
                to->serial, is_outside(m, to) ? ", outside" : "");
    gc_enter();
    shadow_scope_open(m);
    gc_copy((void **)to->address + at, from != NULL ? (void **)from->address + start : NULL, count);
    if (from != NULL) {
        memmove(to->fields + at, from->fields + start, count * sizeof(field));
    } else {
        memset(to->fields + at, 0, count * sizeof(field));
    }
    gc_scope_clear();
    reach_update(m);
    leave(m, 0);
}

void call_copy(model *m) {
    object *const source = pick_owner(m);
    const size_t way = choose_below(&m->source, 6);
    object *to = way < 2 ? source : pick_owner(m);
    /* Filling a new object is the usual job, and has a path of its own. */
    if (way > 3) {
        to = adopt(m, FIELDS, gc_calloc(source->field_count + way, sizeof(void *), NULL, NULL), NULL);
        if (to == NULL) {
            return;
        }
        fields_attach(to, source->field_count + way);
    }
    const size_t most = source->field_count < to->field_count ? source->field_count : to->field_count;
    const size_t count = most - choose_magnitude(&m->source, FIELD_COUNT_BITS) % (most + 1);
    const size_t at = choose_below(&m->source, to->field_count - count + 1);
    const size_t start = choose_below(&m->source, source->field_count - count + 1);
    copy(m, to, at, choose_one_in(&m->source, 8) ? NULL : source, start, count);
}
