/* Calls that make and change weak containers. */
#include "calls.h"
#include "checks.h"
#include "entries.h"
#include "map_key.h"
#include "pick.h"
#include "reach.h"

enum { CHAIN_MAX = 60, FRESH_SIZE = 24 };

static object *container_new(model *m, object_kind kind) {
    object *holder = pick_holder(m);
    holder = holder != NULL && holder->kind == WEAK_SET ? NULL : holder;
    void *const parent = address_of(holder);
    switch (kind) {
    case WEAK_SET:
        return adopt(m, kind, gc_weak_table(parent), holder);
    case WEAK_MAP:
        return adopt(m, kind, gc_weak_map_new(parent), holder);
    default:
        return adopt(m, kind, gc_ephemerons_new(parent), holder);
    }
}

static object *pick_container(model *m, object_kind kind) {
    object *const existing = pick_kind(m, kind);
    return existing == NULL || choose_one_in(&m->source, 12) ? container_new(m, kind) : existing;
}

static entry *pick_entry(model *m, const object *container) {
    const vector *const entries = &container->entries;
    return entries->count > 0 ? entries->items[choose_below(&m->source, entries->count)] : NULL;
}

/* A new object is one that only the scope holds, so that the container soon sees it die. */
static object *pick_or_allocate(model *m) {
    return choose_one_in(&m->source, 2) ? allocate(m, FRESH_SIZE, NULL, pick_finalizer(m)) : pick_object(m);
}

void weak_ref_new(model *m, object *target) {
    object *const holder = pick_holder(m);
    object *const ref = adopt(m, WEAK_REF, gc_weak_ref_new(target->address, address_of(holder)), holder);
    if (ref != NULL) {
        model_trace(m, "#%u refers to #%u", ref->serial, target->serial);
        shadow_entry_put(m, ref, NULL, target);
    }
}

void call_weak_ref_new(model *m) {
    object *const target = pick_or_allocate(m);
    if (target != NULL) {
        weak_ref_new(m, target);
    }
}

void call_weak_set_add(model *m) {
    object *const set = pick_container(m, WEAK_SET);
    object *const member = pick_or_allocate(m);
    if (set != NULL && member != NULL) {
        link_add(m, set, member);
    }
}

/* What is removed may be no member, or may be dead and its pointer stale. */
void call_weak_set_remove(model *m) {
    object *const set = pick_kind(m, WEAK_SET);
    if (set == NULL) {
        return;
    }
    const entry *const chosen = pick_entry(m, set);
    const object *const prev =
        chosen == NULL || choose_one_in(&m->source, 8) ? pick_object(m) : chosen->target;
    object *const now = !m->scarce && choose_one_in(&m->source, 4) ? pick_object(m) : NULL;
    model_trace(m, "set #%u: #%u goes, #%u comes", set->serial, prev->serial, serial_of(now));
    REQUIRE(m, gc_link(set->address, prev->address, address_of(now)) == GC_OK, "the removal was refused");
    if (prev != now) {
        member_remove(set, prev);
        if (now != NULL) {
            member_add(m, set, now);
        }
    }
}

static void map_put(model *m, object *map, uint32_t number, object *value) {
    model_trace(m, "map #%u[%u] = #%u", map->serial, (unsigned)number, serial_of(value));
    const map_key key = map_key_from_number(number);
    if (!check_status(m, gc_weak_map_put(map->address, key.bytes, key.length, address_of(value)))) {
        return;
    }
    entry *const existing = entry_for_map_key(map, number);
    if (value != NULL) {
        shadow_entry_put(m, map, existing, value)->map_key = number;
    } else {
        shadow_entry_remove(map, existing);
    }
}

void call_weak_map_put(model *m) {
    object *const map = pick_container(m, WEAK_MAP);
    object *const value = choose_one_in(&m->source, 4) ? NULL : pick_or_allocate(m);
    if (map != NULL) {
        const entry *const chosen = choose_one_in(&m->source, 3) ? pick_entry(m, map) : NULL;
        const size_t number =
            chosen != NULL ? chosen->map_key : choose_magnitude(&m->source, COMMON_MAP_KEY_BITS);
        map_put(m, map, (uint32_t)number, value);
    }
}

static void ephemeron_put(model *m, object *table, object *key, object *value) {
    model_trace(m, "ephemerons #%u[#%u] = #%u", table->serial, key->serial, serial_of(value));
    if (!check_status(m, gc_ephemerons_put(table->address, key->address, address_of(value)))) {
        return;
    }
    entry *const existing = entry_for_target(table, key);
    if (value != NULL) {
        shadow_entry_put(m, table, existing, key)->dependent = value;
    } else {
        shadow_entry_remove(table, existing);
    }
}

void call_ephemerons_put(model *m) {
    object *const table = pick_container(m, EPHEMERONS);
    object *const value = choose_one_in(&m->source, 4) ? NULL : pick_or_allocate(m);
    if (table == NULL) {
        return;
    }
    const entry *const chosen = choose_one_in(&m->source, 3) ? pick_entry(m, table) : NULL;
    object *const key =
        chosen != NULL && chosen->target->state == REACHABLE ? chosen->target : pick_or_allocate(m);
    if (key != NULL) {
        ephemeron_put(m, table, key, value);
    }
}

/* Each value is the next key. The chain alternates between two tables, and is built from either end. */
void call_ephemeron_chain(model *m) {
    object *tables[2];
    tables[0] = pick_container(m, EPHEMERONS);
    tables[1] = pick_container(m, EPHEMERONS);
    object *const anchor = pick_object(m);
    if (tables[0] == NULL || tables[1] == NULL || anchor == NULL) {
        return;
    }
    keep(m, tables[0]);
    keep(m, tables[1]);
    keep(m, anchor);
    const bool forward = choose_one_in(&m->source, 2);
    object *last = anchor;
    for (size_t left = pick_crowd(m) % CHAIN_MAX; left > 0; left--) {
        object *const next = allocate(m, FRESH_SIZE, NULL, NULL);
        if (next == NULL) {
            return;
        }
        ephemeron_put(m, tables[left % 2], forward ? last : next, forward ? next : last);
        if (last == anchor) {
            reach_update(m); /* The anchor's earlier value may have been dropped. */
        }
        last = next;
    }
    if (!forward) {
        ephemeron_put(m, tables[0], anchor, last);
    }
}

void call_weak_crowd(model *m) {
    static const object_kind kinds[] = {WEAK_SET, WEAK_MAP, EPHEMERONS};
    const object_kind kind = CHOOSE_FROM(&m->source, kinds);
    object *const container = choose_one_in(&m->source, 2) ? container_new(m, kind) : pick_container(m, kind);
    if (container == NULL || m->reachable.count == 0) {
        return;
    }
    const bool fresh = choose_one_in(&m->source, 2);
    const size_t start = choose_below(&m->source, m->reachable.count);
    for (size_t left = pick_crowd(m); left > 0; left--) {
        object *const other = m->reachable.items[(start + left) % m->reachable.count];
        object *const target = fresh ? allocate(m, FRESH_SIZE, NULL, NULL) : other;
        if (target == NULL) {
            return;
        }
        if (container->kind == WEAK_SET) {
            link_add(m, container, target);
        } else if (container->kind == WEAK_MAP) {
            map_put(m, container, (uint32_t)(start + left), target);
        } else {
            ephemeron_put(m, container, target, other);
        }
    }
}
