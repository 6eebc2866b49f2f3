/* Calls of gc_assign and gc_copy, on the fields of objects and on fields outside the heap. */
#include "calls.h"
#include "pick.h"
#include "reach.h"
#include "types.h"

#include <string.h>

enum { FIELD_COUNT_BITS = 11 };

size_t pick_field_count(model *m) {
    return 1 + choose_magnitude(&m->source, m->favours.crowd_bits < FIELD_COUNT_BITS ? m->favours.crowd_bits
                                                                                     : FIELD_COUNT_BITS);
}

void call_new_fields(model *m) {
    const size_t count = pick_field_count(m);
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
field pick_value(model *m) {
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

/* A word that is not declared holds nothing. It must not go on pointing to an object, which verify=on would
 * report, and which a later copy could bring into a declared field once it is stale. */
static void wipe_if_undeclared(const model *m, object *owner, size_t index) {
    if (owner->fields[index].target != NULL && !word_holds(owner, index)) {
        void **const word = (void **)owner->address + index;
        REQUIRE(m, *word == owner->fields[index].value, "word %zu of #%u is wrong", index, owner->serial);
        *word = NULL;
        owner->fields[index] = (field){0};
    }
}

void note_store(model *m, object *owner, size_t index, field now) {
    field *const shadow = &owner->fields[index];
    model_trace(m, "field %zu of #%u = %p in #%u", index, owner->serial, now.value, serial_of(now.target));
    if (shadow->target != now.target) {
        shadow_scope_hold(m, shadow->target);
    }
    *shadow = now;
    wipe_if_undeclared(m, owner, index);
}

void assign(model *m, object *owner, size_t index, field now) {
    gc_assign((void **)owner->address + index, now.value);
    note_store(m, owner, index, now);
}

void call_assign(model *m) {
    object *const owner = pick_owner(m);
    const size_t start = choose_below(&m->source, owner->field_count);
    for (size_t left = choose_one_in(&m->source, 4) ? pick_crowd(m) : 1; left > 0; left--) {
        assign(m, owner, (start + left) % owner->field_count, pick_value(m));
    }
}

void scratch_scope_open(model *m) {
    gc_enter();
    shadow_scope_open(m);
}

void scratch_scope_close(model *m) {
    call_scope_clear(m);
    reach_update(m);
    leave(m, 0);
}

static void copy(model *m, object *to, size_t at, const object *from, size_t start, size_t count) {
    model_trace(m, "%zu fields from %zu of #%u to %zu of #%u%s", count, start, serial_of(from), at,
                to->serial, is_outside(m, to) ? ", outside" : "");
    scratch_scope_open(m);
    gc_copy((void **)to->address + at, from != NULL ? (void **)from->address + start : NULL, count);
    if (from != NULL) {
        memmove(to->fields + at, from->fields + start, count * sizeof(field));
    } else {
        memset(to->fields + at, 0, count * sizeof(field));
    }
    for (size_t i = 0; i < count; i++) {
        wipe_if_undeclared(m, to, at + i);
    }
    scratch_scope_close(m);
}

void call_copy(model *m) {
    object *const source = pick_owner(m);
    const size_t way = choose_below(&m->source, 6);
    object *to = way < 2 ? source : pick_owner(m);
    /* Filling a new object is the usual job, and has a path of its own. */
    if (way > 3 && choose_one_in(&m->source, 2)) {
        to = typed_new(m, pick_type(m), source->field_count);
    } else if (way > 3) {
        to = adopt(m, FIELDS, gc_calloc(source->field_count + way, sizeof(void *), NULL, NULL), NULL);
        if (to != NULL) {
            fields_attach(to, source->field_count + way);
        }
    }
    if (to == NULL) {
        return;
    }
    const size_t most = source->field_count < to->field_count ? source->field_count : to->field_count;
    const size_t count = most - choose_magnitude(&m->source, FIELD_COUNT_BITS) % (most + 1);
    const size_t at = choose_below(&m->source, to->field_count - count + 1);
    const size_t start = choose_below(&m->source, source->field_count - count + 1);
    copy(m, to, at, choose_one_in(&m->source, 8) ? NULL : source, start, count);
}
