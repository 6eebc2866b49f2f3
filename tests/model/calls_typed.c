/* Calls that make, change and resize typed objects, and that move what fields point to. */
#include "calls.h"
#include "checks.h"
#include "pick.h"
#include "reach.h"
#include "types.h"

#include <stdlib.h>
#include <string.h>

/* Both sizes reach well past the 10 KiB from which an object is large. */
enum { BYTES_MAX = 20000, WIDE_WORDS = 3000, CROWD_MAX = 400 };

/* Gives the shadow the words that the object has now. Those within `kept_size` come from `source`, which may
 * be the object itself, and the rest must be zeros. A tail takes in all the slack. */
static void take_words(const model *m, object *owner, const object *source, size_t kept_size) {
    const gc_type *const description = owner->type->description;
    const size_t size = type_has_tail(owner->type) ? gc_size(owner->address) : description->size;
    const size_t kept =
        kept_size / sizeof(void *) < source->field_count ? kept_size / sizeof(void *) : source->field_count;
    field *const before = source->fields;
    REQUIRE(m, size >= kept * sizeof(void *), "#%u is too small", owner->serial);
    REQUIRE(m, (uintptr_t)owner->address % description->alignment == 0, "#%u is misaligned", owner->serial);
    /* Bytes past a type with no tail may be uninitialised, and `verify`, if turned on later, would read them.
     */
    memset((char *)owner->address + size, 0, gc_size(owner->address) - size);
    fields_attach(owner, size / sizeof(void *));
    if (kept > 0) {
        memcpy(owner->fields, before, kept * sizeof(field));
    }
    if (source == owner) {
        free(before);
    }
    model_trace(m, "#%u is %s, of %zu words at %p", owner->serial, description->name, owner->field_count,
                owner->address);
    check_payload(m, owner);
}

static object *take_type(const model *m, object *added, const object_type *type) {
    if (added != NULL) {
        added->type = type;
        take_words(m, added, added, 0);
    }
    return added;
}

object *typed_new(model *m, const object_type *type, size_t tail_count) {
    return take_type(m, adopt(m, FIELDS, type->make(tail_count), NULL), type);
}

void call_make(model *m) {
    const object_type *const type = pick_type(m);
    typed_new(m, type, pick_field_count(m));
}

static object *pick_typed(model *m) {
    enum { TRIES = 4 };
    for (size_t i = 0; i < TRIES; i++) {
        object *const candidate = pick_kind(m, FIELDS);
        if (candidate != NULL && candidate->type != NULL) {
            return candidate;
        }
    }
    return NULL;
}

/* An owner with no type has links, which the _in macros know only by an object's own address. */
static bool takes_new_object(const object *owner, size_t index) {
    const field *const shadow = &owner->fields[index];
    return owner->type != NULL ? word_holds(owner, index) : shadow->value == address_of(shadow->target);
}

static object *make_in(model *m, object *owner, size_t index, const object_type *type) {
    object *added = NULL;
    if (type->make_in != NULL) {
        added = take_type(m, adopt_unheld(m, FIELDS, type->make_in(owner->address, index)), type);
    } else {
        const size_t size = pick_size(m) % BYTES_MAX;
        added = adopt_unheld(m, PLAIN, malloc_in_word(owner->address, index, size));
        if (added != NULL) {
            take_payload(m, added, size);
        }
    }
    if (added != NULL) {
        added->is_in_fields = true;
        note_store(m, owner, index, (field){added->address, added});
    }
    return added;
}

/* A row of children, or a chain. */
void call_make_in(model *m) {
    object *owner = pick_kind(m, FIELDS);
    if (owner == NULL) {
        return;
    }
    const object_type *const type = pick_type(m);
    const bool descends = choose_one_in(&m->source, 2);
    const size_t start = choose_below(&m->source, owner->field_count);
    for (size_t left = choose_one_in(&m->source, 4) ? pick_crowd(m) % CROWD_MAX : 1; left > 0; left--) {
        const size_t index = (start + left) % owner->field_count;
        object *const added = takes_new_object(owner, index) ? make_in(m, owner, index, type) : NULL;
        owner = descends && added != NULL && added->kind == FIELDS ? added : owner;
    }
}

void call_store(model *m) {
    object *const owner = pick_typed(m);
    if (owner == NULL) {
        return;
    }
    const size_t start = choose_below(&m->source, owner->field_count);
    for (size_t left = choose_one_in(&m->source, 4) ? pick_crowd(m) : 1; left > 0; left--) {
        const size_t index = (start + left) % owner->field_count;
        const field now = pick_value(m);
        store_in_word(owner->address, index, now.value);
        note_store(m, owner, index, now);
    }
}

