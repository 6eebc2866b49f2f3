/* Calls that make and resize plain objects. */
#include "calls.h"
#include "checks.h"
#include "entries.h"
#include "pattern.h"
#include "pick.h"

#include <string.h>

enum {
    CROWD_SIZE_BITS = 8,
    CROWD_BYTES_MAX = 8 << 20,
    ARMED_CROWD_MAX = 200,
    TEXT_MAX = 300,
    EXTERNAL_BITS = 22,
    ALIGNMENT_BITS_MAX = 21
};

object *adopt_unheld(model *m, object_kind kind, void *address) {
    if (!check_allocation(m, address)) {
        return NULL;
    }
    object *const added = object_add(m, kind, address);
    model_trace(m, "#%u of kind %d at %p", added->serial, (int)kind, address);
    REQUIRE(m, gc_age(address) <= m->age_allowed || gc_is_old(address), "new #%u has an age", added->serial);
    return added;
}

object *adopt(model *m, object_kind kind, void *address, object *holder) {
    object *const added = adopt_unheld(m, kind, address);
    if (added == NULL) {
        return NULL;
    }
    model_trace(m, "held by %s#%u", holder == NULL ? "scope " : "", serial_of(holder));
    if (holder == NULL) {
        shadow_scope_hold(m, added);
    } else if (holder->kind == WEAK_SET) {
        member_add(m, holder, added);
        if (m->is_shared) {
            shadow_scope_hold(m, added);
        }
    } else {
        vector_push(&holder->links, added);
    }
    return added;
}

void take_payload(model *m, object *owner, size_t size) {
    owner->usable = gc_size(owner->address);
    model_trace(m, "#%u has %zu bytes of %zu at %p", owner->serial, size, owner->usable, owner->address);
    REQUIRE(m, owner->usable >= size, "#%u is too small", owner->serial);
    const char *const start = owner->address;
    REQUIRE(m, (uintptr_t)start % ((size_t)1 << owner->alignment_bits) == 0, "#%u is misaligned",
            owner->serial);
    REQUIRE(m,
            gc_base(start) == start && gc_base(start + owner->usable / 2) == start &&
                gc_base(start + owner->usable - (owner->usable > 0)) == start,
            "an address in #%u does not lead to it", owner->serial);
    REQUIRE(m, gc_base(start - 1) != start && gc_base(start + owner->usable + (owner->usable == 0)) != start,
            "an address beside #%u leads to it", owner->serial);
    pattern_fill(owner);
}

static object *adopt_plain(model *m, void *address, size_t size, object *holder, gc_finalizer finalizer) {
    object *const added = adopt(m, PLAIN, address, holder);
    if (added != NULL) {
        take_payload(m, added, size);
        note_arming(m, added, finalizer);
    }
    return added;
}

object *allocate(model *m, size_t size, object *holder, gc_finalizer finalizer) {
    return adopt_plain(m, gc_malloc(size, address_of(holder), finalizer), size, holder, finalizer);
}

void call_malloc(model *m) {
    const size_t size = pick_size(m);
    object *const holder = pick_holder(m);
    allocate(m, size, holder, pick_finalizer(m));
}

static void adopt_zeroed(model *m, void *address, size_t size, object *holder, gc_finalizer finalizer) {
    REQUIRE(m, address == NULL || pattern_is_zero(address, size), "the new object is not zeroed");
    adopt_plain(m, address, size, holder, finalizer);
}

static void copy_text(model *m, size_t length, object *holder) {
    char text[TEXT_MAX] = {0};
    memset(text, 'x', length);
    char *const copy = gc_strdup(text, address_of(holder));
    REQUIRE(m, copy == NULL || strcmp(copy, text) == 0, "the copy differs");
    adopt_plain(m, copy, length + 1, holder, NULL);
}

static void note_alignment(model *m, object *added, size_t size, unsigned bits) {
    if (added != NULL) {
        added->alignment_bits = bits;
        take_payload(m, added, size);
    }
}

static void allocate_aligned(model *m, size_t size, object *holder, gc_finalizer finalizer) {
    const unsigned bits =
        (unsigned)choose_below(&m->source, choose_one_in(&m->source, 8) ? ALIGNMENT_BITS_MAX + 1 : 13);
    void *const address = gc_aligned_alloc((size_t)1 << bits, size, address_of(holder), finalizer);
    note_alignment(m, adopt_plain(m, address, size, holder, finalizer), size, bits);
}

