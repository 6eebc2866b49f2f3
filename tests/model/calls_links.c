/* Calls of gc_link, and of what gc_store does in its place. */
#include "calls.h"
#include "checks.h"
#include "entries.h"
#include "pick.h"
#include "suspicion.h"

/* A link that cannot be recorded keeps its child alive and may be removed, so it counts as made. */
static void send(const model *m, const object *parent, const object *prev, const object *now) {
    model_trace(m, "link(#%u, #%u, #%u)", parent->serial, serial_of(prev), serial_of(now));
    if (parent != &m->root && m->calls_made % 3 != 0) {
        const void *held = address_of(prev);
        collector_offer_blind_stores();
        gengc_store(parent->address, SIZE_MAX, (void *)&held, address_of(now));
        return;
    }
    void *const address = parent == &m->root && m->calls_made % 2 == 0 ? NULL : parent->address;
    check_status(m, gc_link(address, address_of(prev), address_of(now)));
}

void link_add(model *m, object *parent, object *child) {
    if (parent->kind != WEAK_SET) {
        send(m, parent, NULL, child);
        vector_push(&parent->links, child);
    } else if (check_status(m, gc_link(parent->address, NULL, child->address))) {
        model_trace(m, "#%u joins set #%u", child->serial, parent->serial);
        member_add(m, parent, child);
    }
}

static void link_replace(model *m, object *parent, size_t index, object *now) {
    object *const prev = vector_take(&parent->links, index);
    send(m, parent, prev, now);
    if (now != NULL) {
        vector_push(&parent->links, now);
    }
    if (prev != now) {
        shadow_scope_hold(m, prev);
    }
}

/* The root, unless a few tries find an object that has links. */
static object *pick_linking_parent(model *m) {
    for (size_t tries = choose_below(&m->source, 5); tries > 0; tries--) {
        object *const parent = pick_object(m);
        if (parent != NULL && parent->links.count > 0) {
            return parent;
        }
    }
    return m->root.links.count > 0 ? &m->root : NULL;
}

static size_t pick_link(model *m, const object *parent) {
    return choose_below(&m->source, parent->links.count);
}

void call_link(model *m) {
    object *const parent = pick_parent(m);
    object *const child = pick_object(m);
    if (child != NULL) {
        link_add(m, parent, child);
    }
}

void call_relink(model *m) {
    object *const parent = pick_linking_parent(m);
    if (parent != NULL) {
        const size_t index = pick_link(m, parent);
        link_replace(m, parent, index, pick_object(m));
    }
}

/* The library does not ask where a field lies, so a local stands for one. */
void call_exchange(model *m) {
    object *const parent = pick_linking_parent(m);
    if (parent == NULL) {
        return;
    }
    const size_t index = pick_link(m, parent);
    object *const prev = choose_one_in(&m->source, 4) ? NULL : parent->links.items[index];
    object *const now = choose_one_in(&m->source, 4) ? NULL : pick_object(m);
    const object *const expected = choose_one_in(&m->source, 4) ? pick_object(m) : prev;
    const bool compares = choose_one_in(&m->source, 2);
    model_trace(m, "exchange #%u for #%u in #%u", serial_of(prev), serial_of(now), parent->serial);
    void *place = address_of(prev);
    const bool stores = !compares || expected == prev;
    REQUIRE(m,
            compares ? gc_compare_exchange(parent->address, &place, address_of(expected), address_of(now)) ==
                           stores
                     : gc_exchange(parent->address, &place, address_of(now)) == address_of(prev),
            "the wrong result");
    REQUIRE(m, place == address_of(stores ? now : prev), "the field is wrong");
    if (stores && prev != NULL) {
        shadow_scope_hold(m, vector_take(&parent->links, index));
    }
    if (stores && now != NULL) {
        vector_push(&parent->links, now);
    }
}

void call_load(model *m) {
    object *const read = pick_object(m);
    void *const place = address_of(read);
    REQUIRE(m, gc_load(&place) == place, "another pointer came back");
    shadow_scope_hold(m, read);
}

void call_unlink(model *m) {
    object *const parent = pick_linking_parent(m);
    if (parent != NULL) {
        link_replace(m, parent, pick_link(m, parent), NULL);
    }
}

/* Many children for one parent, many parents for one child, or one pair many times. */
void call_link_crowd(model *m) {
    /* A new parent is still young when its links grow many. */
    object *const parent = choose_one_in(&m->source, 2) ? allocate(m, 1, NULL, NULL) : pick_parent(m);
    object *const child = parent != NULL ? pick_object(m) : NULL;
    const size_t shape = choose_below(&m->source, 4);
    const size_t start = choose_below(&m->source, m->reachable.count);
    for (size_t left = pick_crowd(m); left > 0 && child != NULL; left--) {
        object *const other = m->reachable.items[(start + left) % m->reachable.count];
        link_add(m, shape == 0 && other->kind == PLAIN ? other : parent, shape > 1 ? other : child);
    }
}

static object *widest_parent(model *m) {
    object *widest = &m->root;
    for (size_t i = 0; i < m->reachable.count; i++) {
        object *const candidate = m->reachable.items[i];
        widest = candidate->links.count > widest->links.count ? candidate : widest;
    }
    return widest;
}

void call_unlink_crowd(model *m) {
    object *const parent = choose_one_in(&m->source, 2) ? widest_parent(m) : pick_linking_parent(m);
    if (parent == NULL) {
        return;
    }
    const size_t kept = choose_one_in(&m->source, 2) ? 0 : pick_link(m, parent);
    const size_t stride = choose_below(&m->source, 8);
    for (size_t index = 0; parent->links.count > kept; index += stride) {
        link_replace(m, parent, index % parent->links.count, NULL);
    }
}

/* The change that hides an object from a marker that has no barrier. */
void call_move_child(model *m) {
    object *const from = pick_linking_parent(m);
    if (from != NULL) {
        const size_t index = pick_link(m, from);
        link_add(m, pick_parent(m), from->links.items[index]);
        link_replace(m, from, index, NULL);
    }
}