void call_exchange_field(model *m) {
    object *const owner = pick_typed(m);
    const size_t index = owner != NULL ? choose_below(&m->source, owner->field_count) : 0;
    if (owner == NULL || !word_holds(owner, index)) {
        return;
    }
    void **const word = (void **)owner->address + index;
    const field prev = owner->fields[index];
    const field now = pick_value(m);
    void *const expected = choose_one_in(&m->source, 4) ? pick_value(m).value : prev.value;
    const bool compares = choose_one_in(&m->source, 2);
    const bool stores = !compares || expected == prev.value;
    scratch_scope_open(m);
    REQUIRE(m,
            compares ? gc_compare_exchange(owner->address, word, expected, now.value) == stores
                     : gc_exchange(owner->address, word, now.value) == prev.value,
            "the wrong result");
    if (stores) {
        note_store(m, owner, index, now);
    }
    REQUIRE(m, *word == owner->fields[index].value, "the field is wrong");
    scratch_scope_close(m);
}

/* At least the fixed part and one word, and not always whole words. */
static size_t pick_typed_size(model *m, const object *subject) {
    const size_t words =
        choose_one_in(&m->source, 8) ? 1 + choose_below(&m->source, WIDE_WORDS) : pick_field_count(m);
    return subject->type->description->size + words * sizeof(void *) +
           (choose_one_in(&m->source, 4) ? choose_below(&m->source, sizeof(void *)) : 0);
}

void call_clone_typed(model *m) {
    const object *const original = pick_typed(m);
    if (original == NULL) {
        return;
    }
    const size_t size = pick_typed_size(m, original);
    model_trace(m, "clone %zu bytes of #%u", size, original->serial);
    m->age_allowed = 1;
    object *const copy = adopt(m, FIELDS, gc_clone(original->address, size), NULL);
    m->age_allowed = 0;
    if (copy != NULL) {
        copy->type = original->type;
        take_words(m, copy, original, size);
        note_arming(m, copy, original->finalizer.function);
    }
}

/* What is cut off is dropped first, so the call itself may free it. */
static void resize_typed(model *m, object *subject, size_t size) {
    for (size_t i = size / sizeof(void *); i < subject->field_count; i++) {
        subject->fields[i] = (field){0};
    }
    reach_update(m);
    void *const moved = gc_realloc(subject->address, size, NULL);
    if (check_allocation(m, moved)) {
        object_move(m, subject, moved);
        take_words(m, subject, subject, size);
    }
}

static bool points_to(const object *owner, const object *target) {
    for (size_t i = 0; i < owner->field_count; i++) {
        if (owner->fields[i].target == target) {
            return true;
        }
    }
    return false;
}

/* Finds the owners whose fields have to be assigned if the subject moves. Garbage stays stale, as it would
 * in a program. False if there is an owner that cannot be named now, but may be later. */
static bool find_owners(model *m, object *subject, vector *owners) {
    const moment revivable = reach_revivable(m);
    vector_push(owners, &m->outside[0]);
    vector_push(owners, &m->outside[1]);
    for (size_t i = 0; i < m->present.count; i++) {
        object *const each = m->present.items[i];
        m->effort += each->field_count / 16;
        if (each->visited == revivable && points_to(each, subject)) {
            if (each->state != REACHABLE) {
                return false;
            }
            vector_push(owners, each);
        }
    }
    return true;
}

/* Each field that points to the subject, which was at `from`, gets the same offset if that is below `size`.
 */
static void repoint(model *m, const vector *owners, object *subject, uintptr_t from, size_t size) {
    for (size_t i = 0; i < owners->count; i++) {
        object *const owner = owners->items[i];
        for (size_t k = 0; k < owner->field_count; k++) {
            const size_t offset = (uintptr_t)owner->fields[k].value - from;
            char *const now = (char *)subject->address + (offset < size ? offset : 0);
            if (owner->fields[k].target == subject && owner->fields[k].value != now) {
                assign(m, owner, k, (field){now, subject});
            }
        }
    }
}

static void move_held(model *m, object *subject, const vector *owners) {
    const size_t size = subject->kind == PLAIN ? pick_size(m) : pick_typed_size(m, subject);
    const uintptr_t from = (uintptr_t)subject->address;
    model_trace(m, "resize #%u to %zu", subject->serial, size);
    scratch_scope_open(m);
    /* What the subject is about to cut off may be all that holds an owner. */
    for (size_t i = COUNT_OF(m->outside); subject->kind != PLAIN && i < owners->count; i++) {
        keep(m, owners->items[i]);
    }
    repoint(m, owners, subject, from, size);
    (subject->kind == PLAIN ? resize_to : resize_typed)(m, subject, size);
    subject->may_have_stuck |= subject->is_in_fields && (uintptr_t)subject->address != from;
    repoint(m, owners, subject, from, size);
    scratch_scope_close(m);
}

void call_move_held(model *m) {
    object *subject = pick_typed(m);
    if (subject != NULL && choose_one_in(&m->source, 2)) {
        const size_t start = choose_below(&m->source, subject->field_count);
        object *child = NULL;
        for (size_t i = 0; child == NULL && i < subject->field_count; i++) {
            child = subject->fields[(start + i) % subject->field_count].target;
        }
        subject = child;
    }
    if (subject == NULL || (subject->kind != PLAIN && subject->type == NULL) || is_argument(m, subject)) {
        return;
    }
    vector owners = {0};
    if (find_owners(m, subject, &owners)) {
        move_held(m, subject, &owners);
    }
    vector_free(&owners);
}