void call_other_allocator(model *m) {
    const size_t size = pick_size(m);
    object *const holder = pick_holder(m);
    const gc_finalizer finalizer = pick_finalizer(m);
    switch (choose_below(&m->source, 5)) {
    case 0:
        adopt_zeroed(m, gc_calloc(size / 3, 3, address_of(holder), finalizer), size / 3 * 3, holder,
                     finalizer);
        break;
    case 1:
        adopt_zeroed(m, gc_new_labelled(size, "labelled"), size, NULL, NULL);
        break;
    case 2:
        adopt_plain(m, gc_realloc(NULL, size, address_of(holder)), size, holder, NULL);
        break;
    case 3:
        allocate_aligned(m, size, holder, finalizer);
        break;
    default:
        copy_text(m, size % TEXT_MAX, holder);
    }
}

void call_allocate_crowd(model *m) {
    object *const holder = pick_holder(m);
    const size_t count = pick_crowd(m);
    /* Some crowds fill many blocks, and more than one chunk. */
    const size_t size = choose_one_in(&m->source, 8) ? pick_size(m) % (CROWD_BYTES_MAX / count)
                                                     : choose_magnitude(&m->source, CROWD_SIZE_BITS);
    const gc_finalizer finalizer = pick_finalizer(m);
    for (size_t i = 0; i < count; i++) {
        allocate(m, size, holder, i < ARMED_CROWD_MAX ? finalizer : NULL);
    }
}

/* A list, or a ring. */
void call_allocate_chain(model *m) {
    object *const holder = pick_holder(m);
    const size_t count = pick_crowd(m);
    const size_t size = choose_magnitude(&m->source, CROWD_SIZE_BITS);
    const bool held_weakly = holder != NULL && holder->kind == WEAK_SET;
    object *const first = allocate(m, size, held_weakly ? NULL : holder, pick_finalizer(m));
    object *last = first;
    for (size_t i = 0; i < count && last != NULL; i++) {
        last = allocate(m, size, last, NULL);
    }
    if (last != NULL && choose_one_in(&m->source, 2)) {
        link_add(m, last, first);
    }
}

static void check_copied(const model *m, const object *original, const void *copy, size_t size) {
    REQUIRE(m, pattern_matches(original, copy, size < original->usable ? size : original->usable),
            "the bytes of #%u were not carried over", original->serial);
}

void resize_to(model *m, object *subject, size_t size) {
    const unsigned age = gc_age(subject->address);
    /* The parent must be ignored. */
    void *const moved = gc_realloc(subject->address, size, choose_one_in(&m->source, 4) ? GC_ROOT : NULL);
    if (check_allocation(m, moved)) {
        check_copied(m, subject, moved, size);
        REQUIRE(m, gc_is_old(moved) || gc_age(moved) >= age, "#%u lost its age", subject->serial);
        object_move(m, subject, moved);
        take_payload(m, subject, size);
    }
    check_intact(m, subject);
}

void resize(model *m, object *subject) {
    if (!subject->is_in_fields) {
        const bool doubles = subject->usable >> m->favours.size_bits == 0 && choose_one_in(&m->source, 3);
        resize_to(m, subject, doubles ? 2 * subject->usable : pick_size(m));
    }
}

/* A finalizer that moved an argument of the call around it would leave that call a stale pointer. */
bool is_argument(const model *m, const object *subject) {
    for (size_t i = 0; i < m->arguments.count; i++) {
        if (m->arguments.items[i] == subject) {
            return true;
        }
    }
    return false;
}

void call_realloc(model *m) {
    object *const subject = pick_kind(m, PLAIN);
    if (subject != NULL && !is_argument(m, subject)) {
        for (size_t times = 1 + choose_magnitude(&m->source, 2); times > 0; times--) {
            resize(m, subject);
        }
    }
}

void duplicate(model *m, object *original) {
    const size_t size = pick_size(m);
    model_trace(m, "clone #%u", original->serial);
    void *const address = gc_clone(original->address, size);
    if (address != NULL) {
        check_copied(m, original, address, size);
    }
    m->age_allowed = original->links.count > 0;
    object *const copy = adopt_plain(m, address, size, NULL, original->finalizer.function);
    m->age_allowed = 0;
    note_alignment(m, copy, size, original->alignment_bits);
    if (copy != NULL) {
        vector_append(&copy->links, &original->links);
    }
}

void call_clone(model *m) {
    object *const original = pick_kind(m, PLAIN);
    if (original != NULL) {
        duplicate(m, original);
    }
}

void call_set_external(model *m) {
    object *const owner = pick_object(m);
    const size_t bytes = choose_magnitude(&m->source, EXTERNAL_BITS);
    if (owner != NULL && check_status(m, gc_set_external(owner->address, bytes))) {
        model_trace(m, "#%u owns %zu", owner->serial, bytes);
        owner->external = bytes;
    }
}
